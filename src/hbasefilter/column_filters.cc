// Filters that choose cells by family, qualifier or timestamp.
#include <algorithm>

#include "hbasefilter/comparison.h"

namespace stele::hbasefilter {
namespace {

class FamilyFilter final : public FilterNode {
 public:
  explicit FamilyFilter(Comparison comparison)
      : FilterNode(kReadsCells | comparison.natures()), comparison_(std::move(comparison)) {}

  Verdict Judge(const Cell& cell) override {
    return comparison_.Passes(cell.family) ? Verdict::Keep() : Verdict::Drop(Reach::kFamily);
  }

 private:
  Comparison comparison_;
};

class QualifierFilter final : public FilterNode {
 public:
  QualifierFilter(Comparison comparison, const Reading& reading)
      : FilterNode(kReadsCells | comparison.natures()),
        comparison_(std::move(comparison)),
        reading_(reading) {}

  Verdict Judge(const Cell& cell) override {
    if (comparison_.Passes(cell.qualifier)) return Verdict::Keep();
    return Verdict::Drop(reading_.skips_freely ? Reach::kColumn : Reach::kCell);
  }

 private:
  Comparison comparison_;
  const Reading& reading_;
};

// As in HBase, only the last prefix at or before a qualifier is tried: with "a" and "ab", the
// column "ac" is dropped.
class ColumnPrefixFilter final : public FilterNode {
 public:
  explicit ColumnPrefixFilter(std::vector<std::string_view> prefixes)
      : FilterNode(kReadsCells, true), prefixes_(std::move(prefixes)) {}

  Verdict Judge(const Cell& cell) override {
    const auto next = std::ranges::upper_bound(prefixes_, cell.qualifier);
    if (next != prefixes_.begin() && cell.qualifier.starts_with(*std::prev(next))) {
      return Verdict::Keep();
    }
    return next == prefixes_.end() ? Verdict::Drop(Reach::kFamily)
                                   : Verdict::Hint(Reach::kToQualifier, *next);
  }

 private:
  const std::vector<std::string_view> prefixes_;  // Sorted.
};

class ColumnRangeFilter final : public FilterNode {
 public:
  explicit ColumnRangeFilter(Message message)
      : FilterNode(kReadsCells, true),
        min_(message.Find(1)),
        max_(message.Find(3)),
        takes_min_(message.Bool(2)),
        takes_max_(message.Bool(4)) {}

  Verdict Judge(const Cell& cell) override {
    if (min_) {
      const int order = cell.qualifier.compare(*min_);
      if (order < 0) return Verdict::Hint(Reach::kToQualifier, *min_);
      if (order == 0 && !takes_min_) return Verdict::Drop(Reach::kColumn);
    }
    const bool within = !max_ || (takes_max_ ? cell.qualifier <= *max_ : cell.qualifier < *max_);
    return within ? Verdict::Keep() : Verdict::Drop(Reach::kFamily);
  }

 private:
  const std::optional<std::string_view> min_;
  const std::optional<std::string_view> max_;
  const bool takes_min_;
  const bool takes_max_;
};

class TimestampsFilter final : public FilterNode {
 public:
  TimestampsFilter(std::vector<Timestamp> timestamps, bool hints, const Reading& reading)
      : FilterNode(kReadsCells, true),
        timestamps_(std::move(timestamps)),
        hints_(hints),
        reading_(reading) {}

  Verdict Judge(const Cell& cell) override {
    const auto newer = std::ranges::upper_bound(timestamps_, cell.timestamp);
    if (newer == timestamps_.begin()) {
      return Verdict::Drop(reading_.oldest_first ? Reach::kCell : Reach::kColumn);
    }
    const Timestamp wanted = *std::prev(newer);
    if (wanted == cell.timestamp) return Verdict::Keep();
    if (!hints_ || reading_.oldest_first) return Verdict::Drop();
    return Verdict::Hint(Reach::kToTimestamp, {}, wanted);
  }

 private:
  const std::vector<Timestamp> timestamps_;  // Sorted.
  const bool hints_;
  const Reading& reading_;
};

}  // namespace

Result<NodePtr> MakeFamily(Message message, Setting setting) {
  STELE_ASSIGN_OR_RETURN(Comparison comparison,
                         Comparison::OfCompareFilter(message, setting.reading));
  return New<FamilyFilter>(std::move(comparison));
}

Result<NodePtr> MakeQualifier(Message message, Setting setting) {
  STELE_ASSIGN_OR_RETURN(Comparison comparison,
                         Comparison::OfCompareFilter(message, setting.reading));
  return New<QualifierFilter>(std::move(comparison), setting.reading);
}

Result<NodePtr> MakeColumnPrefix(Message message, Setting /*setting*/) {
  return New<ColumnPrefixFilter>(std::vector{message.Bytes(1)});
}

Result<NodePtr> MakeMultipleColumnPrefix(Message message, Setting /*setting*/) {
  STELE_ASSIGN_OR_RETURN(std::vector<std::string_view> prefixes, SortedStrings(message));
  if (const auto twice = std::ranges::adjacent_find(prefixes); twice != prefixes.end()) {
    return Invalid("MultipleColumnPrefixFilter has the prefix {} twice", Quoted(*twice));
  }
  if (prefixes.empty()) prefixes.emplace_back();
  return New<ColumnPrefixFilter>(std::move(prefixes));
}

Result<NodePtr> MakeColumnRange(Message message, Setting /*setting*/) {
  return New<ColumnRangeFilter>(message);
}

Result<NodePtr> MakeTimestamps(Message message, Setting setting) {
  std::vector<Timestamp> timestamps;
  const bool is_well_formed = message.EachNumber(1, [&](uint64_t number) {
    if (timestamps.size() <= kMaxNodes) timestamps.push_back(static_cast<Timestamp>(number));
  });
  if (!is_well_formed) return Invalid("TimestampsFilter's message is malformed");
  if (timestamps.size() > kMaxNodes) {
    return Invalid("TimestampsFilter has over {} entries", kMaxNodes);
  }
  std::ranges::sort(timestamps);
  if (!timestamps.empty() && timestamps.front() < 0) {
    return Invalid("TimestampsFilter has the negative timestamp {}", timestamps.front());
  }
  return New<TimestampsFilter>(std::move(timestamps), message.Bool(2), setting.reading);
}

}  // namespace stele::hbasefilter
