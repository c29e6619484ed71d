// BigtableTableAdmin and Operations. Every call reads the catalog itself and nothing is kept
// between calls, so any node gives the same answer, also after a restart.
#include "base/errors.h"
#include "base/text.h"
#include "bigtable/admin_alter.h"
#include "bigtable/admin_backups.h"
#include "bigtable/admin_call.h"
#include "bigtable/admin_edits.h"
#include "bigtable/row_key.h"
#include "bigtable/services.h"
#include "bigtableapi/names.h"
#include "bigtableapi/tables.h"
#include "model/schema_version.h"

namespace stele::bigtable {
namespace {

using View = pb::Table::View;

// Some clients read only the first page, and Go takes no message over 4 MiB.
constexpr size_t kPageBytes = size_t{2} << 20;
constexpr std::string_view kOperations = "operations/";
// Each try that fails is someone else's drop of a namespace.
constexpr int kMaxCreations = 100;

// A table as the catalog has it now.
struct Found {
  TableName name;
  TableId id = 0;
  TableSchema schema;
};

Result<View> ViewOf(View asked, View otherwise) {
  if (!pb::Table::View_IsValid(asked)) {
    return Invalid("view {} is unknown", static_cast<int>(asked));
  }
  return asked == pb::Table::VIEW_UNSPECIFIED ? otherwise : asked;
}

bool ShowsSchema(View view) { return view == pb::Table::SCHEMA_VIEW || view == pb::Table::FULL; }

void Show(const Found& found, View view, pb::Table& table) {
  table.set_name(found.name.Text());
  if (ShowsSchema(view)) Describe(found.schema, table);
  if (view == pb::Table::NAME_ONLY || view == pb::Table::SCHEMA_VIEW) return;
  // Stele does not encrypt, so there is nothing more to say in the encryption view.
  pb::Table::ClusterStatesEntry& cluster = *table.add_cluster_states();
  cluster.set_key(std::string(kClusterId));
  pb::Table::ClusterState& state = *cluster.mutable_value();
  if (view != pb::Table::ENCRYPTION_VIEW) {
    state.set_replication_state(pb::Table::ClusterState::READY);
  }
}

// All but the last part of an operation's name, which is the ordinal of the schema that it made.
std::string OperationPrefix(const Found& found) {
  return fmt::format("{}{}/{}-", kOperations, found.name.Text(), found.id);
}

void ShowUpdate(const Found& found, uint32_t ordinal, pb::Operation& operation) {
  operation.set_name(OperationPrefix(found) + std::to_string(ordinal));
  operation.set_done(true);
  pb::UpdateTableMetadata metadata;
  metadata.set_name(found.name.Text());
  Pack("UpdateTableMetadata", metadata, *operation.mutable_metadata());
  pb::Table table;
  Show(found, pb::Table::SCHEMA_VIEW, table);
  Pack("Table", table, *operation.mutable_response());
}

Status CheckKey(std::string_view field, std::string_view key) {
  if (key.empty()) return Invalid("{}: Row keys must be non-empty", field);
  if (key.size() <= kMaxKeyBytes) return {};
  return Invalid("{}: a key of {} bytes is over the limit of {}", field, key.size(), kMaxKeyBytes);
}

// Serves one call.
class Admin {
 public:
  Admin(const Backing& backing, const grpcserver::Call& call)
      : backing_(backing), admin_(backing.admin), call_(call) {}

  Status CreateTable(const pb::CreateTableRequest& request, pb::Table& reply) {
    STELE_ASSIGN_OR_RETURN(InstanceName parent, InstanceName::Parse(request.parent()));
    STELE_RETURN_IF_ERROR(CheckTableId(request.table_id()));
    Found table{.name = {std::move(parent), request.table_id()}};
    STELE_ASSIGN_OR_RETURN(table.schema, NewSchema(request.table()));
    std::vector<std::string> splits;
    for (const auto& split : request.initial_splits()) {
      STELE_RETURN_IF_ERROR(CheckKey("initial_splits", split.key()));
      splits.push_back(split.key());
    }
    SetInitialSplits(splits, table.schema);
    STELE_RETURN_IF_ERROR(Create(table, splits));
    Show(table, pb::Table::SCHEMA_VIEW, reply);
    return {};
  }

  Status GetTable(const pb::GetTableRequest& request, pb::Table& reply) {
    STELE_ASSIGN_OR_RETURN(const View view, ViewOf(request.view(), pb::Table::SCHEMA_VIEW));
    STELE_ASSIGN_OR_RETURN(const Found table, Find(request.name()));
    Show(table, view, reply);
    return {};
  }

