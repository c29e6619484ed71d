// Creating, changing and deleting tables and their families.
#include <limits>

#include "base/errors.h"
#include "hbase/admin_codec.h"
#include "hbase/admin_desk.h"

namespace stele::hbase {
namespace {

using namespace pb::admin;

Outcome CreateTable(AdminDesk& desk, const CreateTableRequest& request, Nonce nonce) {
  TableName name;
  STELE_RETURN_IF_THROWN(Decode(request.table_schema().table_name(), name));
  return desk.tables.Create(name, Decode(request.table_schema()),
                            {request.split_keys().begin(), request.split_keys().end()}, nonce);
}

Outcome DeleteTable(AdminDesk& desk, const DeleteTableRequest& request, Nonce /*nonce*/) {
  TableName name;
  STELE_RETURN_IF_THROWN(Decode(request.table_name(), name));
  return desk.tables.Delete(name);
}

Outcome EnableTable(AdminDesk& desk, const DeleteTableRequest& request, Nonce nonce) {
  TableName name;
  STELE_RETURN_IF_THROWN(Decode(request.table_name(), name));
  return desk.tables.Enable(name, nonce);
}

Outcome DisableTable(AdminDesk& desk, const DeleteTableRequest& request, Nonce nonce) {
  TableName name;
  STELE_RETURN_IF_THROWN(Decode(request.table_name(), name));
  return desk.tables.Disable(name, nonce);
}

Outcome TruncateTable(AdminDesk& desk, const TruncateTableRequest& request, Nonce nonce) {
  TableName name;
  STELE_RETURN_IF_THROWN(Decode(request.tablename(), name));
  return desk.tables.Truncate(name, request.preservesplits(), nonce);
}

Outcome Modify(AdminDesk& desk, const pb::TableName& table, Nonce nonce,
               const std::function<Outcome(TableDescriptor&)>& edit) {
  TableName name;
  STELE_RETURN_IF_THROWN(Decode(table, name));
  return desk.tables.Modify(name, edit, nonce);
}

Outcome ModifyTable(AdminDesk& desk, const ModifyTableRequest& request, Nonce nonce) {
  return Modify(desk, request.table_name(), nonce, [&request](TableDescriptor& table) {
    table = Decode(request.table_schema());
    return Outcome();
  });
}

Outcome RefuseFamily(std::string_view name, std::string_view why) {
  return {Exception::kInvalidFamilyOperation, fmt::format("family {} {}", Quoted(name), why)};
}

Outcome AddColumn(AdminDesk& desk, const AddColumnRequest& request, Nonce nonce) {
  const FamilyDescriptor family = Decode(request.column_families());
  return Modify(desk, request.table_name(), nonce, [&family](TableDescriptor& table) {
    if (table.FindFamily(family.name) != nullptr)
      return RefuseFamily(family.name, "already exists");
    table.families.push_back(family);
    return Outcome();
  });
}

Outcome ModifyColumn(AdminDesk& desk, const AddColumnRequest& request, Nonce nonce) {
  const FamilyDescriptor family = Decode(request.column_families());
  return Modify(desk, request.table_name(), nonce, [&family](TableDescriptor& table) {
    FamilyDescriptor* old = table.FindFamily(family.name);
    if (old == nullptr) return RefuseFamily(family.name, "does not exist");
    *old = family;
    return Outcome();
  });
}

Outcome DeleteColumn(AdminDesk& desk, const DeleteColumnRequest& request, Nonce nonce) {
  const std::string& name = request.column_name();
  return Modify(desk, request.table_name(), nonce, [&name](TableDescriptor& table) {
    const auto is_named = [&name](const FamilyDescriptor& family) { return family.name == name; };
    if (std::erase_if(table.families, is_named) == 0) return RefuseFamily(name, "does not exist");
    if (table.families.empty()) return RefuseFamily(name, "is the table's only one");
    return Outcome();
  });
}

Outcome GetTableState(AdminDesk& desk, const GetTableStateRequest& request,
                      GetTableStateResponse& response) {
  TableName name;
  STELE_RETURN_IF_THROWN(Decode(request.table_name(), name));
  std::shared_ptr<const TableCard> card;
  if (name.Text() != kMetaTable) STELE_RETURN_IF_THROWN(desk.tables.Find(name, card));
  const bool is_disabled = card != nullptr && IsDisabled(card->schema);
  response.mutable_table_state()->set_state(is_disabled ? TableState::DISABLED
                                                        : TableState::ENABLED);
  return {};
}

// A change is in force everywhere by the time that its procedure finishes.
Outcome GetSchemaAlterStatus(AdminDesk& desk, const GetTableStateRequest& request,
                             GetSchemaAlterStatusResponse& response) {
  TableName name;
  STELE_RETURN_IF_THROWN(Decode(request.table_name(), name));
  response.set_yet_to_update_regions(0);
  const auto card = desk.atlas.Card(name.Path(), true);
  if (!card.ok()) return {};
  const auto places =
      desk.atlas.Tablets((*card)->id, "", false, std::numeric_limits<size_t>::max());
  if (places.ok()) response.set_total_regions(static_cast<uint32_t>(places->size()));
  return {};
}

}  // namespace

void AddTableMethods(AdminMethodList& methods) {
  methods.AddProcedure("CreateTable", CreateTable);
  methods.AddProcedure("DeleteTable", DeleteTable);
  methods.AddProcedure("EnableTable", EnableTable);
  methods.AddProcedure("DisableTable", DisableTable);
  methods.AddProcedure("truncateTable", TruncateTable);
  methods.AddProcedure("ModifyTable", ModifyTable);
  methods.AddProcedure("AddColumn", AddColumn);
  methods.AddProcedure("ModifyColumn", ModifyColumn);
  methods.AddProcedure("DeleteColumn", DeleteColumn);
  methods.Add(kMasterService, "GetTableState", GetTableState);
  methods.Add(kMasterService, "GetSchemaAlterStatus", GetSchemaAlterStatus);
}

}  // namespace stele::hbase
