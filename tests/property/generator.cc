// Random histories. Each first draws a temperament: how many rows and columns it uses, and how
// much it favours each kind of call, some of which it never makes. A few columns under heavy fire
// find other faults than a wide table does, and a steady mix of everything finds neither.
#include <algorithm>

#include "property/dice.h"
#include "property/history.h"
#include "property/index_vocabulary.h"
#include "property/model.h"

namespace stele::property {
namespace {

using namespace std::string_literals;

// Where a mutation is going, which limits what it may hold.
struct Setting {
  size_t max_ops = 0;
  bool small_values = false;
  // In one call, a tablet that counts nanoseconds gives each row a later automatic timestamp,
  // so the answer would depend on where tablets are split.
  bool many_rows = false;
};

class Generator {
 public:
  Generator(uint64_t seed, Flavour flavour)
      : dice_(seed), threaded_(flavour.threaded), indexed_(flavour.indexed) {}

  History Run() {
    ChooseTemperament();
    History history{.start_nanos = now_, .options = AnyOptions(), .threaded = threaded_};
    for (int64_t count = dice_.Pick({1, 1, 2, 3, 5}); std::ssize(schema_.families) < count;) {
      Alter{Alter::kAddFamily, AnyFamily(), AnyGroup()}.Edit(schema_);
    }
    history.schema = schema_;
    if (dice_.OneIn(4)) history.splits = {dice_.From(rows_)};

    const Scan everything{{.max_versions = kAllVersions}};
    for (size_t count = dice_.Pick<size_t>({60, 150, 300}); count > 0; --count) {
      if (dice_.OneIn(steps_per_jump_)) JumpClock();
      Action action = AnyAction();
      const bool is_upkeep = std::holds_alternative<Maintain>(action) ||
                             std::holds_alternative<Reopen>(action) ||
                             std::holds_alternative<Alter>(action);
      const bool may_build = indexed_ && std::holds_alternative<Alter>(action);
      history.steps.push_back({now_, std::move(action)});
      if (may_build && dice_.OneIn(2))
        history.steps.push_back({now_, Maintain{Maintain::kBuildIndexes}});
      if (is_upkeep && dice_.OneIn(rows_.size() > 10 ? 8 : 2)) {
        history.steps.push_back({now_, everything});
      }
    }
    history.steps.push_back({now_, everything});
    history.steps.push_back({now_, Maintain{Maintain::kCompact}});
    history.steps.push_back({now_, everything});
    return history;
  }

 private:
  void ChooseTemperament() {
    schema_.unit = dice_.Pick({TimeUnit::kNanoseconds, TimeUnit::kNanoseconds, TimeUnit::kRaw,
                               TimeUnit::kMicroseconds, TimeUnit::kMilliseconds});
    if (threaded_ && TickNanos(schema_.unit) == 1) schema_.unit = TimeUnit::kMicroseconds;
    tick_ = TickNanos(schema_.unit);
    grain_ = std::max(tick_ / 4, dice_.Pick<int64_t>({1000, 250'000, 1'000'000, 1'000'000'000}));
    // Near 1970, some timestamps are negative.
    now_ = dice_.OneIn(4) ? grain_ : 1'700'000'000'000'000'000;
    steps_per_jump_ = dice_.Pick<size_t>({4, 12, 40});
    extreme_timestamps_ = dice_.OneIn(4);
    converts_units_ = dice_.OneIn(3);

    const size_t rows = indexed_ ? dice_.Pick<size_t>({2, 8, 30, 30, 200})
                                 : dice_.Pick<size_t>({1, 1, 2, 4, 8, 30, 200});
    const size_t columns =
        rows > 8 ? dice_.Pick<size_t>({1, 3, 8}) : dice_.Pick<size_t>({1, 1, 2, 3, 8, 120});
    rows_ = SomeKeys(rows, 1);
    qualifiers_ = SomeKeys(columns, 0);
    // Big ones fill a scan's batch, so that it stops in the middle of a tablet or a row.
    big_value_bytes_ =
        dice_.Pick<size_t>({20, 20, 100, 600, rows * columns > 200 ? 1500U : 40000U});

    action_weights_ = dice_.Skew({100, 20, 4, 20, 5, threaded_ ? 0U : 3U, 8, 45, 4, 6, 10, 20});
    call_weights_ = dice_.Skew({30, rows > 8 ? 20U : 4U, 5, 1, 1});
    op_weights_ = dice_.Skew({30, 8, 30, 5, 4, 8, 3, 2});
    upkeep_weights_ = dice_.Skew({12, 10, 1, 3, 1, 5, 1, 2});
    alter_weights_ = dice_.Skew({2, 1, 1, 8, 2});
    if (indexed_) LeanToIndexes();
  }

