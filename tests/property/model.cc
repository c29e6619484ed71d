// The model's retention and writes.
#include "property/model.h"

#include <algorithm>
#include <utility>

namespace stele::property {
namespace {

int64_t NumberIn(std::string_view bytes) {
  uint64_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<uint8_t>(byte);
  return static_cast<int64_t>(number);
}

int64_t Fold(FamilyKind kind, int64_t a, int64_t b) {
  if (kind == FamilyKind::kMin) return std::min(a, b);
  if (kind == FamilyKind::kMax) return std::max(a, b);
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}

bool Covers(const Op& op, std::string_view family, std::string_view qualifier) {
  if (op.kind == Op::kDeleteRow) return true;
  return op.family == family && (op.kind == Op::kDeleteFamily || op.qualifier == qualifier);
}

}  // namespace

std::string BigEndian(int64_t number) {
  std::string bytes;
  for (int shift = 56; shift >= 0; shift -= 8) bytes += static_cast<char>(number >> shift);
  return bytes;
}

int64_t TickNanos(TimeUnit unit) {
  if (unit == TimeUnit::kMilliseconds) return 1'000'000;
  return unit == TimeUnit::kMicroseconds ? 1000 : 1;
}

const Family* Model::FamilyNamed(std::string_view name) const {
  for (const Family& family : schema_.families) {
    if (family.name == name) return &family;
  }
  return nullptr;
}

const Family& Model::FamilyOf(const ColumnName& column) const {
  return *std::ranges::find(schema_.families, column.first, &Family::id);
}

int64_t Model::CallerTick(std::optional<TimeUnit> unit) const {
  const bool converts = unit && unit != TimeUnit::kRaw && schema_.unit != TimeUnit::kRaw;
  return TickNanos(converts ? *unit : schema_.unit);
}

Model::Wide Model::Floor(Wide number, Wide divisor) {
  return (number - (number % divisor + divisor) % divisor) / divisor;
}

std::optional<TimeRange> Model::InTableUnit(TimeRange range, std::optional<TimeUnit> unit) const {
  if (range.min > range.max) return std::nullopt;
  const Wide theirs = CallerTick(unit);
  const Wide ours = TickNanos(schema_.unit);
  Wide min = kMinTimestamp;
  Wide max = kMaxTimestamp;
  if (range.min != kMinTimestamp) min = std::max(min, -Floor(-(range.min * theirs), ours));
  if (range.max != kMaxTimestamp) max = std::min(max, Floor(range.max * theirs + theirs - 1, ours));
  if (min > max) return std::nullopt;
  return TimeRange{static_cast<Timestamp>(min), static_cast<Timestamp>(max)};
}

bool Model::Discards(const Retention& rule, size_t rank, Timestamp timestamp) const {
  const auto discards = [&](const Retention& part) { return Discards(part, rank, timestamp); };
  switch (rule.kind) {
    case Retention::Kind::kKeepAll:
      return false;
    case Retention::Kind::kMaxVersions:
      return rank >= static_cast<size_t>(rule.limit);
    case Retention::Kind::kMaxAge:
      return Nanos(timestamp) < now_nanos_ - Wide{rule.limit} * 1000;
    case Retention::Kind::kUnion:
      return std::ranges::any_of(rule.rules, discards);
    case Retention::Kind::kIntersection:
      return std::ranges::all_of(rule.rules, discards);
  }
  return false;
}

std::vector<Timestamp> Model::Ranked(const Family& family, const Column& column) const {
  std::vector<Timestamp> all;
  all.reserve(column.size());
  for (const auto& [timestamp, version] : column) all.push_back(timestamp);
  if (family.order == VersionOrder::kNewestFirst) std::ranges::reverse(all);
  std::vector<Timestamp> ranked;
  for (const Timestamp timestamp : all) {
    if (!Discards(family.retention, ranked.size(), timestamp)) ranked.push_back(timestamp);
  }
  return ranked;
}

std::vector<Timestamp> Model::Visible(const Family& family, const Column& column) const {
  std::vector<Timestamp> visible = Ranked(family, column);
  std::erase_if(visible, [&](Timestamp timestamp) {
    return column.at(timestamp).expiry_nanos.value_or(now_nanos_) < now_nanos_;
  });
  return visible;
}

void Model::KeepOnly(const std::vector<Timestamp>& kept, Column& column) {
  if (kept.size() == column.size()) return;
  Column rest;
  for (const Timestamp timestamp : kept) rest.insert(column.extract(timestamp));
  column = std::move(rest);
}

void Model::Retain(Cells& cells) const {
  for (auto& [name, column] : cells) {
    const Family& family = FamilyOf(name);
    if (family.order == VersionOrder::kNewestFirst) {
      KeepOnly(Ranked(family, column), column);
    } else {
      // Those that are only pushed out stay hidden, and move up as earlier ones age.
      std::erase_if(column,
                    [&](const auto& at) { return Discards(family.retention, 0, at.first); });
    }
  }
  std::erase_if(cells, [](const auto& named) { return named.second.empty(); });
}

void Model::SetSchema(const TableSchema& schema) {
  for (auto& [row, cells] : rows_) {
    for (auto& [name, column] : cells) {
      const auto next = std::ranges::find(schema.families, name.first, &Family::id);
      if (next == schema.families.end()) {
        column.clear();
      } else if (next->retention != FamilyOf(name).retention) {
        KeepOnly(Visible(FamilyOf(name), column), column);
      }
    }
    std::erase_if(cells, [](const auto& named) { return named.second.empty(); });
  }
  schema_ = schema;
}

Code Model::CheckKind(const Op& op) const {
  if (op.kind == Op::kDeleteRow) return Code::kOk;
  const Family* family = FamilyNamed(op.family);
  if (family == nullptr) return Code::kNotFound;
  const bool plain = family->kind == FamilyKind::kPlain;
  const bool counter = family->kind == FamilyKind::kCounter;
  const bool newest_first = family->order == VersionOrder::kNewestFirst;
  bool fits = true;
  if (op.kind == Op::kPut) fits = plain || (counter && op.value.size() == 8);
  if (op.kind == Op::kPutExpiring) fits = plain && schema_.unit != TimeUnit::kRaw && op.number > 0;
  if (op.kind == Op::kAdd) fits = !plain;
  if (op.kind == Op::kIncrement) fits = counter || (plain && newest_first);
  if (op.kind == Op::kAppend) fits = plain && newest_first;
  if (op.new_version && op.new_version->ttl) {
    fits = fits && plain && schema_.unit != TimeUnit::kRaw && op.new_version->ttl->count() > 0;
  }
  if (family->spatial_index && !op.IsDelete()) {
    fits = fits && !op.ReadsColumn() && IsShape(op.value, family->dimensions);
  }
  return fits ? Code::kOk : Code::kInvalidArgument;
}

Code Model::Translate(const Change& change, std::vector<Op>& ops) const {
  const auto add_delete = [&](Op op) {
    std::optional<TimeRange> time = InTableUnit(op.versions.time, change.unit);
    if (time && op.versions.ends_now) time->max = AutomaticTimestamp();
    if (!time || time->min > time->max) return;
    op.versions = *time;
    ops.push_back(std::move(op));
  };
  const int64_t tick = TickNanos(schema_.unit);
  for (Op op : change.ops) {
    if (const Code code = CheckKind(op); code != Code::kOk) return code;
    if (op.IsDelete()) {
      if (op.versions.ends_now) op.versions.time.max = kMaxTimestamp;
      if (op.versions.time.min > op.versions.time.max) return Code::kInvalidArgument;
      add_delete(op);
      continue;
    }
    if (op.new_version) {
      op.new_version->read =
          InTableUnit(op.new_version->read, change.unit).value_or(TimeRange{1, 0});
    }
    if (op.timestamp) {
      const Wide nanos = Wide{*op.timestamp} * CallerTick(change.unit);
      if (nanos % tick != 0 || nanos / tick < kMinTimestamp || nanos / tick > kMaxTimestamp) {
        return Code::kInvalidArgument;
      }
      if (CallerTick(change.unit) > tick && !op.ReadsColumn() &&
          FamilyNamed(op.family)->kind == FamilyKind::kPlain) {
        add_delete({.kind = Op::kDeleteColumn,
                    .family = op.family,
                    .qualifier = op.qualifier,
                    .versions = TimeRange::At(*op.timestamp)});
      }
      op.timestamp = static_cast<Timestamp>(nanos / tick);
    }
    ops.push_back(std::move(op));
  }
  return Code::kOk;
}

void Model::FindFirstVersions(const Change& change, std::vector<Op>& ops) {
  const Wide coarser_by = std::max<int64_t>(CallerTick(change.unit) / TickNanos(schema_.unit), 1);
  Cells cells = rows_[change.row];
  std::map<ColumnName, size_t> taken;
  for (Op& op : std::exchange(ops, {})) {
    if (op.takes_first) {
      const Family& family = *FamilyNamed(op.family);
      const ColumnName name{family.id, op.qualifier};
      std::vector<Timestamp> seen = Visible(family, cells[name]);
      for (Timestamp& one : seen) one = static_cast<Timestamp>(Floor(one, coarser_by));
      seen.erase(std::unique(seen.begin(), seen.end()), seen.end());
      const size_t rank = taken[name]++;
      if (rank >= seen.size()) continue;
      if (family.kind != FamilyKind::kCounter) {
        const TimeRange time = TimeRange::At(seen[rank]);
        op.versions = coarser_by == 1 ? time : InTableUnit(time, change.unit).value_or(time);
      }
    }
    ops.push_back(std::move(op));
  }
}

// A copy of a row, to which a mutation's translated operations are applied in turn.
class Model::Draft {
 public:
  Draft(const Model& model, Cells cells, const std::vector<Op>& ops)
      : model_(model), cells_(std::move(cells)) {
    model_.Retain(cells_);
    for (const Op& op : ops) {
      if (op.IsDelete() && !op.versions.time.IsAll()) PurgeHidden(op);
    }
  }

