#include "bigtable/table.h"

#include <random>
#include <utility>

#include "base/errors.h"
#include "bigtableapi/names.h"
#include "bigtablefilter/plan.h"

namespace stele::bigtable {
namespace {

uint64_t NewSeed() {
  thread_local std::mt19937_64 seeds(std::random_device{}());
  return seeds();
}

}  // namespace

Result<Table> FindTable(const Backing& backing, std::string_view name, bool may_block,
                        bool afresh) {
  STELE_ASSIGN_OR_RETURN(const TableName parsed, TableName::Parse(name));
  if (afresh) {
    if (!may_block) return WouldBlock();
    STELE_RETURN_IF_ERROR(backing.atlas.CatchUp());
  }
  auto card = backing.atlas.Card(parsed.Path(), may_block);
  if (card.ok()) return Table{std::move(*card)};
  if (card.status().code() != Code::kNotFound) return card.status();
  return Fail(Code::kNotFound, "Table not found: {}", name);
}

Status NoSuchFamily(const Table& table, std::string_view family) {
  return Fail(Code::kNotFound, "Requested column family not found: table {} has no family {}",
              table.card->path, Quoted(family));
}

Result<FilteredRead> PlanRead(const Table& table, std::string_view filter, bool may_block) {
  STELE_ASSIGN_OR_RETURN(
      bigtablefilter::Plan plan,
      bigtablefilter::MakePlan(filter, table.micros_per_tick(), NewSeed(), may_block));
  for (const std::string& family : plan.families) {
    if (table.card->schema.FindFamily(family) == nullptr) return NoSuchFamily(table, family);
  }
  plan.spec.unit = table.unit();
  return FilteredRead{std::move(plan.spec), plan.wraps_values};
}

}  // namespace stele::bigtable