  void LeanToIndexes() {
    if (dice_.OneIn(6)) {
      for (std::string& qualifier : qualifiers_) qualifier.insert(0, 95, 'a');
    }
    vocabulary_.emplace(dice_, SomeKeys(dice_.Pick<size_t>({4, 30, 200}), 0), qualifiers_);
    action_weights_.push_back(60);
    upkeep_weights_.push_back(1);
    alter_weights_.push_back(dice_.Pick<size_t>({0, 10, 40}));
  }

  // Short, close together, and rich in the least and greatest bytes.
  std::vector<std::string> SomeKeys(size_t count, int64_t min_bytes) {
    const std::string prefix = dice_.Pick({""s, ""s, "a\xff"s, "a long prefix, shared by many/"s});
    std::vector<std::string> keys;
    while (keys.size() < count) {
      std::string key = dice_.OneIn(4) ? "" : prefix;
      for (int64_t left = dice_.Between(min_bytes, count > 8 ? 5 : 2); left > 0; --left) {
        key += dice_.Pick({'\0', 'a', 'a', 'b', '1', '\xff'});
      }
      keys.push_back(key);
    }
    return keys;
  }

  // Ages and timestamps are whole grains, so this lands on the moments when cells go, or beside.
  void JumpClock() {
    now_ = (now_ / grain_ + dice_.Pick({1, 1, 1, 2, 5})) * grain_;
    now_ += dice_.Pick({0, 0, 1, -1});
  }
  int64_t AnyMicros() { return dice_.Pick({1, 2, 3, 5, 8, 20}) * grain_ / 1000; }