  Code Apply(const Op& op) {
    Code code = Code::kOk;
    if (op.IsDelete()) {
      code = Delete(op);
    } else if (op.ReadsColumn()) {
      code = Modify(op);
    } else {
      Store(op);
    }
    done_.push_back(&op);
    return code;
  }

  Cells Finish() {
    model_.Retain(cells_);
    return std::move(cells_);
  }

  std::vector<CellCopy> Produced() const {
    std::vector<CellCopy> cells;
    cells.reserve(produced_.size());
    for (const auto& [name, cell] : produced_) cells.push_back(cell);
    return cells;
  }

 private:
  void PurgeHidden(const Op& op) {
    for (auto& [name, column] : cells_) {
      const Family& family = model_.FamilyOf(name);
      if (Covers(op, family.name, name.second)) KeepOnly(model_.Ranked(family, column), column);
    }
  }

  void Store(const Op& op) {
    const Family& family = *model_.FamilyNamed(op.family);
    Column& column = cells_[{family.id, op.qualifier}];
    Timestamp timestamp = op.timestamp.value_or(model_.AutomaticTimestamp());
    Version version{op.value};
    if (op.kind == Op::kPutExpiring) {
      version.expiry_nanos = model_.Nanos(timestamp) + Wide{op.number} * 1000;
    }
    const bool counter = family.kind == FamilyKind::kCounter;
    if (op.kind == Op::kAdd) {
      int64_t number = op.number;
      if (const auto old = counter ? column.begin() : column.find(timestamp); old != column.end()) {
        number = Fold(family.kind, number, NumberIn(old->second.value));
        timestamp = std::max(timestamp, old->first);
      }
      version.value = BigEndian(number);
    }
    if (counter) column.clear();
    column[timestamp] = version;
  }

