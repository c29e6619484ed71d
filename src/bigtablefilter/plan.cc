#include "bigtablefilter/plan.h"

#include <algorithm>

#include "base/errors.h"
#include "bigtablefilter/program.h"
#include "bigtablefilter/reach.h"

namespace stele::bigtablefilter {
namespace {

// A Filter tries its parts on a cell one by one, whereas the sieve searches.
constexpr size_t kMaxFilterRanges = 64;
constexpr std::string_view kBlockAll = "\x90\x01\x01";

bool NamesFamilies(const Region& region) {
  return std::ranges::all_of(region.boxes(), [](const Box& box) { return box.family != nullptr; });
}

bool FitsSpec(const Region& region) {
  return region.boxes().size() <= kMaxFilterRanges || NamesFamilies(region);
}

// Moves into a ScanSpec the steps of a chain that can go ahead of those that stay. The engine
// applies the time range, the limit of versions, columns and values, the sieve and keys_only, in
// that order.
class Planner {
 public:
  Planner(std::span<const Node> steps, Plan& plan)
      : steps_(steps), spec_(plan.spec), wraps_values_(plan.wraps_values), done_(steps.size(), 0) {}

  // False if no cell can pass.
  bool Run() {
    for (size_t i = 0; i < steps_.size(); ++i) {
      done_[i] = Hoist(i) ? 1 : 0;
      (done_[i] != 0 ? hoisted_ : stayed_) |= steps_[i].kinds;
    }
    if (!columns_.is_exact() || !FitsSpec(columns_)) {
      // They are column tests wherever they run, so the other steps' moves still hold.
      for (size_t i = 0; i < steps_.size(); ++i) {
        if (steps_[i].Has(kFamily | kQualifier | kInterleave)) done_[i] = 0;
      }
      columns_ = Region::All();
    }
    if (needs_sieve() && !Narrow()) return false;
    if (columns_.empty() || spec_.time.min > spec_.time.max) return false;
    SetColumns();
    return true;
  }

  bool needs_sieve() const { return done_.find('\0') != std::string::npos; }
  const std::string& done() const { return done_; }

 private:
  bool Hoist(size_t index) {
    const Node& step = steps_[index];
    if (step.kind == kStrip) return HoistStrip(index);
    if ((stayed_ & (kSink | kCondition | kRowOffset | kRowLimit)) != 0) return false;
    switch (step.kind) {
      case kTime:
        if (((stayed_ | hoisted_) & kColumnLimit) != 0) return false;
        LimitTime(step.time);
        return true;
      case kColumnLimit:
        if ((stayed_ & (kTime | kInterleave | kValue | kBitmask)) != 0) return false;
        return LimitVersions(step.count);
      case kValue:
        return (stayed_ & (kColumnLimit | kStrip)) == 0 && HoistValues(step.set);
      default:
        return !step.Has(~unsigned{kChain | kInterleave | kFamily | kQualifier}) &&
               HoistColumns(step);
    }
  }

  bool HoistStrip(size_t index) {
    const auto reads_values = [](const Node& later) { return later.Has(kValue | kBitmask); };
    if (wraps_values_ || (stayed_ & kSink) != 0) return false;
    if (!spec_.keys_only && std::ranges::any_of(steps_.subspan(index), reads_values)) return false;
    return spec_.keys_only = true;
  }

  bool HoistValues(const ByteSet& values) {
    if ((hoisted_ & kValue) != 0 || !values.is_exact() ||
        values.ranges().size() > kMaxFilterRanges) {
      return false;
    }
    std::vector<Filter> any;
    for (const KeyRange& range : values.ranges()) any.push_back(Filter::ValueIn(range));
    spec_.filter.children.push_back(Filter::Any(std::move(any)));
    return true;
  }

  bool HoistColumns(const Node& step) {
    const Yield yield = YieldOf({&step, 1});
    if (yield.repeats || !yield.columns.is_exact()) return false;
    columns_.Intersect(yield.columns);
    return true;
  }

  void LimitTime(TimeRange time) {
    spec_.time = {std::max(spec_.time.min, time.min), std::min(spec_.time.max, time.max)};
  }

  bool LimitVersions(uint64_t count) {
    if ((hoisted_ & kValue) != 0) return false;
    if (spec_.max_versions == kAllVersions || count < spec_.max_versions) {
      spec_.max_versions = static_cast<uint32_t>(count);
    }
    return true;
  }

  // Spares the sieve the cells that cannot matter to it. False if none can.
  bool Narrow() {
    Need need;
    for (size_t i = steps_.size(); i-- > 0;) {
      if (done_[i] == 0) need = NeedBefore(steps_[i], std::move(need));
    }
    if (need.IsNothing()) return false;
    if (spec_.max_versions == kAllVersions) LimitTime(need.time);
    if (need.versions != Need::kEveryVersion) LimitVersions(need.versions);
    Region narrower = columns_;
    narrower.Intersect(need.columns);
    if (FitsSpec(narrower)) columns_ = std::move(narrower);
    return true;
  }

  void SetColumns() {
    if (NamesFamilies(columns_)) {
      for (const Box& box : columns_.boxes()) spec_.columns.push_back({*box.family, box.range()});
    } else if (!columns_.IsAll()) {
      std::vector<Filter> any;
      for (const Box& box : columns_.boxes()) {
        Filter& all = any.emplace_back();
        if (box.family != nullptr) all.children.push_back(Filter::FamilyIs(*box.family));
        all.children.push_back(Filter::QualifierIn(box.range()));
      }
      spec_.filter.children.push_back(Filter::Any(std::move(any)));
    }
  }

  const std::span<const Node> steps_;
  ScanSpec& spec_;
  const bool wraps_values_;
  std::string done_;  // As Program::done.
  // The kinds in the steps so far.
  unsigned hoisted_ = 0;
  unsigned stayed_ = 0;
  Region columns_ = Region::All();
};

ScanSpec Everything() {
  return {.max_versions = kAllVersions, .family_order = FamilyOrder::kByName};
}

}  // namespace

Result<Plan> MakePlan(std::string_view filter, int64_t micros_per_tick, uint64_t seed,
                      bool may_block) {
  STELE_CHECK(micros_per_tick > 0);
  Plan plan{.spec = Everything()};
  if (filter.empty()) return plan;
  STELE_ASSIGN_OR_RETURN(Tree tree, Parse(filter, micros_per_tick, may_block));
  plan.families = std::move(tree.families);
  if (std::ranges::any_of(tree.steps, [](const Node& n) { return n.Has(kInterleave | kLabel); })) {
    const Yield yield = YieldOf(tree.steps);
    plan.wraps_values = yield.repeats || yield.labels;
  }
  Planner planner(tree.steps, plan);
  Program program{micros_per_tick, seed, plan.wraps_values, tree.is_slow, {}, filter};
  if (!planner.Run()) {
    // Only a sieve can end a scan at its first row.
    plan.spec = Everything();
    plan.wraps_values = false;
    program = {.done = {"\0", 1}, .filter = kBlockAll};
  } else if (planner.needs_sieve()) {
    program.done = planner.done();
  } else {
    return plan;
  }
  plan.spec.sieve = {SieveProgram::Dialect::kBigtable, program.Encode()};
  return plan;
}

}  // namespace stele::bigtablefilter
