#include "access/user.h"

#include <algorithm>
#include <utility>

#include "access/user.pb.h"
#include "base/errors.h"

namespace stele::access {
namespace {

Rights Implied(Rights granted, bool is_on_root) {
  const Rights rights = (granted & kAdminRight) != 0 ? kAllRights : granted;
  return is_on_root ? rights : static_cast<Rights>(rights & ~kMonitorRight);
}

}  // namespace

bool IsWithin(std::string_view path, std::string_view ancestor) {
  return path.starts_with(ancestor) &&
         (path.size() == ancestor.size() || path[ancestor.size()] == '/');
}

Result<User> User::Decode(std::string_view key, const Setting& setting) {
  pb::User record;
  if (!record.ParseFromString(setting.value)) {
    return Corruption("the setting {} is malformed", Quoted(key));
  }
  User user{.name = std::string(key.substr(kUserPrefix.size())), .revision = setting.revision};
  for (const pb::User::Grant& grant : record.grants()) {
    const auto rights = static_cast<Rights>(grant.rights() & kAllRights);
    if (grant.table() != 0) {
      user.tables[grant.table()] = rights;
    } else {
      user.namespaces[grant.path()] = {rights, grant.earlier_snapshots()};
    }
  }
  for (const pb::User::Token& token : record.tokens()) {
    user.tokens[token.id()] = {token.digest(), token.made_seconds()};
  }
  // What is not known here might limit the user, and would be dropped by an edit.
  const auto has_unknown_right = [](const pb::User::Grant& one) {
    return one.rights() > kAllRights;
  };
  if (user.Encode().size() < setting.value.size() ||
      std::any_of(record.grants().begin(), record.grants().end(), has_unknown_right)) {
    return NewerFormat("the setting {} has unknown fields or rights", Quoted(key));
  }
  return user;
}

std::string User::Encode() const {
  pb::User record;
  for (const auto& [path, granted] : namespaces) {
    pb::User::Grant& grant = *record.add_grants();
    grant.set_rights(granted.rights);
    grant.set_path(path);
    grant.set_earlier_snapshots(granted.earlier_snapshots);
  }
  for (const auto& [table, rights] : tables) {
    pb::User::Grant& grant = *record.add_grants();
    grant.set_rights(rights);
    grant.set_table(table);
  }
  for (const auto& [id, kept] : tokens) {
    pb::User::Token& token = *record.add_tokens();
    token.set_id(id);
    token.set_digest(kept.digest);
    token.set_made_seconds(kept.made_seconds);
  }
  return record.SerializeAsString();
}

Result<std::string> RenumberGrants(std::string_view value,
                                   const std::map<TableId, TableId>& new_ids) {
  STELE_ASSIGN_OR_RETURN(User user, User::Decode(kUserPrefix, {std::string(value)}));
  for (const auto& [table, rights] : std::exchange(user.tables, {})) {
    if (const auto copy = new_ids.find(table); copy != new_ids.end())
      user.tables[copy->second] = rights;
  }
  for (auto& [path, grant] : user.namespaces) grant.earlier_snapshots = 0;
  return user.Encode();
}

Rights User::OnNamespace(std::string_view path) const {
  Rights granted = 0;
  for (std::string_view above = path;; above = ParentOf(above)) {
    const auto found = namespaces.find(above);
    if (found != namespaces.end()) granted |= found->second.rights;
    if (above.find('/') == std::string_view::npos) return Implied(granted, path.empty());
  }
}

Rights User::OnTable(std::string_view path, TableId table) const {
  const auto own = tables.find(table);
  return Implied(OnNamespace(ParentOf(path)) | (own == tables.end() ? 0 : own->second), false);
}

bool User::AdministersAnything() const {
  const auto is_admin = [](Rights rights) { return (rights & kAdminRight) != 0; };
  return std::ranges::any_of(tables, is_admin, [](const auto& grant) { return grant.second; }) ||
         std::ranges::any_of(namespaces, is_admin,
                             [](const auto& grant) { return grant.second.rights; });
}

bool User::AdministersRemains(std::string_view path, uint64_t snapshot) const {
  return std::ranges::any_of(namespaces, [&](const auto& entry) {
    const auto& [granted_on, grant] = entry;
    return (grant.rights & kAdminRight) != 0 && IsWithin(ParentOf(path), granted_on) &&
           snapshot > grant.earlier_snapshots;
  });
}

}  // namespace stele::access
