// A row that fails a condition is never shown to the sieve. That changes nothing if the sieve would
// not have returned the row, would not have failed on it, and would have kept no memory of it.
//
// A row is returned if the tree keeps a cell of it and then does not veto it. So there are two
// kinds of need: one that each kept cell meets, as with ValueFilter, and one that some cell meets
// unless the row is vetoed, as with SingleColumnValueFilter.
#include "hbasefilter/row_conditions.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "hbasefilter/comparison.h"
#include "stele/limits.h"

namespace stele::hbasefilter {
namespace {

// Past so much copying, a scan is left to do the work.
constexpr size_t kMaxWorkBytes = size_t{16} << 20;
constexpr size_t kMaxConditions = 8;
// Of all conditions together. Each is four nodes of a Filter.
constexpr size_t kMaxTerms = (kMaxFilterNodes - kMaxConditions) / 4;

// Passes the cells that are in all three ranges.
struct CellTest {
  KeyRange families;
  KeyRange qualifiers;
  KeyRange values;

  bool IsEmpty() const { return families.IsEmpty() || qualifiers.IsEmpty() || values.IsEmpty(); }
  CellTest Intersect(const CellTest& other) const {
    return {families.Intersect(other.families), qualifiers.Intersect(other.qualifiers),
            values.Intersect(other.values)};
  }
  size_t bytes() const {
    size_t sum = sizeof(CellTest);
    for (const KeyRange* range : {&families, &qualifiers, &values}) {
      sum += range->start.size() + range->end.size();
    }
    return sum;
  }
};

// A cell meets it by passing any of the tests.
using Need = std::vector<CellTest>;

Need AnyCell() { return Need(1); }

// The bytes that pass the operator in `field` and the comparator in the next, or else more.
std::vector<KeyRange> RangesOf(Message message, uint64_t field) {
  const Result<Instance> comparator = OpenInstance(message.Bytes(field + 1));
  if (!comparator.ok()) return {KeyRange()};
  const bool is_prefix = comparator->name == "BinaryPrefixComparator";
  if (!is_prefix && comparator->name != "BinaryComparator") return {KeyRange()};
  const std::string_view given = Message(comparator->message.Bytes(1)).Bytes(1);
  const KeyRange equal = is_prefix ? KeyRange::Prefix(given) : KeyRange::Only(given);

  using enum Operator;
  const auto op = static_cast<Operator>(message.Int64(field));
  if (op == kEqual) return {equal};
  if (op == kLessOrEqual) return {KeyRange{"", equal.end}};
  if (op == kGreaterOrEqual) return {KeyRange{equal.start, ""}};
  std::vector<KeyRange> ranges;
  if ((op == kLess || op == kNotEqual) && !equal.start.empty()) ranges.push_back({"", equal.start});
  if ((op == kGreater || op == kNotEqual) && !equal.end.empty()) ranges.push_back({equal.end, ""});
  return ranges;
}

// For a filter that holds a CompareFilter, and applies it to one part of a cell.
Need NeedOfPart(Message message, KeyRange CellTest::*part) {
  Need need;
  for (KeyRange& range : RangesOf(Message(message.Bytes(1)), 1)) {
    need.emplace_back().*part = std::move(range);
  }
  return need;
}

// For one that starts with a family, a qualifier, an operator and a comparator.
Need NeedOfColumn(Message message) {
  Need need;
  for (KeyRange& values : RangesOf(message, 3)) {
    need.push_back(
        {KeyRange::Only(message.Bytes(1)), KeyRange::Only(message.Bytes(2)), std::move(values)});
  }
  return need;
}

// What is known of the filters of an AND list so far, those of inner AND lists included.
struct Conjunction {
  bool is_root = false;
  Natures natures = 0;
  bool has_page = false;
  Need of_kept = AnyCell();
  std::vector<Need> of_unvetoed;
  // By column, the place in of_unvetoed of a need that falls on the first version that the next
  // filter is shown.
  std::map<std::pair<std::string_view, std::string_view>, size_t> of_first_version;
};

class Planner {
 public:
  Planner(std::span<const Columns> columns, const TableSchema& schema)
      : only_(columns.size() == 1 ? &columns.front() : nullptr) {
    for (const Family& family : schema.families) {
      if (columns.empty() || std::ranges::count(columns, family.name, &Columns::family) != 0) {
        families_.push_back(&family);
      }
    }
  }

  std::vector<Filter> Plan(std::string_view filter) {
    std::vector<Filter> conditions;
    Conjunction root{.is_root = true};
    if (!Add(filter, root)) return conditions;
    root.of_unvetoed.push_back(std::move(root.of_kept));
    size_t terms = 0;
    for (const Need& need : root.of_unvetoed) {
      std::optional<Filter> condition = ConditionOf(need);
      if (!condition || terms + condition->children.size() > kMaxTerms) continue;
      terms += condition->children.size();
      conditions.push_back(*std::move(condition));
      if (conditions.size() == kMaxConditions) break;
    }
    return conditions;
  }

 private:
  // These return false if no row may be hidden from the tree.
  bool Add(std::string_view filter, Conjunction& all) {
    const Result<Instance> instance = OpenInstance(filter);
    if (!instance.ok() || !HasBudget()) return false;
    const Message message = instance->message;
    if (instance->name == "FilterWrapper") return Add(message.Bytes(1), all);
    if (instance->name != "FilterList") return AddLeaf(filter, *instance, all);
    if (message.Int32(1) == kMustPassOne && message.Find(2)) return AddChoice(message, all);
    bool ok = true;
    message.Each(2, [&](std::string_view child) { ok = ok && Add(child, all); });
    return ok;
  }

