#include "backup/settings.h"

#include "access/user.h"
#include "base/errors.h"
#include "service/settings.h"

namespace stele::backup {
namespace {

// These are about its own tables and files, which a restored database does not have.
bool StaysBehind(const std::string& key) {
  return key == kDatabaseIdKey || key.starts_with("pause/") || key.starts_with("aside/");
}

}  // namespace

Status AddSettings(AdminService& database, Manifest& manifest) {
  STELE_ASSIGN_OR_RETURN(manifest.database, database.DatabaseId());
  STELE_ASSIGN_OR_RETURN(manifest.settings, database.ExportSettings());
  std::erase_if(manifest.settings, [](const auto& setting) { return StaysBehind(setting.first); });
  return {};
}

Result<Attributes> SettingsToRestore(const Manifest& manifest,
                                     const std::map<TableId, TableId>& new_ids) {
  Attributes settings = manifest.settings;
  for (auto& [key, value] : settings) {
    if (!key.starts_with(access::kUserPrefix)) continue;
    STELE_ASSIGN_OR_RETURN(value, access::RenumberGrants(value, new_ids));
  }
  return settings;
}

}  // namespace stele::backup
