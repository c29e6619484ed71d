// Filters that name many stretches of rows, and leap from one to the next.
#include <algorithm>
#include <compare>

#include "hbasefilter/compiler.h"

namespace stele::hbasefilter {
namespace {

// A place between rows.
struct Edge {
  bool is_last = false;  // After them all.
  std::string_view row;
  bool is_after = false;

  auto operator<=>(const Edge&) const = default;
};

struct RowRange {
  Edge from;
  Edge to;
};

class MultiRowRangeFilter final : public FilterNode {
 public:
  MultiRowRangeFilter(std::vector<RowRange> ranges, Setting setting)
      : FilterNode(kStops | kHintsRows, true),
        ranges_(std::move(ranges)),
        reversed_(setting.reversed),
        reading_(setting.reading) {}

  bool RejectsRow(std::string_view row) override {
    if (done_) return true;
    const Edge at{.row = row};
    // The first range that ends after the row.
    const auto next = std::ranges::upper_bound(ranges_, at, {}, &RowRange::to);
    if (next != ranges_.end() && next->from <= at) {
      verdict_ = Verdict::Keep();
    } else if (next == (reversed_ ? ranges_.begin() : ranges_.end())) {
      verdict_ = Verdict::Drop(Reach::kFamily);
      done_ = true;
    } else {
      const std::string_view target = reversed_ ? std::prev(next)->to.row : next->from.row;
      verdict_ =
          target == row ? Verdict::Drop(Reach::kFamily) : Verdict::Hint(Reach::kToRow, target);
    }
    return false;
  }
  Verdict Judge(const Cell& /*cell*/) override {
    if (verdict_) return *verdict_;
    reading_.Fail(Invalid("MultiRowRangeFilter cannot work inside a SkipFilter"));
    return Verdict::Drop(Reach::kFamily);
  }

 private:
  const std::vector<RowRange> ranges_;  // Sorted and apart.
  const bool reversed_;
  Reading& reading_;
  std::optional<Verdict> verdict_;
};

// A row matches if it has the fixed bytes, as far as it goes.
struct Pattern {
  std::string_view bytes;  // Up to the last that is fixed.
  std::string_view mask;
  char fixed_mark = 0;

  bool IsFixed(size_t i) const { return mask[i] == fixed_mark || mask[i] == '\xff'; }

  // npos if the row matches.
  size_t FirstMismatch(std::string_view row) const {
    for (size_t i = 0; i < std::min(row.size(), bytes.size()); ++i) {
      if (row[i] != bytes[i] && IsFixed(i)) return i;
    }
    return std::string_view::npos;
  }

  // Sets `key` to the nearest match of full length past a row that is none. False if none is left.
  bool NextMatch(std::string_view row, bool reversed, std::string& key) const {
    const char first = reversed ? '\xff' : '\0';
    const char last = reversed ? '\0' : '\xff';
    size_t kept = FirstMismatch(row);
    key.assign(row.substr(0, kept));
    if ((static_cast<uint8_t>(row[kept]) < static_cast<uint8_t>(bytes[kept])) == reversed) {
      // The row is past the fixed byte, so a free byte before that has to move on.
      while (kept > 0 && (IsFixed(kept - 1) || key[kept - 1] == last)) --kept;
      if (kept == 0) return false;
      key.resize(kept);
      key.back() = static_cast<char>(key.back() + (reversed ? -1 : 1));
    }
    for (size_t i = kept; i < bytes.size(); ++i) key.push_back(IsFixed(i) ? bytes[i] : first);
    return true;
  }
};

class FuzzyRowFilter final : public FilterNode {
 public:
  FuzzyRowFilter(std::vector<Pattern> patterns, Setting setting)
      : FilterNode(kStops | kHintsRows | (patterns.size() > kManyPatterns ? kSlow : 0), true),
        patterns_(std::move(patterns)),
        reversed_(setting.reversed),
        reading_(setting.reading) {}

  bool RejectsRow(std::string_view /*row*/) override { return done_; }
  Verdict Judge(const Cell& /*cell*/) override {
    if (!verdict_) verdict_ = Matches(reading_.row) ? Verdict::Keep() : HintPast(reading_.row);
    return *verdict_;
  }
  bool Vetoes() override { return verdict_ && !verdict_->keep; }
  void Reset() override { verdict_.reset(); }

 private:
  static constexpr size_t kManyPatterns = 256;

  // Starts with the pattern that matched last, since matches come in runs.
  bool Matches(std::string_view row) {
    for (size_t tried = 0; tried < patterns_.size(); ++tried) {
      if (patterns_[likeliest_].FirstMismatch(row) == std::string_view::npos) return true;
      if (++likeliest_ == patterns_.size()) likeliest_ = 0;
    }
    return false;
  }