  Options AnyOptions() {
    return {
        .memory_bytes = uint64_t{64} << 20,
        .memtable_bytes = dice_.Pick<uint64_t>({0, 0, 0, 1 << 20}),
        .cache_bytes = dice_.Pick<uint64_t>({0, 0, 1, 20'000}),
        .flush_bytes = dice_.Pick<uint64_t>({1, 2000, 50'000, 1 << 24, threaded_ ? 1U : 1 << 24}),
        .split_bytes = dice_.Pick<uint64_t>({3000, 30'000, 1 << 30, 1 << 30}),
        .compaction_bytes_per_second = 0,
        .background_threads = 2,
        .direct_io = dice_.OneIn(4)};
  }

  AccessGroup AnyGroup() {
    return {.name = dice_.Pick({"default", "default", "g", "h"}),
            .block_bytes = dice_.Pick<uint32_t>({64, 64, 200, 1024, 8192}),
            .codec = dice_.Pick({Codec::kNone, Codec::kNone, Codec::kLz4, Codec::kLz4, Codec::kLz4,
                                 Codec::kZstd, Codec::kZlib}),
            .bloom = dice_.Pick({BloomKind::kNone, BloomKind::kRow, BloomKind::kRowColumn}),
            .bloom_bits_per_key = dice_.Pick<uint32_t>({1, 10, 64}),
            .in_memory = dice_.OneIn(6),
            .index_node_bytes = indexed_ && !dice_.OneIn(6) ? 256U : 0U};
  }

  std::string AnyName() { return dice_.Pick({"a", "b", "c", "d", "e", "f", "g"}); }

  Family AnyFamily() {
    Family family{.name = AnyName()};
    if (dice_.OneIn(5)) {
      family.order = VersionOrder::kOldestFirst;
    } else if (dice_.OneIn(indexed_ ? 8 : 2)) {
      family.kind =
          dice_.Pick({FamilyKind::kCounter, FamilyKind::kCounter, FamilyKind::kCounter,
                      FamilyKind::kSum, FamilyKind::kSum, FamilyKind::kMin, FamilyKind::kMax});
    }
    family.retention = AnyRetention(family, 2);
    if (vocabulary_ && family.kind == FamilyKind::kPlain) vocabulary_->ChooseIndexes(family);
    return family;
  }

  Retention AnyRetention(const Family& family, int depth) {
    const size_t kind = dice_.Below(depth > 0 ? 8 : 4);
    if (kind < 2 && family.kind != FamilyKind::kCounter) {
      return Retention::MaxVersions(dice_.Pick({1, 1, 2, 3}));
    }
    if (kind < 4 && schema_.unit != TimeUnit::kRaw) {
      return Retention::MaxAge(std::chrono::microseconds(AnyMicros()));
    }
    if (kind < 6) return {};
    std::vector<Retention> rules(dice_.Pick({1, 2, 2, 2, 3}));
    for (Retention& rule : rules) rule = AnyRetention(family, dice_.OneIn(4) ? depth - 1 : 0);
    const bool any = family.order == VersionOrder::kOldestFirst || dice_.OneIn(2);
    return any ? Retention::Union(rules) : Retention::Intersection(rules);
  }

  // Now and then, one that may not exist.
  std::string FamilyName() { return dice_.OneIn(300) ? AnyName() : KnownFamily().name; }
  const Family& KnownFamily() { return dice_.From(schema_.families); }
  std::string AnyRow() { return dice_.OneIn(300) ? "" : dice_.From(rows_); }

  std::string AnyValue(const Family& family, bool small) {
    if (vocabulary_ && (family.spatial_index || !dice_.OneIn(4)))
      return vocabulary_->AnyValue(family);
    if (dice_.OneIn(3)) return dice_.From(common_values_);
    if (dice_.OneIn(3)) return BigEndian(AnyNumber());
    std::string value = std::to_string(++values_made_);
    if (small || dice_.OneIn(2)) return value;
    const size_t bytes = dice_.Below(big_value_bytes_);
    if (dice_.OneIn(2)) return value + std::string(bytes, 'b');
    while (value.size() < bytes) value += BigEndian(static_cast<int64_t>(dice_.Bits()));
    return value;
  }

  int64_t AnyNumber() {
    return dice_.OneIn(20) ? dice_.Pick({kMinTimestamp, kMaxTimestamp}) : dice_.Between(-20, 100);
  }

  std::optional<TimeUnit> AnyUnit() {
    if (!converts_units_ || dice_.OneIn(2)) return std::nullopt;
    return dice_.Pick(
        {TimeUnit::kNanoseconds, TimeUnit::kMicroseconds, TimeUnit::kMilliseconds, TimeUnit::kRaw});
  }

  Timestamp AnyTimestamp(std::optional<TimeUnit> unit) {
    if (extreme_timestamps_ && dice_.OneIn(8)) {
      return dice_.Pick<Timestamp>(
          {kMinTimestamp, kMinTimestamp + 1, -1, 0, kMaxTimestamp - 1, kMaxTimestamp});
    }
    int64_t nanos = (now_ / grain_ + dice_.Between(-6, 2)) * grain_;
    if (dice_.OneIn(2) && !recent_nanos_.empty()) nanos = dice_.From(recent_nanos_);
    Remember(nanos);
    const bool converts = unit && unit != TimeUnit::kRaw && schema_.unit != TimeUnit::kRaw;
    const Timestamp timestamp = (nanos - nanos % tick_) / (converts ? TickNanos(*unit) : tick_);
    return timestamp + (dice_.OneIn(10) ? dice_.Pick({-1, 1}) : 0);
  }

  void Remember(int64_t nanos) {
    if (recent_nanos_.size() == 8) recent_nanos_.erase(recent_nanos_.begin());
    recent_nanos_.push_back(nanos);
  }

  TimeRange AnyTimeRange(std::optional<TimeUnit> unit) {
    TimeRange range{AnyTimestamp(unit), AnyTimestamp(unit)};
    if (dice_.OneIn(4)) return TimeRange::At(range.min);
    if (dice_.OneIn(3)) return TimeRange::Through(range.max);
    if (dice_.OneIn(2)) return TimeRange::From(range.min);
    if (range.min > range.max && !dice_.OneIn(20)) std::swap(range.min, range.max);
    return range;
  }

  // Seldom one that the family refuses.
  Op::Kind KindFor(const Family& family) {
    const auto kind = static_cast<Op::Kind>(dice_.Weighted(op_weights_));
    if (kind >= Op::kDeleteColumn || dice_.OneIn(100)) return kind;
    if (family.kind == FamilyKind::kCounter) {
      return kind == Op::kIncrement || (kind == Op::kPut && dice_.OneIn(3)) ? kind : Op::kAdd;
    }
    if (family.kind != FamilyKind::kPlain) return Op::kAdd;
    const bool refused = kind == Op::kAdd ||
                         (kind == Op::kPutExpiring && schema_.unit == TimeUnit::kRaw) ||
                         (kind >= Op::kIncrement &&
                          (family.order == VersionOrder::kOldestFirst || family.spatial_index));
    return refused ? Op::kPut : kind;
  }

  Op AnyOp(std::optional<TimeUnit> unit, const Setting& setting, bool only_writes) {
    const bool may_use_clock = !setting.many_rows || tick_ > 1;
    const Family& family = KnownFamily();
    Op op{KindFor(family), family.name, dice_.From(qualifiers_)};
    if ((only_writes && op.kind > Op::kAdd) || (op.ReadsColumn() && !may_use_clock)) {
      op.kind = family.kind == FamilyKind::kPlain ? Op::kPut : Op::kAdd;
    }
    if (op.ReadsColumn() && dice_.OneIn(2)) {
      op.new_version = {dice_.OneIn(3) ? AnyTimeRange(unit) : TimeRange()};
      if (dice_.OneIn(4)) op.new_version->ttl = std::chrono::microseconds(AnyMicros());
      if (dice_.OneIn(4)) op.timestamp = op.new_version->timestamp = AnyTimestamp(unit);
    }
    if (op.kind == Op::kDeleteColumn && dice_.OneIn(3)) {
      op.takes_first = true;
    } else if (op.IsDelete()) {
      if (!dice_.OneIn(3)) op.versions = AnyTimeRange(unit);
      op.versions.ends_now = may_use_clock && dice_.OneIn(6);
    } else {
      const bool plain = family.kind == FamilyKind::kPlain;
      op.value = plain ? AnyValue(family, setting.small_values || op.ReadsColumn())
                       : BigEndian(AnyNumber());
      op.number = op.kind == Op::kPutExpiring ? AnyMicros() : AnyNumber();
      if (!op.ReadsColumn() && (!may_use_clock || !dice_.OneIn(3))) {
        op.timestamp = AnyTimestamp(unit);
      }
    }
    if (!only_writes && dice_.OneIn(300)) op.family = AnyName();
    return op;
  }

  Change AnyChange(std::string row, const Setting& setting) {
    Change change{std::move(row), {}, AnyUnit()};
    if (dice_.OneIn(200)) return change;
    const bool is_load = dice_.OneIn(qualifiers_.size() > 2 ? 3 : 10);
    const size_t most = is_load ? 2 * qualifiers_.size() : dice_.Pick<size_t>({1, 1, 2, 5});
    change.ops.resize(1 + dice_.Below(std::min(most, setting.max_ops)));
    for (Op& op : change.ops) op = AnyOp(change.unit, setting, is_load);
    if (is_load && dice_.OneIn(2)) MakeOrderly(change.ops);
    return change;
  }

  // A row as most programs write it, which the engine handles without looking inside.
  void MakeOrderly(std::vector<Op>& ops) const {
    std::map<std::pair<const Family*, std::string>, Op> by_column;
    for (Op& op : ops) {
      op.timestamp = ops.front().timestamp;
      by_column[{schema_.FindFamily(op.family), op.qualifier}] = op;
    }
    ops.clear();
    for (auto& [column, op] : by_column) ops.push_back(std::move(op));
  }

  Write AnyWrite() {
    if (tick_ == 1) now_ += 2;
    if (dice_.OneIn(3)) Remember(now_);
    Write write{.durability = dice_.Pick(
                    {Durability::kSync, Durability::kOs, Durability::kOs, Durability::kAsync})};
    const Setting one_row{.max_ops = 100};
    switch (dice_.Weighted(call_weights_)) {
      case 0:
        write.call = Apply{AnyChange(AnyRow(), one_row), dice_.OneIn(12)};
        break;
      case 1: {
        std::vector<Change> changes(dice_.Below(4 + rows_.size() / 4));
        for (Change& change : changes) change = AnyChange(AnyRow(), {8, false, true});
        write.call = ApplyBatch{std::move(changes)};
        break;
      }
      case 2: {
        const std::string row = AnyRow();
        write.call = CheckAndMutate{{SpecForRows(), dice_.OneIn(2)},
                                    dice_.OneIn(8) ? Change{row} : AnyChange(row, one_row),
                                    dice_.OneIn(2) ? Change{row} : AnyChange(row, one_row)};
        break;
      }
      case 3:
        write.call = DeleteRows{dice_.RangeOver(rows_)};
        break;
      default:
        write.call = ApplyToRows{dice_.RangeOver(rows_), AnyChange("", {3, true, true})};
    }
    return write;
  }

  std::string AnyPattern() {
    return dice_.OneIn(200) ? "(" : std::string(dice_.From(KnownPatterns()).text);
  }

  CellPosition AnyPosition() {
    return {dice_.OneIn(6) ? "" : dice_.From(rows_), dice_.OneIn(4) ? "" : FamilyName(),
            dice_.Near(qualifiers_), dice_.OneIn(4)};
  }

  Filter AnyFilter(int depth) {
    using Kind = Filter::Kind;
    const bool branches = depth > 0 && dice_.OneIn(2);
    Filter filter{static_cast<Kind>(branches ? dice_.Between(0, 2) : dice_.Between(3, 9))};
    if (branches) {
      filter.children.resize(filter.kind == Kind::kNot ? 1 : dice_.Pick({0, 1, 2, 2, 2, 2, 3}));
      for (Filter& child : filter.children) child = AnyFilter(depth - 1);
    } else if (filter.kind == Kind::kFamilyIs) {
      filter.text = FamilyName();
    } else if (filter.kind == Kind::kQualifierIn || filter.kind == Kind::kValueIn) {
      filter.range = dice_.RangeOver(filter.kind == Kind::kValueIn ? common_values_ : qualifiers_);
    } else if (filter.kind == Kind::kCellsBetween) {
      filter.bounds = {AnyPosition(), AnyPosition()};
      if (filter.bounds[0].row > filter.bounds[1].row) std::ranges::reverse(filter.bounds);
    } else {
      filter.text = AnyPattern();
    }
    return filter;
  }

  ScanSpec AnySpec() {
    // Each field that is set hides more, so most reads set few.
    const size_t rarity = dice_.Pick<size_t>({3, 6, 20});
    ScanSpec spec{.reversed = dice_.OneIn(2),
                  .max_versions = dice_.Pick<uint32_t>({kAllVersions, kAllVersions, 1, 1, 2}),
                  .unit = AnyUnit()};
    // A read fails if it comes upon a timestamp that its unit cannot hold, which is up to its plan.
    if (extreme_timestamps_ && spec.unit && TickNanos(*spec.unit) < tick_) spec.unit.reset();
    if (dice_.OneIn(3)) spec.time = AnyTimeRange(spec.unit);
    while (dice_.OneIn(2 * rarity)) spec.row_conditions.push_back(AnyFilter(2));
    while (dice_.OneIn(3)) {
      spec.columns.push_back(
          {FamilyName(), dice_.OneIn(3) ? KeyRange() : dice_.RangeOver(qualifiers_)});
      if (dice_.OneIn(3)) spec.columns.back().qualifiers = KeyRange::Only(dice_.From(qualifiers_));
    }
    if (dice_.OneIn(rarity)) spec.filter = AnyFilter(3);
    if (dice_.OneIn(4)) spec.family_order = FamilyOrder::kByName;
    for (uint64_t* number : {&spec.cells_per_family, &spec.row_offset, &spec.cell_offset,
                             &spec.row_limit, &spec.cell_limit}) {
      if (dice_.OneIn(rarity + 2)) *number = dice_.Pick({1, 1, 2, 3, 7, 40});
    }
    spec.keys_only = dice_.OneIn(2 * rarity);
    spec.partial_rows = dice_.OneIn(3);
    spec.fill_cache = !dice_.OneIn(4);
    return spec;
  }

  ScanSpec SpecForRows() {
    ScanSpec spec = AnySpec();
    if (!dice_.OneIn(4)) spec.row_offset = 0;
    if (dice_.OneIn(300)) spec.ranges.emplace_back();
    return spec;
  }

  ScanSpec SpecForScan() {
    ScanSpec spec = AnySpec();
    spec.ranges.resize(dice_.Pick({0, 0, 1, 1, 2, 5}));
    for (KeyRange& range : spec.ranges) range = dice_.RangeOver(rows_);
    if (!vocabulary_) return spec;
    spec.index_use = dice_.Pick({IndexUse::kIfQuicker, IndexUse::kAlways});
    if (dice_.OneIn(2)) AskOfIndexes(*vocabulary_, spec);
    return spec;
  }

  Filter AnyIndexedCondition(IndexVocabulary& vocabulary) {
    if (dice_.OneIn(6)) {
      return Filter::Any({AnyIndexedCondition(vocabulary), AnyIndexedCondition(vocabulary)});
    }
    const Family& family = KnownFamily();
    Filter test = vocabulary.AnyTest(family, 2);
    if (dice_.OneIn(10)) test = Filter::All({AnyFilter(1), std::move(test)});
    return dice_.OneIn(8) ? test : Filter::InFamily(family.name, std::move(test));
  }

  void AskOfIndexes(IndexVocabulary& vocabulary, ScanSpec& spec) {
    if (dice_.OneIn(4)) {
      const Family& family = KnownFamily();
      spec.columns = {{family.name, dice_.OneIn(2) ? KeyRange() : dice_.RangeOver(qualifiers_)}};
      spec.filter = vocabulary.AnyTest(family, 2);
    } else if (dice_.OneIn(5)) {
      spec.filter = AnyIndexedCondition(vocabulary);
    } else {
      spec.row_conditions.push_back(AnyIndexedCondition(vocabulary));
    }
    if (dice_.OneIn(8)) AskOfIndexes(vocabulary, spec);
  }

  Query AnyQuery(IndexVocabulary& vocabulary) {
    ScanSpec spec = AnySpec();
    // Together, the fields of any spec leave little to find.
    if (dice_.OneIn(2)) spec = {.reversed = spec.reversed, .max_versions = spec.max_versions};
    spec.ranges.resize(dice_.Pick({0, 0, 0, 1, 2, 5}));
    for (KeyRange& range : spec.ranges) range = dice_.RangeOver(rows_);
    spec.index_use = dice_.Pick({IndexUse::kIfQuicker, IndexUse::kAlways});
    const Family& family = KnownFamily();
    if (dice_.OneIn(family.spatial_index ? 3 : 30)) {
      spec.reversed = false;
      spec.nearest = vocabulary.AnyNearest(family);
    }
    const bool is_on_globe = family.spatial_index && family.dimensions == 2 && dice_.OneIn(5);
    if (is_on_globe) vocabulary.AskOnGlobe(family, spec);
    if ((!spec.nearest && !is_on_globe) || dice_.OneIn(3)) AskOfIndexes(vocabulary, spec);
    return {std::move(spec), is_on_globe};
  }

  Alter AnyAlter() {
    Alter alter{static_cast<Alter::Kind>(dice_.Weighted(alter_weights_)), KnownFamily(), AnyGroup(),
                AnyName()};
    if (alter.kind == Alter::kAddFamily) alter.family = AnyFamily();
    if (alter.kind == Alter::kSetRetention) alter.family.retention = AnyRetention(alter.family, 2);
    if (vocabulary_ && alter.kind == Alter::kSetIndexes) vocabulary_->ChooseIndexes(alter.family);
    alter.Edit(schema_);
    return alter;
  }

  Maintain AnyUpkeep() {
    return {static_cast<Maintain::Kind>(dice_.Weighted(upkeep_weights_)), dice_.Near(rows_),
            dice_.Bits()};
  }

  Import AnyImport() {
    Import import{.rows_per_file = dice_.Pick<size_t>({1, 3, 20, 1000})};
    import.changes.resize(dice_.Below(3 + rows_.size() / 2));
    const bool replaces = dice_.OneIn(3);
    for (Change& change : import.changes) {
      change.row = dice_.From(rows_);
      change.ops.resize(1 + dice_.Below(std::min<size_t>(2 * qualifiers_.size(), 30)));
      for (Op& op : change.ops) {
        op = AnyOp(std::nullopt, {}, true);
        if (!op.timestamp) op.timestamp = AnyTimestamp(std::nullopt);
      }
      if (dice_.OneIn(2)) MakeOrderly(change.ops);
      if (replaces && !dice_.OneIn(4)) change.ops.insert(change.ops.begin(), {Op::kDeleteRow});
    }
    while (dice_.OneIn(3)) import.upkeep.push_back(AnyUpkeep());
    import.has_trees = indexed_ && !dice_.OneIn(3);
    if (dice_.OneIn(12)) import.reopen = Reopen{dice_.OneIn(2), AnyOptions()};
    return import;
  }

  Transact AnyTransaction() {
    Transact transact{.is_primary_apart = dice_.OneIn(2), .commits = !dice_.OneIn(6)};
    transact.changes.resize(1 + dice_.Below(3 + rows_.size() / 8));
    for (Change& change : transact.changes) {
      change = AnyChange(dice_.From(rows_), {8, false, true});
    }
    while (dice_.OneIn(3)) transact.upkeep.push_back(AnyUpkeep());
    if (vocabulary_ && dice_.OneIn(12)) {
      Alter& alter = transact.alter.emplace(Alter{Alter::kSetIndexes, KnownFamily()});
      vocabulary_->ChooseIndexes(alter.family);
      alter.Edit(schema_);
    }
    if (dice_.OneIn(12)) transact.reopen = Reopen{dice_.OneIn(2), AnyOptions()};
    if (dice_.OneIn(8)) transact.scan = Scan{SpecForScan()};
    return transact;
  }

  Action AnyAction() {
    switch (dice_.Weighted(action_weights_)) {
      case 0:
        return AnyWrite();
      case 1:
        return Get{AnyRow(), SpecForRows(), dice_.OneIn(8)};
      case 2: {
        std::vector<std::string> rows(dice_.Below(8));
        for (std::string& row : rows) row = dice_.Near(rows_);
        return MultiGet{std::move(rows), SpecForRows()};
      }
      case 3:
        return Scan{SpecForScan()};
      case 4:
        return Count{SpecForScan()};
      case 5: {
        ScanSpec spec = SpecForScan();
        spec.row_offset = spec.cell_offset = spec.row_limit = spec.cell_limit = 0;
        return HoldScan{std::move(spec)};
      }
      case 6:
        return ResumeScans{1 + dice_.Below(1 + rows_.size() / 3)};
      case 7:
        return AnyUpkeep();
      case 8:
        return Reopen{dice_.OneIn(2), AnyOptions()};
      case 9:
        return AnyAlter();
      case 10:
        return AnyImport();
      case 11:
        return AnyTransaction();
      default:
        return vocabulary_ ? AnyQuery(*vocabulary_) : Query();
    }
  }

  Dice dice_;
  const bool threaded_;
  const bool indexed_;
  TableSchema schema_;
  int64_t now_ = 0;
  std::vector<int64_t> recent_nanos_;
  uint64_t values_made_ = 0;

  int64_t tick_ = 1;
  int64_t grain_ = 1;
  size_t steps_per_jump_ = 1;
  bool extreme_timestamps_ = false;
  bool converts_units_ = false;
  std::vector<std::string> rows_;
  std::vector<std::string> qualifiers_;
  const std::vector<std::string> common_values_{"", "a", "ab", "\0"s, "\xff", "\xc3\xa9", "3"};
  size_t big_value_bytes_ = 1;
  std::optional<IndexVocabulary> vocabulary_;
  // In the order of Action, Write::call, and the three kinds.
  std::vector<size_t> action_weights_;
  std::vector<size_t> call_weights_;
  std::vector<size_t> op_weights_;
  std::vector<size_t> upkeep_weights_;
  std::vector<size_t> alter_weights_;
};

}  // namespace

History GenerateHistory(uint64_t seed, Flavour flavour) { return Generator(seed, flavour).Run(); }

}  // namespace stele::property
