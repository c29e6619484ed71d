#include "master/schema_change.h"

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "model/protection.h"
#include "model/schema_rules.h"
#include "model/schema_version.h"

namespace stele {
namespace {

// A part is a Family or an AccessGroup. Null if there is none.
template <typename Part>
const Part* FindById(const std::vector<Part>& parts, uint32_t id) {
  const auto found = std::ranges::find(parts, id, &Part::id);
  return found == parts.end() ? nullptr : &*found;
}

// Numbers the new parts, checks the ids of the others, and puts them all in order.
template <typename Part>
Status AssignIds(std::string_view what, const std::vector<Part>& old_parts,
                 std::vector<Part>& parts, uint32_t& next_id) {
  std::set<uint32_t> seen;
  for (Part& part : parts) {
    if (part.id == 0) {
      part.id = next_id++;
    } else if (FindById(old_parts, part.id) == nullptr || !seen.insert(part.id).second) {
      return Invalid("{} {} has id {}, which is unknown or used twice; a new one takes id 0", what,
                     Quoted(part.name), part.id);
    }
  }
  std::ranges::sort(parts, {}, &Part::id);
  return {};
}

void AddDefaultGroupIfNeeded(const TableSchema& old_schema, TableSchema& schema) {
  const bool needed = std::ranges::any_of(
      schema.families, [](const Family& family) { return family.group == kDefaultGroup; });
  if (!needed || schema.FindGroup(kDefaultGroup) != nullptr) return;
  // It never has to be declared, so leaving it out does not drop it from under its families.
  const AccessGroup* old_group = old_schema.FindGroup(kDefaultGroup);
  const bool left_out = old_group != nullptr && FindById(schema.groups, old_group->id) == nullptr;
  schema.groups.push_back(left_out ? *old_group : AccessGroup{.name = std::string(kDefaultGroup)});
}

Status CheckFixedSettings(const TableSchema& old_schema, const TableSchema& schema) {
  if (schema.unit != old_schema.unit) return Invalid("a table's time unit cannot change");
  for (const Family& family : schema.families) {
    const Family* old_family = FindById(old_schema.families, family.id);
    if (old_family == nullptr) continue;
    const auto refuse = [&family](std::string_view setting) {
      return Invalid("family {} cannot change its {}", Quoted(family.name), setting);
    };
    if (family.kind != old_family->kind) return refuse("kind");
    if (family.order != old_family->order) return refuse("version order");
    const AccessGroup* old_group = old_schema.FindGroup(old_family->group);
    if (old_group == nullptr || old_group->id != schema.FindGroup(family.group)->id) {
      return refuse("access group");
    }
  }
  return {};
}

// REQUIRES: `schema` is valid.
Result<TableRecord> Adopt(TableRecord table, TableSchema schema) {
  const TableSchema& old_schema = table.schema;
  AddDefaultGroupIfNeeded(old_schema, schema);
  STELE_RETURN_IF_ERROR(
      AssignIds("access group", old_schema.groups, schema.groups, table.next_group_id));
  STELE_RETURN_IF_ERROR(
      AssignIds("family", old_schema.families, schema.families, table.next_family_id));
  STELE_RETURN_IF_ERROR(CheckFixedSettings(old_schema, schema));
  schema.version = old_schema.version + 1;
  // The ids and the default group count toward the limits too.
  STELE_RETURN_IF_ERROR(ValidateSchema(schema));
  table.schema = std::move(schema);
  return table;
}

}  // namespace

Result<TableRecord> FirstSchema(TableId table, const TableSchema& schema) {
  STELE_RETURN_IF_ERROR(ValidateSchema(schema));
  TableSchema unnumbered = schema;
  for (Family& family : unnumbered.families) family.id = 0;
  for (AccessGroup& group : unnumbered.groups) group.id = 0;
  return Adopt({.id = table, .schema = {.unit = schema.unit, .version = VersionBeforeFirst(table)}},
               std::move(unnumbered));
}

Result<TableRecord> NextSchema(const TableRecord& table, const TableSchema& edited) {
  if (!AreOfOneTable(edited.version, table.schema.version)) {
    return Fail(Code::kConflict,
                "the table has changed: that schema is of another table, or of none");
  }
  if (edited.version != table.schema.version) {
    return Fail(Code::kConflict, "the table has changed: its schema is at version {}, not {}",
                OrdinalOf(table.schema.version), OrdinalOf(edited.version));
  }
  STELE_RETURN_IF_ERROR(ValidateSchema(edited));
  for (const Family& family : table.schema.families) {
    if (FindById(edited.families, family.id) != nullptr) continue;
    STELE_RETURN_IF_ERROR(CheckDroppable(table.schema, "family " + Quoted(family.name)));
  }
  return Adopt(table, edited);
}

Status CheckDroppable(const TableSchema& schema, std::string_view what) {
  if (!IsProtected(schema)) return {};
  return Fail(Code::kFailedPrecondition,
              "{} cannot be dropped while the table has deletion protection; to lift that, set "
              "deletion_protection to false with HQL's ALTER TABLE or Bigtable's UpdateTable",
              what);
}

}  // namespace stele
