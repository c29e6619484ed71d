#include "tablet/read_plan.h"

#include <algorithm>

#include "base/errors.h"
#include "bigtablefilter/dialect.h"
#include "cellfile/bloom.h"
#include "hbasefilter/dialect.h"
#include "stele/limits.h"
#include "tablet/index_probes.h"

namespace stele {
namespace {

// With more probes than this, one is likely to pass by chance.
constexpr size_t kMaxColumnProbes = 32;
// A longer shape takes a while to prepare, and to test each value against.
constexpr size_t kMaxHastyShapeBytes = 1024;

bool HasLongShape(const Filter& filter, size_t depth = 1) {
  if (filter.kind == Filter::Kind::kIntersects || filter.kind == Filter::Kind::kWithin) {
    return filter.text.size() > kMaxHastyShapeBytes;
  }
  return depth < kMaxFilterDepth && std::ranges::any_of(filter.children, [=](const Filter& child) {
           return HasLongShape(child, depth + 1);
         });
}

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
  if (spec.sieve.dialect == SieveProgram::Dialect::kBigtable &&
      bigtablefilter::IsSlow(spec.sieve.bytes)) {
    return true;
  }
  for (const Filter& condition : spec.row_conditions) {
    if (HasLongShape(condition)) return true;
  }
  return (!spec.filter.PassesEverything() && HasLongShape(spec.filter)) ||
         (spec.nearest && spec.nearest->shape.size() > kMaxHastyShapeBytes);
}

Status ReadPlan::Compile(const ScanSpec& spec, const TableLayout& layout) {
  if (spec.nearest) return Invalid("only a scan can ask for the nearest rows");
  return CompileRows(spec, layout);
}

Status ReadPlan::CompileScan(const ScanSpec& spec, const TableLayout& layout) {
  if (spec.index_use > IndexUse::kAlways) return Invalid("there is no such use of indexes");
  if (spec.nearest) STELE_RETURN_IF_ERROR(CompileNearest(spec, *spec.nearest, layout));
  STELE_RETURN_IF_ERROR(CompileRows(spec, layout));
  if (layout.indexes().empty() || spec.index_use == IndexUse::kNever) return {};
  for (const Selection& condition : conditions_) {
    if (auto probes = ProbesFor(condition, layout, true))
      index_choices_.push_back(std::move(*probes));
  }
  if (auto probes = ProbesFor(cells_, layout, false)) index_choices_.push_back(std::move(*probes));
  return {};
}

Status ReadPlan::CompileNearest(const ScanSpec& spec, const Nearest& nearest,
                                const TableLayout& layout) {
  if (nearest.count < 1 || nearest.count > kMaxNearestRows) {
    return Invalid("a scan can ask for from 1 to {} nearest rows, not {}", kMaxNearestRows,
                   nearest.count);
  }
  if (spec.reversed || spec.sieve) {
    return Invalid("a scan for the nearest rows cannot be reversed, or have a sieve");
  }
  if ((spec.row_offset | spec.cell_offset | spec.row_limit | spec.cell_limit) != 0) {
    return Invalid("offsets and limits apply to the nearest rows only once those are merged");
  }
  static const Filter kEverything;
  FilterBudget budget;
  measuring_ = std::make_unique<Measuring>();
  STELE_RETURN_IF_ERROR(measuring_->shapes.Compile({&nearest.columns, 1}, kEverything,
                                                   FamilyOrder::kById, layout, budget));
  STELE_ASSIGN_OR_RETURN(measuring_->ruler,
                         geometry::Ruler::Make(nearest.shape, nearest.in_metres));
  measuring_->index = {(*layout.FamilyNamed(nearest.columns.family))->id, index::Kind::kSpatial,
                       static_cast<uint8_t>(measuring_->ruler->dimensions())};
  return {};
}

std::optional<bool> ReadPlan::SelectsLoneCell(std::string_view row, std::string_view piece,
                                              const TableLayout& layout) {
  // A sieve may skip ahead from a row in which nothing is selected.
  if (sieve_ != nullptr) return std::nullopt;
  PieceReader reader(piece);
  Entry cell;
  if (cells_.spans().size() != 1 || !reader.Next(cell) || !reader.unread_entries().empty())
    return std::nullopt;
  const FamilyLayout* family = layout.FindFamily(cell.column.family);
  if (family == nullptr) return std::nullopt;
  CellFilter& filter = cells_.filter();
  return cells_.spans().front().Contains(cell.column) && !filter.StartRow(row).IsEmpty() &&
         filter.Passes(cell, *family);
}

bool ReadPlan::PlainRowMeetsConditions(std::string_view row, std::string_view piece,
                                       const TableLayout& layout) {
  return std::ranges::all_of(conditions_, [&](Selection& condition) {
    CellFilter& filter = condition.filter();
    if (filter.StartRow(row).IsEmpty()) return false;
    PieceReader reader(piece);
    const FamilyLayout* family = nullptr;
    for (Entry cell; reader.Next(cell);) {
      if (family == nullptr || family->id != cell.column.family) {
        family = layout.FindFamily(cell.column.family);
      }
      if (family != nullptr && filter.Passes(cell, *family)) return true;
    }
    return false;
  });
}

Status ReadPlan::CompileRows(const ScanSpec& spec, const TableLayout& layout) {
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
  tests_plain_rows_ = scale_.IsIdentity() && spec.cells_per_family == 0 && spec.cell_offset == 0 &&
                      spec.cell_limit == 0 && !spec.keys_only;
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
  if (sieve_->traits().judges_cells || sieve_->traits().revises_rows) tests_plain_rows_ = false;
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
  if (measuring_ != nullptr) groups.push_back(layout.FindFamily(measuring_->index.family)->group);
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
