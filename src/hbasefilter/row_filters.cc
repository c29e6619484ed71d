// Filters that take or leave whole rows, one at a time.
#include <random>

#include "hbasefilter/comparison.h"

namespace stele::hbasefilter {
namespace {

// One that makes up its mind when a row begins, and then holds to it when asked in any way.
class RowChooser : public FilterNode {
 public:
  using FilterNode::FilterNode;

  bool RejectsRow(std::string_view row) final { return rejects_ = !Takes(row); }
  Verdict Judge(const Cell& /*cell*/) final {
    return rejects_ ? Verdict::Drop(Reach::kFamily) : Verdict::Keep();
  }
  bool Vetoes() final { return rejects_; }
  void Reset() final { rejects_ = false; }

 private:
  virtual bool Takes(std::string_view row) = 0;

  bool rejects_ = false;
};

class RowFilter final : public RowChooser {
 public:
  explicit RowFilter(Comparison comparison)
      : RowChooser(comparison.natures()), comparison_(std::move(comparison)) {}

 private:
  bool Takes(std::string_view row) override { return comparison_.Passes(row); }

  Comparison comparison_;
};

class RandomRowFilter final : public RowChooser {
 public:
  explicit RandomRowFilter(float chance) : RowChooser(kWantsWholeRows), chance_(chance) {}

 private:
  bool Takes(std::string_view /*row*/) override {
    thread_local std::mt19937_64 random{std::random_device()()};
    return std::uniform_real_distribution<double>()(random) < chance_;
  }

  const double chance_;
};

class NoRows final : public RowChooser {
 public:
  NoRows() : RowChooser(0) {}

 private:
  bool Takes(std::string_view /*row*/) override { return false; }
};

class PrefixFilter final : public FilterNode {
 public:
  PrefixFilter(std::string_view prefix, bool reversed)
      : FilterNode(kStops | kHintsRows, true), prefix_(prefix), reversed_(reversed) {
    if (reversed) end_ = KeyRange::Prefix(prefix).end;
  }

  // It lets in a row that comes too early, so as to be asked for a hint.
  bool RejectsRow(std::string_view row) override {
    if (done_) return true;
    const int order = row.substr(0, prefix_.size()).compare(prefix_);
    matches_ = order == 0;
    is_early_ = reversed_ ? order > 0 : order < 0;
    return done_ = !matches_ && !is_early_;
  }
  Verdict Judge(const Cell& /*cell*/) override {
    if (is_early_) return Verdict::Hint(Reach::kToRow, reversed_ ? end_ : prefix_);
    return matches_ ? Verdict::Keep() : Verdict::Drop(Reach::kFamily);
  }
  bool Vetoes() override { return !matches_; }
  void Reset() override { matches_ = false; }

 private:
  const std::string_view prefix_;
  const bool reversed_;
  std::string end_;
  bool matches_ = false;
  bool is_early_ = false;
};

class InclusiveStopFilter final : public FilterNode {
 public:
  InclusiveStopFilter(std::string_view last, bool reversed)
      : FilterNode(kStops), last_(last), reversed_(reversed) {}

  bool RejectsRow(std::string_view row) override {
    return done_ = done_ || (reversed_ ? row < last_ : row > last_);
  }
  Verdict Judge(const Cell& /*cell*/) override {
    return done_ ? Verdict::Drop(Reach::kFamily) : Verdict::Keep();
  }

 private:
  const std::string_view last_;
  const bool reversed_;
};

// It vetoes only once it is done, and by then no list shows it a cell, so rows need not be held.
class PageFilter final : public FilterNode {
 public:
  explicit PageFilter(int64_t rows) : FilterNode(kStops | kWantsWholeRows), rows_left_(rows) {
    done_ = rows == 0;
  }

  bool RejectsRow(std::string_view /*row*/) override { return done_; }
  Verdict Judge(const Cell& /*cell*/) override { return Verdict::Keep(); }
  bool Vetoes() override {
    if (done_) return true;
    done_ = --rows_left_ == 0;
    return false;
  }

 private:
  int64_t rows_left_;
};

}  // namespace

Result<NodePtr> MakeRow(Message message, Setting setting) {
  STELE_ASSIGN_OR_RETURN(Comparison comparison,
                         Comparison::OfCompareFilter(message, setting.reading));
  return New<RowFilter>(std::move(comparison));
}

Result<NodePtr> MakePrefix(Message message, Setting setting) {
  const std::optional<std::string_view> prefix = message.Find(1);
  return prefix ? New<PrefixFilter>(*prefix, setting.reversed) : New<NoRows>();
}

Result<NodePtr> MakeInclusiveStop(Message message, Setting setting) {
  const std::optional<std::string_view> last = message.Find(1);
  if (!last) return Invalid("InclusiveStopFilter has no row");
  return New<InclusiveStopFilter>(*last, setting.reversed);
}

Result<NodePtr> MakePage(Message message, Setting /*setting*/) {
  const int64_t rows = message.Int64(1);
  if (rows < 0) return Invalid("PageFilter has the negative size {}", rows);
  return New<PageFilter>(rows);
}

Result<NodePtr> MakeRandomRow(Message message, Setting /*setting*/) {
  return New<RandomRowFilter>(message.Float(1));
}

}  // namespace stele::hbasefilter
