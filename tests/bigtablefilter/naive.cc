#include "bigtablefilter/naive.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <tuple>

namespace stele::bigtablefilter {
namespace {

struct Copy {
  size_t index = 0;          // In the row.
  int label_rank = 0;        // Where its label stands in the filter.
  const F* label = nullptr;  // Null if there is none.
  bool is_stripped = false;
};
using List = std::vector<Copy>;

// Bigtable leaves the order of a cell's copies open, but a limit shows it, so this is Stele's.
void Sort(List& list) {
  std::ranges::sort(list, {}, [](const Copy& copy) {
    return std::tuple(copy.index, copy.label_rank, copy.is_stripped);
  });
}

bool Matches(const std::string& pattern, const std::string& bytes) {
  static std::map<std::string, RE2> compiled;
  return RE2::FullMatch(bytes, compiled.try_emplace(pattern, pattern, RE2::Latin1).first->second);
}

bool IsBetween(const F& f, const std::string& bytes) {
  return (!f.start || (f.start->is_closed ? bytes >= f.start->bytes : bytes > f.start->bytes)) &&
         (!f.end || (f.end->is_closed ? bytes <= f.end->bytes : bytes < f.end->bytes));
}

class Naive {
 public:
  Naive(const Cells& row, Bug bug) : row_(row), bug_(bug) {
    for (size_t i = 0; i < row.size(); ++i) whole_.push_back({.index = i});
  }

  Cells Output(const F& filter) {
    RankLabels(filter);
    List list = Run(filter, whole_);
    list.insert(list.end(), sunk_.begin(), sunk_.end());
    Sort(list);
    Cells cells;
    for (const Copy& copy : list) {
      Found& cell = cells.emplace_back(row_[copy.index]);
      if (copy.label != nullptr) cell.label = copy.label->text;
      if (copy.is_stripped) cell.value.clear();
    }
    return cells;
  }

 private:
  void RankLabels(const F& filter) {
    if (filter.field == F::kLabel) ranks_.emplace(&filter, ranks_.size() + 1);
    for (const F& child : filter.children) RankLabels(child);
  }

  List Run(const F& f, List in) {
    List out;
    switch (f.field) {
      case F::kChain:
        for (const F& child : f.children) in = Run(child, in);
        return in;
      case F::kInterleave:
        for (const F& child : f.children) std::ranges::copy(Run(child, in), back_inserter(out));
        Sort(out);
        return out;
      case F::kCondition: {
        const List& seen = bug_ == Bug::kPredicateSeesTheRow ? whole_ : in;
        const F& predicate = f.children[0];
        const bool holds = !(predicate.field == F::kAbsent ? seen : Run(predicate, seen)).empty();
        return Run(f.children[holds ? 1 : 2], in);
      }
      case F::kSink:
        sunk_.insert(sunk_.end(), in.begin(), in.end());
        return bug_ == Bug::kSinkAlsoPasses ? in : out;
      case F::kStrip:
        for (Copy& copy : in) copy.is_stripped = true;
        return in;
      case F::kLabel:
        for (Copy& copy : in) copy = {copy.index, ranks_.at(&f), &f, copy.is_stripped};
        return in;
      default:
        for (size_t i = 0; i < in.size(); ++i) {
          if (Passes(f, in, i)) out.push_back(in[i]);
        }
        return out;
    }
  }

  bool Passes(const F& f, const List& in, size_t i) const {
    const Found& cell = row_[in[i].index];
    const std::string value = in[i].is_stripped ? "" : cell.value;
    switch (f.field) {
      case F::kUnset:
      case F::kPassAll:
        return true;
      case F::kRowKeyRegex:
        return Matches(f.text, cell.row);
      case F::kSample:
        return f.probability > 0.5;
      case F::kFamilyRegex:
        return Matches(f.text, cell.family);
      case F::kQualifierRegex:
        return Matches(f.text, cell.qualifier);
      case F::kValueRegex:
        return Matches(f.text, value);
      case F::kColumnRange:
        return cell.family == f.text && IsBetween(f, cell.qualifier);
      case F::kValueRange:
        return IsBetween(f, value);
      case F::kBitmask:
        for (size_t at = 0; at < std::min(value.size(), f.text.size()); ++at) {
          if ((~value[at] & f.text[at]) != 0) return false;
        }
        return value.size() == f.text.size();
      case F::kTimestampRange:
        if (bug_ == Bug::kTimeIncludesItsEnd && cell.micros == f.end_micros) return true;
        return cell.micros >= f.number && (f.end_micros == 0 || cell.micros < f.end_micros);
      case F::kRowOffset:
        return static_cast<int64_t>(i) >= f.number;
      case F::kRowLimit:
        return static_cast<int64_t>(i) < f.number;
      case F::kColumnLimit:
        return RankInColumn(in, i) < f.number;
      default:
        return false;
    }
  }

  int64_t RankInColumn(const List& in, size_t i) const {
    const Found& cell = row_[in[i].index];
    int64_t rank = 0;
    for (; i > 0; --i) {
      const Found& before = row_[in[i - 1].index];
      if (before.family != cell.family || before.qualifier != cell.qualifier) break;
      if (bug_ != Bug::kCopiesCountOnce || in[i - 1].index != in[i].index) ++rank;
    }
    return rank;
  }

  const Cells& row_;
  const Bug bug_;
  List whole_;
  List sunk_;
  std::map<const F*, int> ranks_;
};

}  // namespace

Cells Evaluate(const F& filter, const Cells& row, Bug bug) {
  return Naive(row, bug).Output(filter);
}

}  // namespace stele::bigtablefilter
