// Progress and warnings, on stderr.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

namespace stele::cli {

// While it exists, a terminal gets one line that changes, and a log a line now and then.
class ProgressLine {
 public:
  // Called on another thread, with the seconds so far.
  using Describe = std::function<std::string(double seconds)>;

  explicit ProgressLine(Describe describe);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

 private:
  void Draw(const Describe& describe);

  std::mutex mutex_;
  std::condition_variable ending_;
  bool ended_ = false;
  std::thread thread_;
};

// "reading [#####...............]  25%  1.2 GB  310 MB/s  12 s left"
std::string ProgressBar(std::string_view activity, std::optional<double> fraction, uint64_t bytes,
                        double seconds);
// "950 B", "1.2 GB"
std::string ShortBytes(double bytes);

// Prints "warning: TEXT" over any progress line. Thread-safe.
void PrintWarning(std::string_view text);

}  // namespace stele::cli
