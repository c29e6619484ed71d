#include "bigtablefilter/rig.h"

#include "base/errors.h"

namespace stele::bigtablefilter {

std::string Print(const Cells& cells) {
  std::string text;
  const auto show = [](std::string_view bytes) {
    const std::string quoted = Quoted(bytes);
    return quoted.substr(1, quoted.size() - 2);
  };
  for (size_t i = 0; i < cells.size(); ++i) {
    const Found& cell = cells[i];
    if (i == 0 || cells[i - 1].row != cell.row) text += (i == 0 ? "" : "\n") + show(cell.row);
    text += fmt::format(" {}:{}@{}{}={}", cell.family, show(cell.qualifier), cell.micros,
                        cell.label.empty() ? "" : "[" + cell.label + "]", show(cell.value));
  }
  return text;
}

Plan TestTable::PlanOf(const F& filter, uint64_t seed) const {
  Plan plan = MakePlan(filter.Encode(), micros_per_tick(), seed).value();
  if (unit == TimeUnit::kNanoseconds) plan.spec.unit = TimeUnit::kMicroseconds;
  return plan;
}

void TestTable::Append(const Plan& plan, const Row& row, Cells& cells) const {
  for (const Cell& cell : row) {
    std::vector<Copies> copies = {{.value = cell.value}};
    if (plan.wraps_values) Unwrap(cell.value, copies).OrThrow();
    for (const Copies& some : copies) {
      cells.insert(
          cells.end(), some.count,
          {std::string(row.key()), std::string(cell.family), std::string(cell.qualifier),
           cell.timestamp * micros_per_tick(), std::string(some.label), std::string(some.value)});
    }
  }
}

Cells TestTable::Scan(const Plan& plan) const {
  Cells cells;
  for (const Result<Row>& row : table.Scan(plan.spec)) Append(plan, *row, cells);
  return cells;
}

TestTable Rig::NewTable(TimeUnit unit, const std::vector<std::string>& splits) {
  const TableSchema schema = {.families = {{.name = "g"},
                                           {.name = "f"},
                                           {.name = "o", .order = VersionOrder::kOldestFirst},
                                           {.name = "n", .kind = FamilyKind::kCounter}},
                              .unit = unit,
                              .fixed_tablets = true};
  return {database_.CreateTable(fmt::format("t{}", ++tables_), schema, splits).value(), unit};
}

}  // namespace stele::bigtablefilter