  // An OR list keeps a cell that any child keeps, and vetoes a row only if they all do.
  bool AddChoice(Message message, Conjunction& all) {
    bool ok = true;
    Natures natures = 0;
    Need of_kept;
    Need of_unvetoed;
    bool all_veto = true;
    message.Each(2, [&](std::string_view filter) {
      Conjunction child;
      ok = ok && Add(filter, child) && !child.has_page;
      if (!ok) return;
      natures |= child.natures;
      Append(child.of_kept, of_kept);
      all_veto = all_veto && !child.of_unvetoed.empty();
      if (all_veto) Append(child.of_unvetoed.front(), of_unvetoed);
    });
    // Whether a child vetoes a row can depend on whether that row or an earlier one stopped it.
    if (!ok || ((natures & kStops) != 0 && (natures & kReadsCells) != 0)) return false;
    all.natures |= natures;
    if ((natures & kReadsCells) == 0) return true;
    all.of_first_version.clear();
    Narrow(all.of_kept, of_kept);
    if (all_veto && !all.has_page) all.of_unvetoed.push_back(std::move(of_unvetoed));
    return true;
  }

  bool AddLeaf(std::string_view filter, const Instance& instance, Conjunction& all) {
    const auto& [java_class, name, message] = instance;
    Reading reading;
    size_t nodes = 0;
    const Result<NodePtr> node = Compile(filter, {reading, nodes});
    if (!node.ok() || (*node)->Is(kMayFail | kStopsInRow)) return false;
    all.natures |= (*node)->natures();
    if (name == "PageFilter") return all.has_page = true;
    // These stop at a key, past which they keep nothing however late they learn of it. But which
    // short keys FuzzyRowFilter's hints pass over depends on the rows that it is shown.
    if ((*node)->Is(kStops)) {
      return name == "PrefixFilter" || name == "InclusiveStopFilter" ||
             name == "MultiRowRangeFilter";
    }
    if (name == "SingleColumnValueFilter") {
      AddSingleColumn(message, all);
    } else if (name == "SingleColumnValueExcludeFilter") {
      AddSingleColumn(Message(message.Bytes(1)), all);
    } else if ((*node)->Is(kReadsCells)) {
      // It may keep a column's first version from the filters that follow.
      all.of_first_version.clear();
      if (name == "ColumnValueFilter") Narrow(all.of_kept, NeedOfColumn(message));
      if (name == "FamilyFilter") Narrow(all.of_kept, NeedOfPart(message, &CellTest::families));
      if (name == "QualifierFilter")
        Narrow(all.of_kept, NeedOfPart(message, &CellTest::qualifiers));
      if (name == "ValueFilter") Narrow(all.of_kept, NeedOfPart(message, &CellTest::values));
    }
    return true;
  }

  // It drops no cell of a row that it does not veto.
  void AddSingleColumn(Message message, Conjunction& all) {
    const std::pair column(message.Bytes(1), message.Bytes(2));
    // If a scan reads no other column, no row with a kept cell lacks this one.
    const bool needs_column =
        message.Bool(5) ||
        (all.is_root && only_ != nullptr && *only_ == Columns::Only(column.first, column.second));
    // A PageFilter counts the rows that only a later filter vetoes.
    if (!needs_column || all.has_page) return;
    Need need = NeedOfColumn(message);
    if (!ConditionOf(need)) return;
    if (const bool latest_only = message.Bool(6); latest_only) {
      const auto [place, is_new] = all.of_first_version.emplace(column, all.of_unvetoed.size());
      if (!is_new) return Narrow(all.of_unvetoed[place->second], need);
    }
    all.of_unvetoed.push_back(std::move(need));
  }

  // Once the budget is spent, these two leave a need that any cell meets.
  void Append(const Need& more, Need& need) {
    for (const CellTest& test : more) work_bytes_ += test.bytes();
    need.insert(need.end(), more.begin(), more.end());
    if (!HasBudget()) need = AnyCell();
  }

  void Narrow(Need& need, const Need& other) {
    Need both;
    for (size_t i = 0; i < need.size() * other.size() && HasBudget(); ++i) {
      CellTest test = need[i / other.size()].Intersect(other[i % other.size()]);
      work_bytes_ += test.bytes();
      if (!test.IsEmpty()) both.push_back(std::move(test));
    }
    need = HasBudget() ? std::move(both) : AnyCell();
  }

  // Nothing unless indexes find all the cells of the scan that meet the need.
  std::optional<Filter> ConditionOf(const Need& need) {
    std::vector<Filter> terms;
    for (const CellTest& test : need) {
      work_bytes_ += families_.size();
      if (!HasBudget()) return std::nullopt;
      const KeyRange qualifiers =
          only_ == nullptr ? test.qualifiers : test.qualifiers.Intersect(only_->qualifiers);
      for (const Family* family : families_) {
        if (!test.families.Contains(family->name) || qualifiers.IsEmpty()) continue;
        work_bytes_ += test.bytes();
        if (!family->value_index || test.values.IsAll() || !HasBudget()) return std::nullopt;
        terms.push_back(
            Filter::All({Filter::FamilyIs(family->name), Filter::QualifierIn(qualifiers),
                         Filter::ValueIn(test.values)}));
      }
    }
    return Filter::Any(std::move(terms));
  }

  bool HasBudget() const { return work_bytes_ <= kMaxWorkBytes; }

  const Columns* const only_;            // If the scan names just one.
  std::vector<const Family*> families_;  // Those that it reads.
  size_t work_bytes_ = 0;
};

}  // namespace

std::vector<Filter> RowConditionsOf(std::string_view filter, std::span<const Columns> columns,
                                    const TableSchema& schema) {
  if (std::ranges::none_of(schema.families, &Family::value_index)) return {};
  return Planner(columns, schema).Plan(filter);
}

}  // namespace stele::hbasefilter
