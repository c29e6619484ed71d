// Times as people and programs write them.
#pragma once

#include <cctz/time_zone.h>

#include <string>
#include <string_view>

#include "stele/status.h"
#include "stele/types.h"

namespace stele::records {

// For one thread.
class TimeReader {
 public:
  // `format` is s, ms, us or ns for a count since 1970, or a pattern as for strptime. If it is
  // empty, any spelling is read that can mean only one time. `zone` is for those without an offset.
  TimeReader(std::string format, cctz::time_zone zone) : format_(std::move(format)), zone_(zone) {}

  static Status CheckFormat(std::string_view format);

  // In nanoseconds since 1970.
  Result<Timestamp> Read(std::string_view text);

 private:
  Result<Timestamp> ReadAnySpelling(std::string_view text);

  std::string format_;
  cctz::time_zone zone_;
  size_t likeliest_ = 0;  // The spelling that last fitted.
};

}  // namespace stele::records