  Code Modify(const Op& op) {
    for (const Op* earlier : done_) {
      if (!earlier->ReadsColumn() && Covers(*earlier, op.family, op.qualifier)) {
        return Code::kInvalidArgument;
      }
    }
    const Family& family = *model_.FamilyNamed(op.family);
    const ColumnName name{family.id, op.qualifier};
    Column& column = cells_[name];
    Timestamp timestamp = model_.AutomaticTimestamp();
    Version version{op.kind == Op::kIncrement ? BigEndian(0) : ""};
    std::vector<Timestamp> visible = model_.Visible(family, column);
    std::erase_if(visible, [&op](Timestamp one) {
      return op.new_version && !op.new_version->read.Contains(one);
    });
    if (produced_.contains(name)) {
      timestamp = produced_[name].timestamp;
      version = column[timestamp];
    } else if (!visible.empty()) {
      const Timestamp read = visible.front();
      const bool is_spared = read == timestamp && model_.Discards(family.retention, 1, read);
      const bool is_new = op.new_version && family.kind == FamilyKind::kPlain && !is_spared;
      timestamp = std::max(timestamp, is_new && read < kMaxTimestamp ? read + 1 : read);
      version = column[read];
      if (is_new && version.expiry_nanos) {
        *version.expiry_nanos += model_.Nanos(timestamp) - model_.Nanos(read);
      }
    } else {
      timestamp = op.timestamp.value_or(timestamp);
    }
    if (op.new_version && op.new_version->ttl) {
      version.expiry_nanos = model_.Nanos(timestamp) + Wide{op.new_version->ttl->count()} * 1000;
    }
    if (op.kind == Op::kAppend) {
      version.value += op.value;
    } else if (version.value.size() == 8) {
      version.value = BigEndian(Fold(FamilyKind::kSum, NumberIn(version.value), op.number));
    } else {
      return Code::kFailedPrecondition;
    }
    if (family.kind == FamilyKind::kCounter) column.clear();
    column[timestamp] = version;
    produced_[name] = {family.name, op.qualifier, timestamp, version.value};
    return Code::kOk;
  }