  // A page token is the full name of the last table on the page before.
  Status ListTables(const pb::ListTablesRequest& request, pb::ListTablesResponse& reply) {
    STELE_ASSIGN_OR_RETURN(const InstanceName parent, InstanceName::Parse(request.parent()));
    STELE_ASSIGN_OR_RETURN(const View view, ViewOf(request.view(), pb::Table::NAME_ONLY));
    if (request.page_size() < 0) return Invalid("page_size cannot be negative");
    std::string after;
    if (!request.page_token().empty()) {
      const Result<TableName> last = TableName::Parse(request.page_token());
      if (!last.ok() || last->parent.Text() != request.parent()) {
        return Invalid("the page_token is not from a listing of {}", request.parent());
      }
      after = last->id;
    }
    const Result<std::vector<ListingEntry>> entries = admin_.List(parent.Path());
    if (!entries.ok()) return Unless(Code::kNotFound, entries.status());

    size_t bytes = 0;
    for (const ListingEntry& entry : *entries) {
      // No request could name a table whose name is not UTF-8.
      if (entry.is_namespace || entry.name <= after || !IsUtf8(entry.name)) continue;
      const int count = reply.tables_size();
      if (bytes >= kPageBytes || (count > 0 && count == request.page_size())) {
        reply.set_next_page_token(reply.tables(count - 1).name());
        break;
      }
      const TableName name{parent, entry.name};
      const Result<Found> table = ShowsSchema(view) ? Find(name) : Found{.name = name};
      STELE_RETURN_IF_ERROR(Unless(Code::kNotFound, table.status()));
      if (!table.ok()) continue;  // Dropped meanwhile.
      Show(*table, view, *reply.add_tables());
      bytes += reply.tables(count).ByteSizeLong();
    }
    return {};
  }

  Status DeleteTable(const pb::DeleteTableRequest& request, pb::Empty& /*reply*/) {
    STELE_ASSIGN_OR_RETURN(const TableName name, TableName::Parse(request.name()));
    return OfTable(name, admin_.DropTable(name.Path()));
  }

  Status UpdateTable(const pb::UpdateTableRequest& request, pb::Operation& reply) {
    STELE_ASSIGN_OR_RETURN(const Found table, Alter(request.table().name(), request));
    ShowUpdate(table, OrdinalOf(table.schema.version), reply);
    return {};
  }

  Status ModifyColumnFamilies(const pb::ModifyColumnFamiliesRequest& request, pb::Table& reply) {
    STELE_ASSIGN_OR_RETURN(const Found table, Alter(request.name(), request));
    Show(table, pb::Table::SCHEMA_VIEW, reply);
    return {};
  }

  Status DropRowRange(const pb::DropRowRangeRequest& request, pb::Empty& /*reply*/) {
    if (request.has_row_key_prefix()) {
      STELE_RETURN_IF_ERROR(CheckKey("row_key_prefix", request.row_key_prefix()));
    } else if (!request.has_delete_all_data_from_table()) {
      return Invalid("DropRowRange needs a row_key_prefix or delete_all_data_from_table");
    }
    STELE_ASSIGN_OR_RETURN(const Found table, Find(request.name()));
    if (!request.has_row_key_prefix() && !request.delete_all_data_from_table()) return {};
    const KeyRange rows = KeyRange::Prefix(request.row_key_prefix());
    const Result<WriteReply> written =
        backing_.routed.Write(call_.context, {.table = table.id, .delete_rows = &rows});
    if (!written.ok()) return OfTable(table.name, written.status());
    for (const RowOutcome& outcome : written->outcomes) STELE_RETURN_IF_ERROR(outcome.status);
    return {};
  }

  Status GenerateConsistencyToken(const pb::GenerateConsistencyTokenRequest& request,
                                  pb::GenerateConsistencyTokenResponse& reply) {
    STELE_ASSIGN_OR_RETURN(*reply.mutable_consistency_token(), TokenOf(request.name()));
    return {};
  }

  // A row has one server, so every write that has been answered can be read.
  Status CheckConsistency(const pb::CheckConsistencyRequest& request,
                          pb::CheckConsistencyResponse& reply) {
    STELE_ASSIGN_OR_RETURN(const std::string token, TokenOf(request.name()));
    if (request.consistency_token() != token) {
      return Invalid("the consistency_token was not generated for {}", request.name());
    }
    reply.set_consistent(true);
    return {};
  }

