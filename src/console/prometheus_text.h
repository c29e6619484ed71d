// Prometheus's text format, version 0.0.4.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "metrics/histogram.h"

namespace stele::console {

// The series of a name may come at any time. `help` is one line, with no backslash.
class PrometheusText {
 public:
  // A value may hold any bytes. Unless it is UTF-8, those above 127 are spelled like \xff.
  using Labels = std::vector<std::pair<std::string_view, std::string>>;

  template <typename Number>
  void Counter(const char* name, const char* help, Number value, const Labels& labels = {}) {
    Family(name, help, "counter") += Line(name, labels, static_cast<double>(value));
  }
  template <typename Number>
  void Gauge(const char* name, const char* help, Number value, const Labels& labels = {}) {
    Family(name, help, "gauge") += Line(name, labels, static_cast<double>(value));
  }
  // In seconds.
  void Histogram(const std::string& name, const char* help, const metrics::Distribution& times,
                 const Labels& labels = {});

  std::string Text() const;

 private:
  static std::string Line(std::string_view name, const Labels& labels, double value);
  std::string& Family(const std::string& name, const char* help, const char* type);

  std::map<std::string, std::string> families_;
};

}  // namespace stele::console
