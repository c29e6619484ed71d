// REBUILD INDICES, which is also the end of an ALTER TABLE that adds an index.
#include <string>

#include "base/errors.h"
#include "base/text.h"
#include "geometry/bounds.h"
#include "hql/statements.h"
#include "hqltext/literals.h"

namespace stele::hql {
namespace {

constexpr uint64_t kMaxRowsNamed = 20;

// Names the first rows that have such a value, each with what is wrong with its first.
Status WarnOfNonShapes(const Context& context, const Target& target, const Family& family) {
  ScanSpec spec{.max_versions = kAllVersions,
                .columns = {Columns::Of(family.name)},
                .filter = Filter::NotAShape(family.dimensions)};
  STELE_ASSIGN_OR_RETURN(const Table::Counts all, target.table.Count(spec));
  if (all.rows == 0) return {};
  spec.cells_per_family = 1;
  spec.row_limit = kMaxRowsNamed;
  for (const Result<Row>& row : target.table.Scan(spec)) {
    STELE_RETURN_IF_ERROR(row.status());
    const Cell cell = *row->begin();
    geometry::Bounds bounds;
    const Status reason = geometry::MeasureAs(family.dimensions, cell.value, bounds);
    const std::string column =
        fmt::format("{}{}{}", cell.family, cell.qualifier.empty() ? "" : ":", cell.qualifier);
    context.host.Warn(fmt::format("row {}, column {}, holds {}: {}", Quoted(row->key()),
                                  Quoted(column), Quoted(cell.value), reason.message()));
  }
  context.host.Warn(
      fmt::format("the spatial index of {0} leaves out {1} in {2}; for a list, run "
                  "SELECT {3} FROM {4} WHERE NOT_A_SHAPE({3})",
                  Quoted(family.name), Counted(all.cells, "value"), Counted(all.rows, "row"),
                  NameLiteral(family.name), StringLiteral(target.path)));
  return {};
}

}  // namespace

Status FinishIndexes(const Context& context, const Target& target, bool spatial) {
  STELE_RETURN_IF_ERROR(target.table.BuildIndexes());
  for (const Family& family : target.schema.families) {
    if (spatial && family.spatial_index)
      STELE_RETURN_IF_ERROR(WarnOfNonShapes(context, target, family));
  }
  return {};
}

Status RunBuildIndexes(const Context& context, const BuildIndexes& build) {
  STELE_ASSIGN_OR_RETURN(const Target target, context.Open(build.table));
  return context.source.At(build.table.offset, FinishIndexes(context, target, build.spatial));
}

}  // namespace stele::hql