  // The response is the table as it is now.
  Status GetOperation(const pb::GetOperationRequest& request, pb::Operation& reply) {
    const std::string_view text = request.name();
    if (IsBackupOperation(text)) return GetBackupOperation(backing_, text, reply);
    Status unknown = Fail(Code::kNotFound, "operation {} not found", Quoted(text));
    if (!text.starts_with(kOperations)) return unknown;
    const std::string_view rest = text.substr(kOperations.size());
    const Result<TableName> name = TableName::Parse(rest.substr(0, rest.rfind('/')));
    if (!name.ok()) return unknown;
    STELE_ASSIGN_OR_RETURN(const Found table, Find(*name));
    const uint32_t ordinal = ParseExactly<uint32_t>(text.substr(text.rfind('-') + 1)).value_or(0);
    // The first schema came with the table.
    if (ordinal < 2 || ordinal > OrdinalOf(table.schema.version)) return unknown;
    ShowUpdate(table, ordinal, reply);
    return reply.name() == text ? Status() : unknown;
  }

 private:
  static Status Unless(Code harmless, const Status& status) {
    return status.code() == harmless ? Status() : status;
  }

  Result<Found> Find(const TableName& name) {
    const Result<TableId> id = admin_.FindTable(name.Path());
    Result<TableSchema> schema = id.ok() ? admin_.GetSchema(*id) : id.status();
    if (!schema.ok()) return OfTable(name, schema.status());
    return Found{name, *id, std::move(*schema)};
  }

  Result<Found> Find(std::string_view text) {
    STELE_ASSIGN_OR_RETURN(const TableName name, TableName::Parse(text));
    return Find(name);
  }

  Result<std::string> TokenOf(std::string_view name) {
    STELE_ASSIGN_OR_RETURN(const Found table, Find(name));
    STELE_ASSIGN_OR_RETURN(const std::string cluster, backing_.atlas.ClusterId());
    return fmt::format("{}-{}", cluster, table.id);
  }

  // The master looks for the namespace only once it has accepted all else, so a request that is
  // refused makes none.
  Status Create(const Found& table, const std::vector<std::string>& splits) {
    const std::string path = table.name.Path();
    Status status = admin_.CreateTable(path, table.schema, splits).status();
    for (int tries = 0; status.code() == Code::kNotFound && tries < kMaxCreations; ++tries) {
      STELE_RETURN_IF_ERROR(CreateNamespaces(admin_, table.name));
      status = admin_.CreateTable(path, table.schema, splits).status();
    }
    return OfNewTable(admin_, table.name, status);
  }

  template <typename Request>
  Result<Found> Alter(std::string_view name, const Request& request) {
    Found table;
    const auto load = [&]() -> Result<TableSchema> {
      if (call_.is_cancelled()) return Fail(Code::kCancelled, "the client has given up");
      STELE_ASSIGN_OR_RETURN(table, Find(name));
      return table.schema;
    };
    const auto edit = [&request](TableSchema& schema) { return Edit(request, schema); };
    const auto store = [&](const TableSchema& schema) {
      return OfTable(table.name, admin_.AlterTable(table.name.Path(), schema));
    };
    STELE_ASSIGN_OR_RETURN(table.schema, AlterOnce({load, edit, store}));
    return table;
  }

  const Backing& backing_;
  AdminService& admin_;
  const grpcserver::Call& call_;
};

}  // namespace

void AddAdmin(const Backing& backing, grpcserver::Methods& methods) {
#define STELE_TABLE_ADMIN(name) \
  MethodOf("/google.bigtable.admin.v2.BigtableTableAdmin/" #name, backing, &Admin::name)
  methods.insert(
      methods.end(),
      {STELE_TABLE_ADMIN(CreateTable), STELE_TABLE_ADMIN(GetTable), STELE_TABLE_ADMIN(ListTables),
       STELE_TABLE_ADMIN(DeleteTable), STELE_TABLE_ADMIN(UpdateTable),
       STELE_TABLE_ADMIN(ModifyColumnFamilies), STELE_TABLE_ADMIN(DropRowRange),
       STELE_TABLE_ADMIN(GenerateConsistencyToken), STELE_TABLE_ADMIN(CheckConsistency),
       MethodOf("/google.longrunning.Operations/GetOperation", backing, &Admin::GetOperation)});
#undef STELE_TABLE_ADMIN
  AddBackups(backing, methods);
}

}  // namespace stele::bigtable
