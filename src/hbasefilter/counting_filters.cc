// Filters that choose cells by their place in the row.
#include <algorithm>

#include "hbasefilter/compiler.h"

namespace stele::hbasefilter {
namespace {

constexpr Natures kCounts = kReadsCells | kRemembers;

// The page starts after `offset` columns, or else at the first qualifier that is `first` or later.
class ColumnPaginationFilter final : public FilterNode {
 public:
  ColumnPaginationFilter(int64_t limit, int64_t offset, std::string_view first)
      : FilterNode(kCounts), offset_(offset), end_(offset + limit), first_(first) {}

  Verdict Judge(const Cell& cell) override {
    if (seen_ >= end_) return Verdict::Drop(Reach::kFamily);
    if (seen_ == 0 && cell.qualifier < first_) return Verdict::Hint(Reach::kToQualifier, first_);
    return {.keep = seen_++ >= offset_, .reach = Reach::kColumn};
  }
  void Reset() override { seen_ = 0; }

 private:
  const int64_t offset_;
  const int64_t end_;
  const std::string_view first_;
  int64_t seen_ = 0;
};

class ColumnCountGetFilter final : public FilterNode {
 public:
  explicit ColumnCountGetFilter(int64_t limit)
      : FilterNode(kCounts | kStops | kStopsInRow), limit_(limit) {}

  Verdict Judge(const Cell& /*cell*/) override {
    done_ = ++seen_ > limit_;
    return {.keep = !done_, .reach = Reach::kColumn};
  }
  void Reset() override {
    seen_ = 0;
    done_ = false;
  }

 private:
  const int64_t limit_;
  int64_t seen_ = 0;
};

// Keeps cells up to the first that has one of the qualifiers, or if there is no list, any.
class FirstKeyFilter final : public FilterNode {
 public:
  explicit FirstKeyFilter(std::optional<std::vector<std::string_view>> qualifiers)
      : FilterNode(kCounts), qualifiers_(std::move(qualifiers)) {}

  Verdict Judge(const Cell& cell) override {
    if (found_) return Verdict::Drop(Reach::kFamily);
    found_ = !qualifiers_ || std::ranges::binary_search(*qualifiers_, cell.qualifier);
    return Verdict::Keep();
  }
  void Reset() override { found_ = false; }

 private:
  const std::optional<std::vector<std::string_view>> qualifiers_;
  bool found_ = false;
};

}  // namespace

Result<NodePtr> MakeColumnPagination(Message message, Setting /*setting*/) {
  const int32_t limit = message.Int32(1);
  const std::optional<std::string_view> first = message.Find(3);
  const int32_t offset = first ? 0 : message.Int32(2);
  if (limit < 0) return Invalid("ColumnPaginationFilter has the negative limit {}", limit);
  if (offset < 0) return Invalid("ColumnPaginationFilter has the negative offset {}", offset);
  return New<ColumnPaginationFilter>(limit, offset, first.value_or(""));
}

Result<NodePtr> MakeColumnCountGet(Message message, Setting /*setting*/) {
  const int32_t limit = message.Int32(1);
  if (limit < 0) return Invalid("ColumnCountGetFilter has the negative limit {}", limit);
  return New<ColumnCountGetFilter>(limit);
}

Result<NodePtr> MakeFirstKeyOnly(Message /*message*/, Setting /*setting*/) {
  return New<FirstKeyFilter>(std::nullopt);
}

Result<NodePtr> MakeFirstKeyMatching(Message message, Setting /*setting*/) {
  STELE_ASSIGN_OR_RETURN(std::vector<std::string_view> qualifiers, SortedStrings(message));
  return New<FirstKeyFilter>(std::move(qualifiers));
}

}  // namespace stele::hbasefilter
