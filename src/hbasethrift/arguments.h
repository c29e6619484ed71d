// What many calls take. These throw as errors.h describes.
#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "hbasemodel/names.h"
#include "stele/types.h"
#include "thriftapi/hbase_types.h"

namespace stele::hbasethrift {

// As a write's timestamp it is the server's clock, and as a read's it is no bound.
inline constexpr Timestamp kLatest = kMaxTimestamp;

// "f" is a whole family, and "f:" is its empty qualifier. Refers to the text.
struct Column {
  explicit Column(std::string_view text);
  // For where a whole family will not do.
  static Column Qualified(std::string_view text);

  std::string_view family;
  std::string_view qualifier;
  bool is_family = false;
};

hbase::TableName ParseTableName(std::string_view text);
void CheckRow(std::string_view row);
void CheckTimestamp(Timestamp timestamp);

// Refuses those that would change an answer and are not supported. Unknown ones mean nothing.
void CheckReadAttributes(const thriftapi::Attributes& attributes);
// The same for a write. Returns how long its puts live, if it says.
std::optional<std::chrono::microseconds> CheckWriteAttributes(
    const thriftapi::Attributes& attributes);

}  // namespace stele::hbasethrift
