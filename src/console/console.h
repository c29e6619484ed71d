// The web console and /metrics, as pages for the HTTP port.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/repeater.h"
#include "console/history.h"
#include "http/server.h"

namespace stele::console {

// Records its history on a thread of its own. Thread-safe.
class Console {
 public:
  // Both outlive it.
  Console(metrics::Meters& meters, Observatory& observatory);

  // They refer to this object.
  std::map<std::string, http::Page> Pages();

 private:
  Result<std::shared_ptr<const Survey>> RecentSurvey();

  http::Reply Metrics();
  Result<std::string> State();
  Result<std::string> Heat(const http::Query& query);
  Result<std::string> Tablets(const http::Query& query);

  metrics::Meters& meters_;
  Observatory& observatory_;
  const int64_t started_nanos_ = meters_.clock().WallNanos();
  History history_{meters_};

  std::mutex survey_mutex_;
  std::shared_ptr<const Survey> survey_;
  Instant survey_good_until_ = Instant::min();

  Repeater recorder_{"stele-watch", kFramePeriod, [this] { history_.Record(observatory_); }};
};

}  // namespace stele::console