  Verdict HintPast(std::string_view row) {
    target_.clear();
    for (const Pattern& pattern : patterns_) {
      if (!pattern.NextMatch(row, reversed_, candidate_)) continue;
      // Longer rows that begin with the match come before it in a reversed scan.
      if (reversed_) candidate_ = KeyRange::Prefix(candidate_).end;
      if (target_.empty() || (candidate_ < target_) != reversed_) target_.swap(candidate_);
    }
    if (!target_.empty()) return Verdict::Hint(Reach::kToRow, target_);
    done_ = true;
    return Verdict::Hint(Reach::kCell);
  }

  const std::vector<Pattern> patterns_;
  const bool reversed_;
  Reading& reading_;
  size_t likeliest_ = 0;
  std::optional<Verdict> verdict_;  // On this row.
  std::string target_;
  std::string candidate_;
};

Result<RowRange> ReadRange(std::string_view bytes) {
  STELE_ASSIGN_OR_RETURN(const Message message, Open(bytes));
  const std::string_view start = message.Bytes(1);
  const std::string_view stop = message.Bytes(3);
  const RowRange range{{false, start, !message.Bool(2)}, {stop.empty(), stop, message.Bool(4)}};
  if (range.to <= Edge{.row = start}) {
    return Invalid("MultiRowRangeFilter has a range from {} back to {}", Quoted(start),
                   Quoted(stop));
  }
  return range;
}

// A user marks fixed bytes 0 and free ones 1. Most clients rewrite those to 0xff and `free_mark`.
Result<Pattern> ReadPattern(std::string_view bytes, char free_mark) {
  STELE_ASSIGN_OR_RETURN(const Message pair, Open(bytes));
  Pattern pattern{pair.Bytes(1), pair.Bytes(2)};
  if (pattern.bytes.size() != pattern.mask.size()) {
    return Invalid("FuzzyRowFilter has a key of {} bytes with a mask of {}", pattern.bytes.size(),
                   pattern.mask.size());
  }
  const auto is_rewritten = [&](char mark) { return mark == '\xff' || mark == free_mark; };
  const auto is_known = [&](char mark) { return mark == 0 || mark == 1 || is_rewritten(mark); };
  if (!std::ranges::all_of(pattern.mask, is_known)) {
    return Invalid("FuzzyRowFilter's mask {} is not made of 0 and 1", Quoted(pattern.mask));
  }
  if (std::ranges::all_of(pattern.mask, is_rewritten)) pattern.fixed_mark = '\xff';
  while (!pattern.bytes.empty() && !pattern.IsFixed(pattern.bytes.size() - 1)) {
    pattern.bytes.remove_suffix(1);
  }
  return pattern;
}

// Reads each element of field 1, of which there must be some.
template <typename T, typename Read>
Result<std::vector<T>> ReadAll(Message message, std::string_view filter, Read read) {
  std::vector<T> all;
  Status status;
  message.Each(1, [&](std::string_view bytes) {
    if (!status.ok()) return;
    const Result<T> one = read(bytes);
    if (!one.ok()) {
      status = one.status();
    } else if (all.size() == kMaxNodes) {
      status = Invalid("{} has over {} entries", filter, kMaxNodes);
    } else {
      all.push_back(*one);
    }
  });
  STELE_RETURN_IF_ERROR(status);
  if (all.empty()) return Invalid("{} is empty", filter);
  return all;
}

}  // namespace

Result<NodePtr> MakeMultiRowRange(Message message, Setting setting) {
  STELE_ASSIGN_OR_RETURN(std::vector<RowRange> ranges,
                         ReadAll<RowRange>(message, "MultiRowRangeFilter", ReadRange));
  if (!std::ranges::is_sorted(ranges, {}, &RowRange::from)) {
    std::ranges::sort(ranges, {}, &RowRange::from);
  }
  size_t kept = 0;
  for (const RowRange& range : ranges) {
    if (kept > 0 && range.from <= ranges[kept - 1].to) {
      ranges[kept - 1].to = std::max(ranges[kept - 1].to, range.to);
    } else {
      ranges[kept++] = range;
    }
  }
  ranges.resize(kept);
  return New<MultiRowRangeFilter>(std::move(ranges), setting);
}

Result<NodePtr> MakeFuzzyRow(Message message, Setting setting) {
  const char free_mark = message.Bool(2) ? '\2' : '\0';
  const auto read = [free_mark](std::string_view bytes) { return ReadPattern(bytes, free_mark); };
  STELE_ASSIGN_OR_RETURN(std::vector<Pattern> patterns,
                         ReadAll<Pattern>(message, "FuzzyRowFilter", read));
  return New<FuzzyRowFilter>(std::move(patterns), setting);
}

}  // namespace stele::hbasefilter
