#include "service/request_rules.h"

#include <algorithm>
#include <functional>

#include "base/errors.h"

namespace stele {
namespace {

Status CheckShape(const WriteRequest& request) {
  if (request.durability > Durability::kAsync) return Invalid("an unknown durability");
  if (const auto positions = request.positions; !positions.empty()) {
    if (positions.size() != request.rows.size() ||
        std::ranges::adjacent_find(positions, std::greater_equal()) != positions.end()) {
      return Invalid("a part of a batch needs a position for each row, and they must rise");
    }
  }
  if (const KeyRange* rows = request.delete_rows) {
    if (!request.rows.empty() || request.condition != nullptr) {
      return Invalid("a delete of a range cannot have rows or a condition");
    }
    // KeyRange::After adds a byte.
    if (std::max(rows->start.size(), rows->end.size()) > kMaxRowKeyBytes + 1) {
      return Invalid("a bound of the range is over the limit of {} bytes", kMaxRowKeyBytes);
    }
  }
  if (request.condition == nullptr) {
    return request.otherwise.empty() ? Status() : Invalid("an alternative needs a condition");
  }
  if (request.rows.size() != 1) return Invalid("a condition applies to exactly one row");
  if (!request.condition->read.ranges.empty())
    return Invalid("a condition takes no ranges of rows");
  return {};
}

}  // namespace

Status ErrorInDoubt(const Status& error) {
  if (error.code() == Code::kInvalidArgument || error.code() == Code::kOutcomeUnknown) return error;
  constexpr std::string_view kDoubt = "the request was sent and may have been applied: ";
  const bool says_so = error.message().find(kDoubt) != std::string_view::npos;
  return Fail(Code::kOutcomeUnknown, "{}{}", says_so ? "" : kDoubt, error.message());
}

// A tablet gives these only after it has looked for the row's receipt.
Status RowErrorInDoubt(const Status& status) {
  return status.code() <= Code::kConflict ? status : ErrorInDoubt(status);
}

uint64_t WriteBytes(const WriteRequest& request) {
  uint64_t bytes = request.otherwise.size();
  for (const RowWrite& write : request.rows) bytes += write.row.size() + write.operations.size();
  return bytes;
}

Result<uint64_t> CheckWrite(const WriteRequest& request) {
  STELE_RETURN_IF_ERROR(CheckShape(request));
  const uint64_t bytes = WriteBytes(request);
  if (bytes > kMaxRequestBytes) {
    return Invalid("a write of {} bytes is over the limit of {}", bytes, kMaxRequestBytes);
  }
  return bytes;
}

void NormalizeRanges(std::vector<KeyRange>& ranges) {
  if (ranges.empty()) ranges.emplace_back();
  std::erase_if(ranges, [](const KeyRange& range) { return range.IsEmpty(); });
  if (ranges.size() < 2) return;
  std::ranges::sort(ranges, {}, &KeyRange::start);
  auto last = ranges.begin();
  for (auto next = last + 1; next != ranges.end(); ++next) {
    if (last->end.empty()) break;
    if (next->start > last->end) {
      if (++last != next) *last = std::move(*next);
    } else if (next->end.empty() || next->end > last->end) {
      last->end = std::move(next->end);
    }
  }
  ranges.erase(last + 1, ranges.end());
}

}  // namespace stele
