#include "tablet/row_selector.h"

#include "base/errors.h"
#include "stele/limits.h"

namespace stele {

inline void RowSelector::Begin(std::string_view row, const RowParts& parts, ReadPlan& plan,
                               const Judgement& judgement) {
  row_ = row;
  parts_ = &parts;
  plan_ = &plan;
  judgement_ = &judgement;
  if (!failure_.ok()) failure_ = {};
  has_cell_ = false;
}

Result<std::optional<double>> RowSelector::Measure(std::string_view row, const RowParts& parts,
                                                   ReadPlan& plan, const Judgement& judgement) {
  Begin(row, parts, plan, judgement);
  std::optional<double> least;
  if (!Enter(plan.measuring()->shapes)) return least;
  while (NextSelected()) {
    const auto distance = plan.measuring()->ruler->DistanceTo(resolver_.entry().value);
    if (distance && (!least || *distance < *least)) least = distance;
  }
  STELE_RETURN_IF_ERROR(status());
  return least;
}

Result<bool> RowSelector::Start(std::string_view row, const RowParts& parts, ReadPlan& plan,
                                const Judgement& judgement, Quota& quota) {
  Begin(row, parts, plan, judgement);
  quota_ = &quota;
  for (Selection& condition : plan.conditions()) {
    if (!Enter(condition)) return false;
    if (NextSelected()) continue;
    STELE_RETURN_IF_ERROR(status());
    return false;
  }
  if (!Enter(plan.cells())) return false;
  family_ = 0;
  sieve_ = plan.sieve();
  bool found = sieve_ != nullptr ? FirstSifted() : NextWithinFamilyLimit();
  if (quota.rows_to_skip == 0) {
    for (; found && quota.cells_to_skip > 0; --quota.cells_to_skip) found = NextWithinFamilyLimit();
  }
  STELE_RETURN_IF_ERROR(status());
  return has_cell_ = found && quota.TakeRow();
}

bool RowSelector::Enter(Selection& selection) {
  selection_ = &selection;
  spans_ = selection.spans();
  window_ = selection.filter().StartRow(row_);
  if (spans_.empty() || window_.IsEmpty()) return false;
  resolver_.Start(*parts_, *judgement_);
  resolver_.Seek(std::max(window_.from, spans_.front().from));
  return true;
}

// Moves to the span that holds `column`. If none does, sends the resolver on to the next span and
// returns false. Spans that go back, as they do for families in order of name, restart the row.
bool RowSelector::EnterSpan(const ColumnKey& column) {
  const bool past_window = !(column < window_.to);
  const auto is_passed = [&](const ColumnSpan& span) { return past_window || !(column < span.to); };
  while (is_passed(spans_.front())) {
    const FamilyId passed = spans_.front().from.family;
    // By search: a read may name thousands of columns, of which a row has few.
    spans_ = {std::ranges::partition_point(spans_.subspan(1),
                                           [&](const ColumnSpan& span) {
                                             return span.from.family == passed && is_passed(span);
                                           }),
              spans_.end()};
    if (spans_.empty()) return false;
    if (spans_.front().from.family < passed) {
      resolver_.Start(*parts_, *judgement_);
      resolver_.Seek(std::max(window_.from, spans_.front().from));
      return false;
    }
  }
  if (!(column < spans_.front().from)) return true;
  resolver_.Seek(spans_.front().from);
  return false;
}

bool RowSelector::NextSelected() {
  while (!spans_.empty() && failure_.ok()) {
    if (!resolver_.Next()) {
      if (!resolver_.status().ok()) return false;
      EnterSpan(ColumnSpan().to);
      continue;
    }
    ++dropped_;
    const Entry& entry = resolver_.entry();
    if (resolver_.starts_column()) {
      if (!EnterSpan(entry.column)) continue;
      versions_ = 0;
    }
    if (PassesVersions(entry) && selection_->filter().Passes(entry, resolver_.family())) {
      return true;
    }
  }
  return false;
}

bool RowSelector::PassesVersions(const Entry& entry) {
  const Verdict verdict = resolver_.verdict();
  const TimeRange time = plan_->time();
  const uint32_t limit = plan_->spec().max_versions;
  const bool has_enough = versions_ == limit && limit != kAllVersions;
  if (has_enough || verdict != Verdict::kVisible || !time.Contains(entry.timestamp)) {
    const bool past_range = entry.oldest_first
                                ? entry.timestamp > time.max
                                : entry.timestamp < time.min || verdict == Verdict::kAged;
    if (has_enough || past_range || verdict == Verdict::kPushedOut) {
      const bool is_last = spans_.size() == 1 && spans_.front().IsOneColumn();
      is_last ? resolver_.SkipRow() : resolver_.SkipColumn();
    }
    return false;
  }
  Timestamp timestamp = entry.timestamp;
  if (!plan_->scale().IsIdentity()) [[unlikely]] {
    const Result<Timestamp> converted = plan_->scale().FromTable(timestamp);
    failure_ = converted.status();
    if (!converted.ok() || (versions_ > 0 && *converted == timestamp_)) return false;
    timestamp = *converted;
  }
  timestamp_ = timestamp;
  ++versions_;
  return true;
}

bool RowSelector::NextWithinFamilyLimit() {
  const uint64_t limit = plan_->spec().cells_per_family;
  if (limit == 0) return NextSelected();
  if (family_ != 0 && family_cells_ == limit) resolver_.Seek({family_ + 1, {}});
  if (!NextSelected()) return false;
  const FamilyId family = resolver_.family().id;
  family_cells_ = std::exchange(family_, family) == family ? family_cells_ + 1 : 1;
  return true;
}

bool RowSelector::NextWithinQuota() {
  return has_cell_ =
             --quota_->cells > 0 && (sieve_ != nullptr ? NextSifted() : NextWithinFamilyLimit());
}

Status RowSelector::Take(Buffer& out, size_t max_bytes) {
  const bool keys_only = plan_->spec().keys_only;
  piece_.Start(out);
  do {
    --dropped_;
    const Entry& found = sieve_ != nullptr ? sifted_ : resolver_.entry();
    piece_.Add({.column = found.column,
                .timestamp = timestamp_,
                .value = keys_only ? std::string_view() : found.value});
  } while (NextWithinQuota() && piece_.bytes() <= max_bytes);
  piece_.Finish(false);
  return status();
}

Status RowSelector::TakeAll(Buffer& out) {
  const size_t start = out.size();
  STELE_RETURN_IF_ERROR(Take(out, kMaxRowBytes));
  if (out.size() - start <= kMaxRowBytes) return {};
  return Invalid("row {} is over the limit of {} bytes; scan it in parts, or ask for fewer cells",
                 Quoted(row_), kMaxRowBytes);
}

Result<uint64_t> RowSelector::Count() {
  uint64_t cells = 1;
  while (NextWithinQuota()) ++cells;
  dropped_ -= cells;
  STELE_RETURN_IF_ERROR(status());
  return cells;
}

}  // namespace stele