  Code Delete(const Op& op) {
    const TimeRange time = op.versions.time;
    for (const Family& family : model_.schema_.families) {
      const bool cuts_counters = family.kind == FamilyKind::kCounter && !time.IsAll();
      for (const Op* earlier : done_) {
        if (cuts_counters && !earlier->IsDelete() && earlier->family == family.name &&
            Covers(op, family.name, earlier->qualifier)) {
          return Code::kInvalidArgument;
        }
      }
      for (auto& [name, column] : cells_) {
        if (name.first != family.id || !Covers(op, family.name, name.second)) continue;
        if (cuts_counters && !column.empty()) {
          const Timestamp latest = column.begin()->first;
          const bool takes_all = time.min == kMinTimestamp && time.max >= latest;
          if (time.min <= latest && !takes_all) return Code::kFailedPrecondition;
        }
        column.erase(column.lower_bound(time.min), column.upper_bound(time.max));
      }
    }
    return Code::kOk;
  }

  const Model& model_;
  Cells cells_;
  std::vector<const Op*> done_;
  std::map<ColumnName, CellCopy> produced_;
};

Answer Model::Do(const Apply& call) {
  const Change& change = call.change;
  if (change.row.empty() || change.ops.empty()) return {Code::kInvalidArgument};
  std::vector<Op> ops;
  if (const Code code = Translate(change, ops); code != Code::kOk) return {code};
  FindFirstVersions(change, ops);
  Draft draft(*this, rows_[change.row], ops);
  for (const Op& op : ops) {
    if (const Code code = draft.Apply(op); code != Code::kOk) return {code};
  }
  rows_[change.row] = draft.Finish();
  if (draft.Produced().empty()) return {};
  return {.rows = {{change.row, draft.Produced()}}};
}

Answer Model::Do(const ApplyBatch& call) {
  Answer answer;
  for (const Change& change : call.changes) {
    answer.numbers.push_back(static_cast<int64_t>(Do(Apply{change}).code));
  }
  return answer;
}

Answer Model::Do(const CheckAndMutate& call) {
  const ScanSpec& spec = call.condition.read;
  if (!spec.ranges.empty()) return {Code::kInvalidArgument};
  if (const Code code = CheckSpec(spec); code != Code::kOk) return {code};
  if (call.then.row.empty() || (call.then.ops.empty() && call.otherwise.ops.empty())) {
    return {Code::kInvalidArgument};
  }
  for (const Change* branch : {&call.otherwise, &call.then}) {
    std::vector<Op> ops;
    if (const Code code = Translate(*branch, ops); code != Code::kOk) return {code};
  }
  const bool held = Do(Get{call.then.row, spec}).rows.empty() != call.condition.expect_cells;
  const Change& branch = held ? call.then : call.otherwise;
  const Code code = branch.ops.empty() ? Code::kOk : Do(Apply{branch}).code;
  return code == Code::kOk ? Answer{.numbers = {held}} : Answer{code};
}

Answer Model::Do(const DeleteRows& call) {
  std::erase_if(rows_, [&call](const auto& row) { return call.rows.Contains(row.first); });
  return {};
}

// A row that refuses the operations does not stop the others in its batch.
Answer Model::Do(const ApplyToRows& call) {
  Answer answer;
  for (const RowCopy& row : Do(Scan{{.ranges = {call.rows}}}).rows) {
    const Code code = Do(Apply{{row.key, call.each.ops, call.each.unit}}).code;
    if (answer.code == Code::kOk) answer.code = code;
  }
  return answer;
}

}  // namespace stele::property
