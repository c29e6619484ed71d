#include "bigtable/read_request.h"

#include "base/errors.h"

namespace stele::bigtable {

Result<KeyRange> ToKeyRange(const pb::RowRange& range) {
  const bool opens = range.has_start_key_open();
  const bool closes = range.has_end_key_closed();
  const std::string& start = opens ? range.start_key_open() : range.start_key_closed();
  const std::string& end = EndKey(range);
  if (!end.empty() && (start > end || (start == end && (opens || !closes)))) {
    return Invalid("start_key must be less than end_key, but the range is {}{}, {}{}",
                   opens ? '(' : '[', Quoted(start), Quoted(end), closes ? ']' : ')');
  }
  return KeyRange{opens && !start.empty() ? KeyRange::After(start) : start,
                  closes && !end.empty() ? KeyRange::After(end) : end};
}

Status RefuseViews(std::string_view authorized_view, std::string_view materialized_view) {
  if (authorized_view.empty() && materialized_view.empty()) return {};
  return {Code::kUnimplemented, "Stele has no authorized or materialized views"};
}

}  // namespace stele::bigtable
