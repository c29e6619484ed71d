// The names and descriptors of tables.
#include <algorithm>
#include <optional>

#include "base/errors.h"
#include "hbase/admin_codec.h"
#include "hbase/admin_desk.h"
#include "hbase/meta.h"
#include "hbasefilter/java_regex.h"
#include "stele/limits.h"

namespace stele::hbase {
namespace {

using namespace pb::admin;

struct Selection {
  std::vector<TableName> names;  // None means all those of `space`.
  std::string space;             // Empty means any.
  bool includes_system = false;
  std::optional<std::string> regex;
  std::optional<bool> is_enabled;
};

Outcome ListCandidates(AdminDesk& desk, const Selection& selection, std::vector<TableName>& names) {
  if (Attributes unused; !selection.space.empty()) {
    STELE_RETURN_IF_THROWN(desk.namespaces.Find(selection.space, unused));
  }
  STELE_ASSIGN_OR_RETURN(names, desk.tables.List());
  names.insert(std::ranges::lower_bound(names, std::string(kMetaTable), {}, &TableName::Text),
               {"hbase", "meta"});
  std::erase_if(names, [&selection](const TableName& name) {
    return (!selection.space.empty() && name.space != selection.space) ||
           (!selection.includes_system && name.space == "hbase");
  });
  return {};
}

// A table of the default namespace matches with or without "default:".
Status KeepMatches(const std::string& regex, std::vector<TableName>& names) {
  STELE_ASSIGN_OR_RETURN(const auto matches, hbasefilter::MakeNameMatcher(regex));
  std::vector<TableName> kept;
  for (TableName& name : names) {
    Result<bool> is_match = matches(name.Text());
    if (is_match.ok() && !*is_match) is_match = matches(name.space + ":" + name.name);
    STELE_RETURN_IF_ERROR(is_match.status());
    if (*is_match) kept.push_back(std::move(name));
  }
  names = std::move(kept);
  return {};
}

// Tables that do not exist are left out.
Outcome Select(AdminDesk& desk, const Selection& selection,
               const std::function<void(const TableName&, const stele::TableSchema&)>& take) {
  std::vector<TableName> names = selection.names;
  if (names.empty()) STELE_RETURN_IF_THROWN(ListCandidates(desk, selection, names));
  if (selection.regex) STELE_RETURN_IF_ERROR(KeepMatches(*selection.regex, names));
  STELE_RETURN_IF_ERROR(desk.atlas.CatchUp());
  for (const TableName& name : names) {
    if (name.Text() == kMetaTable) {
      take(name, MetaSchema());
      continue;
    }
    const auto card = desk.atlas.Card(name.Path(), true);
    if (card.status().code() == Code::kNotFound) continue;
    if (!card.ok()) return card.status();
    if (selection.is_enabled != IsDisabled((*card)->schema)) take(name, (*card)->schema);
  }
  return {};
}

Outcome Answer(AdminDesk& desk, const Selection& selection, GetTableNamesResponse& response) {
  return Select(desk, selection, [&response](const TableName& name, const auto& /*schema*/) {
    Encode(name, *response.add_table_names());
  });
}

Outcome Answer(AdminDesk& desk, const Selection& selection, GetTableDescriptorsResponse& response) {
  size_t bytes = 0;
  STELE_RETURN_IF_THROWN(Select(desk, selection, [&](const TableName& name, const auto& schema) {
    if (bytes > kMaxRequestBytes) return;
    TableDescriptor descriptor = DescriptorOf(schema);
    if (name.Text() == kMetaTable) descriptor.values["IS_META"] = "true";
    auto& encoded = *response.add_table_schema();
    Encode(name, descriptor, encoded);
    bytes += encoded.ByteSizeLong();
  }));
  if (bytes <= kMaxRequestBytes) return {};
  return Invalid("the descriptors come to over {} bytes, so ask for fewer", kMaxRequestBytes);
}

template <typename Request>
Selection SelectionOf(const Request& request) {
  Selection selection{.space = request.namespace_(),
                      .includes_system = request.include_sys_tables()};
  if (request.has_regex()) selection.regex = request.regex();
  return selection;
}

Outcome GetTableNames(AdminDesk& desk, const GetTableNamesRequest& request,
                      GetTableNamesResponse& response) {
  return Answer(desk, SelectionOf(request), response);
}

Outcome GetTableDescriptors(AdminDesk& desk, const GetTableDescriptorsRequest& request,
                            GetTableDescriptorsResponse& response) {
  Selection selection = SelectionOf(request);
  for (const pb::TableName& name : request.table_names()) {
    STELE_RETURN_IF_THROWN(Decode(name, selection.names.emplace_back()));
  }
  return Answer(desk, selection, response);
}

template <typename Response>
Outcome ByNamespace(AdminDesk& desk, const DeleteNamespaceRequest& request, Response& response) {
  return Answer(desk, {.space = request.namespacename(), .includes_system = true}, response);
}

template <typename Response>
Outcome ByState(AdminDesk& desk, const ListTableNamesByStateRequest& request, Response& response) {
  return Answer(desk, {.is_enabled = request.is_enabled()}, response);
}

}  // namespace

void AddListingMethods(AdminMethodList& methods) {
  using Names = GetTableNamesResponse;
  using Descriptors = GetTableDescriptorsResponse;
  methods.Add(kMasterService, "GetTableNames", GetTableNames);
  methods.Add(kMasterService, "GetTableDescriptors", GetTableDescriptors);
  methods.Add(kMasterService, "ListTableNamesByNamespace", ByNamespace<Names>);
  methods.Add(kMasterService, "ListTableDescriptorsByNamespace", ByNamespace<Descriptors>);
  methods.Add(kMasterService, "ListTableNamesByState", ByState<Names>);
  methods.Add(kMasterService, "ListTableDescriptorsByState", ByState<Descriptors>);
}

}  // namespace stele::hbase
