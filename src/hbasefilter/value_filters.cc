// Filters that look at values, or change them.
#include <algorithm>
#include <array>

#include "hbasefilter/comparison.h"

namespace stele::hbasefilter {
namespace {

struct Column {
  // From `field` and the next.
  Column(Message message, uint64_t field)
      : family(message.Bytes(field)), qualifier(message.Bytes(field + 1)) {}
  bool Holds(const Cell& cell) const {
    return cell.qualifier == qualifier && cell.family == family;
  }

  std::string_view family;
  std::string_view qualifier;
};

class ValueFilter final : public FilterNode {
 public:
  explicit ValueFilter(Comparison comparison)
      : FilterNode(kReadsCells | comparison.natures()), comparison_(std::move(comparison)) {}

  Verdict Judge(const Cell& cell) override { return {.keep = comparison_.Passes(cell.value)}; }

 private:
  Comparison comparison_;
};

class ColumnValueFilter final : public FilterNode {
 public:
  ColumnValueFilter(Column column, Comparison comparison, const Reading& reading)
      : FilterNode(kReadsCells | comparison.natures()),
        column_(column),
        comparison_(std::move(comparison)),
        reading_(reading) {}

  Verdict Judge(const Cell& cell) override {
    if (column_.Holds(cell)) {
      found_ = true;
      return {.keep = comparison_.Passes(cell.value)};
    }
    if (!reading_.skips_freely) return Verdict::Drop(found_ ? Reach::kFamily : Reach::kColumn);
    return cell.family == column_.family && cell.qualifier < column_.qualifier
               ? Verdict::Hint(Reach::kToQualifier, column_.qualifier)
               : Verdict::Drop(Reach::kFamily);
  }
  void Reset() override { found_ = false; }

 private:
  const Column column_;
  Comparison comparison_;
  const Reading& reading_;
  bool found_ = false;
};

// Keeps or vetoes a row by one column, and may leave that column out.
class SingleColumnValueFilter final : public FilterNode {
 public:
  SingleColumnValueFilter(Message message, Comparison comparison, bool excludes)
      : FilterNode(kReadsCells | kRemembers | kVetoes | kWantsWholeRows | comparison.natures() |
                   (excludes ? kRevises : 0)),
        column_(message, 1),
        comparison_(std::move(comparison)),
        needs_column_(message.Bool(5)),
        tries_one_version_(message.Bool(6)) {}

  Verdict Judge(const Cell& cell) override {
    if (!matched_ && !HasFailed() && column_.Holds(cell)) {
      found_ = true;
      matched_ = comparison_.Passes(cell.value);
    }
    return HasFailed() ? Verdict::Drop(Reach::kFamily) : Verdict::Keep();
  }
  void Revise(std::vector<Cell>& cells) override {
    if (Is(kRevises)) std::erase_if(cells, [this](const Cell& c) { return column_.Holds(c); });
  }
  bool Vetoes() override { return found_ ? !matched_ : needs_column_; }
  void Reset() override { found_ = matched_ = false; }

 private:
  bool HasFailed() const { return found_ && !matched_ && tries_one_version_; }

  const Column column_;
  Comparison comparison_;
  const bool needs_column_;
  const bool tries_one_version_;
  bool found_ = false;
  bool matched_ = false;
};

// Keeps the cells that share a timestamp with a passing version of one column.
class DependentColumnFilter final : public FilterNode {
 public:
  DependentColumnFilter(Message message, Comparison comparison)
      : FilterNode(kReadsCells | kRemembers | kRevises | kWantsWholeRows | comparison.natures()),
        column_(message, 2),
        comparison_(std::move(comparison)),
        drops_column_(message.Bool(4)) {}

  Verdict Judge(const Cell& cell) override {
    if (!column_.Holds(cell)) return Verdict::Keep();
    if (comparison_.has_comparator() && !comparison_.Passes(cell.value)) return Verdict::Drop();
    timestamps_.push_back(cell.timestamp);
    return {.keep = !drops_column_};
  }
  void Revise(std::vector<Cell>& cells) override {
    std::ranges::sort(timestamps_);
    std::erase_if(cells, [this](const Cell& cell) {
      return !std::ranges::binary_search(timestamps_, cell.timestamp);
    });
  }
  void Reset() override { timestamps_.clear(); }

 private:
  const Column column_;
  Comparison comparison_;
  const bool drops_column_;
  std::vector<Timestamp> timestamps_;
};

class KeyOnlyFilter final : public FilterNode {
 public:
  explicit KeyOnlyFilter(bool gives_length)
      : FilterNode(kTransforms), gives_length_(gives_length) {}

  Verdict Judge(const Cell& /*cell*/) override { return Verdict::Keep(); }
  void Transform(std::string_view& value) override {
    StoreFixed(length_.data(), __builtin_bswap32(static_cast<uint32_t>(value.size())));
    value = {length_.data(), gives_length_ ? length_.size() : 0};
  }

 private:
  const bool gives_length_;
  std::array<char, sizeof(uint32_t)> length_{};
};

Result<NodePtr> MakeSingleColumn(Message message, Reading& reading, bool excludes) {
  STELE_ASSIGN_OR_RETURN(Comparison comparison, Comparison::Of(message, 3, reading));
  if (comparison.op() == Operator::kNoOp) {
    return Invalid("SingleColumnValueFilter cannot compare by NO_OP");
  }
  return New<SingleColumnValueFilter>(message, std::move(comparison), excludes);
}

}  // namespace

Result<NodePtr> MakeValue(Message message, Setting setting) {
  STELE_ASSIGN_OR_RETURN(Comparison comparison,
                         Comparison::OfCompareFilter(message, setting.reading));
  return New<ValueFilter>(std::move(comparison));
}

Result<NodePtr> MakeColumnValue(Message message, Setting setting) {
  STELE_ASSIGN_OR_RETURN(Comparison comparison, Comparison::Of(message, 3, setting.reading));
  return New<ColumnValueFilter>(Column(message, 1), std::move(comparison), setting.reading);
}

Result<NodePtr> MakeSingleColumnValue(Message message, Setting setting) {
  return MakeSingleColumn(message, setting.reading, false);
}

Result<NodePtr> MakeSingleColumnValueExclude(Message message, Setting setting) {
  STELE_ASSIGN_OR_RETURN(const Message inner, Open(message.Bytes(1)));
  return MakeSingleColumn(inner, setting.reading, true);
}

Result<NodePtr> MakeDependentColumn(Message message, Setting setting) {
  STELE_ASSIGN_OR_RETURN(Comparison comparison,
                         Comparison::OfCompareFilter(message, setting.reading));
  return New<DependentColumnFilter>(message, std::move(comparison));
}

Result<NodePtr> MakeKeyOnly(Message message, Setting /*setting*/) {
  return New<KeyOnlyFilter>(message.Bool(1));
}

}  // namespace stele::hbasefilter
