// Which of a database's stored settings go into a backup, and how they come back.
#pragma once

#include <map>
#include <string>

#include "backup/manifest.h"
#include "service/service.h"

namespace stele::backup {

// Fills in the manifest's settings and its `database`.
Status AddSettings(AdminService& database, Manifest& manifest);
// `new_ids` has the id that each table of the backup has now, by the one that it had.
Result<Attributes> SettingsToRestore(const Manifest& manifest,
                                     const std::map<TableId, TableId>& new_ids);

}  // namespace stele::backup
