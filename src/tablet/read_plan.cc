#include "tablet/read_plan.h"

#include <algorithm>

#include "base/errors.h"
#include "bigtablefilter/dialect.h"
#include "cellfile/bloom.h"
#include "hbasefilter/dialect.h"
#include "stele/limits.h"

namespace stele {
namespace {

// With more probes than this, one is likely to pass by chance.
constexpr size_t kMaxColumnProbes = 32;

Result<std::unique_ptr<Sieve>> NewSieve(const SieveProgram& program, bool reversed) {
  if (program.dialect == SieveProgram::Dialect::kHBase) {
    return hbasefilter::NewSieve(program.bytes, reversed);
  }
  if (program.dialect == SieveProgram::Dialect::kBigtable) {
    return bigtablefilter::NewSieve(program.bytes, reversed);
  }
  return Fail(Code::kUnimplemented, "there is no such dialect of filters");
}

}  // namespace

bool ReadPlan::IsSlowToCompile(const ScanSpec& spec) {
  return spec.sieve.dialect == SieveProgram::Dialect::kBigtable &&
         bigtablefilter::IsSlow(spec.sieve.bytes);
}

Status ReadPlan::Compile(const ScanSpec& spec, const TableLayout& layout) {
  spec_ = &spec;
  time_ = spec.time;
  if (spec.unit) {
    if (*spec.unit > TimeUnit::kRaw) return Invalid("there is no such unit of time");
    scale_ = TimeScale(layout.schema().unit, spec.unit);
    if (time_.min <= time_.max) time_ = scale_.ToTable(time_);
  }
  if (spec.row_conditions.size() > kMaxRowConditions) {
    return Invalid("{} row conditions are over the limit of {}", spec.row_conditions.size(),
                   kMaxRowConditions);
  }
  FilterBudget budget;
  STELE_RETURN_IF_ERROR(
      cells_.Compile(spec.columns, spec.filter, spec.family_order, layout, budget));
  for (const Filter& condition : spec.row_conditions) {
    STELE_RETURN_IF_ERROR(
        conditions_.emplace_back().Compile({}, condition, FamilyOrder::kById, layout, budget));
  }
  if (!cells_.is_whole_row()) ChooseGroups(layout);
  takes_plain_rows_ = cells_.IsEverything() && conditions_.empty() && scale_.IsIdentity() &&
                      spec.cells_per_family == 0 && spec.cell_offset == 0 && spec.cell_limit == 0 &&
                      !spec.keys_only;
  overlays_plain_rows_ =
      !sorts_plain_rows() && std::ranges::all_of(layout.families(), [&spec](const auto& family) {
        return family.kind == FamilyKind::kPlain &&
               (spec.max_versions == 1 || family.rule.keeps_one_version());
      });
  return spec.sieve ? CompileSieve() : Status();
}

Status ReadPlan::CompileSieve() {
  if (spec_->cells_per_family != 0 || spec_->row_offset != 0 || spec_->cell_offset != 0) {
    return Invalid("a read with a sieve takes no offset, and no limit on a family's cells");
  }
  STELE_ASSIGN_OR_RETURN(sieve_, NewSieve(spec_->sieve, spec_->reversed));
  if (sieve_->traits().judges_cells || sieve_->traits().revises_rows) takes_plain_rows_ = false;
  return {};
}

Status ReadPlan::RenewSieve(bool may_block) {
  if (!may_block && sieve_->traits().is_slow) return WouldBlock();
  if (sieve_->traits().forgets_rows) return {};
  return std::exchange(sieve_is_used_, true) ? CompileSieve() : Status();
}

void ReadPlan::ChooseGroups(const TableLayout& layout) {
  // The hidden group and one other: there is nothing to choose.
  if (layout.groups().size() <= 2 || std::ranges::any_of(conditions_, &Selection::is_whole_row)) {
    return;
  }
  std::vector<GroupId>& groups = groups_.emplace();
  const auto add = [&](const Selection& selection) {
    for (const ColumnSpan& span : selection.spans()) {
      groups.push_back(layout.FindFamily(span.from.family)->group);
    }
  };
  add(cells_);
  std::ranges::for_each(conditions_, add);
  std::ranges::sort(groups);
}

bool ReadPlan::NeedsOfSome(const TabletFile& file, const TabletVersion& version) const {
  if (groups_ && !std::ranges::binary_search(*groups_, file.ref.group)) return false;
  const TimeRange held = file.cells->properties().time;
  const bool earlier = held.max < time_.min;
  if ((!earlier && held.min <= time_.max) || !version.past_rules.empty()) return true;
  // A counter folds all timestamps into one. A version that comes first in its column's order
  // counts toward the rank of those in the range, and so does a delete of it.
  return std::ranges::any_of(version.layout->families(), [&](const FamilyLayout& family) {
    return family.group == file.ref.group &&
           (family.kind == FamilyKind::kCounter ||
            (family.rule.limits_versions() && earlier == family.oldest_first));
  });
}

void ReadPlan::HashColumns(uint64_t row_hash, std::vector<uint64_t>& hashes) const {
  hashes.clear();
  if (cells_.is_whole_row() || !conditions_.empty() || cells_.spans().size() > kMaxColumnProbes) {
    return;
  }
  for (const ColumnSpan& span : cells_.spans()) {
    hashes.push_back(span.IsOneColumn() ? bloom::ColumnHash(row_hash, span.from)
                                        : bloom::FamilyHash(row_hash, span.from.family));
  }
}

}  // namespace stele
