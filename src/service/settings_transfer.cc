// How the stored settings get into a backup and out of one, and the id that stays behind.
#include "base/errors.h"
#include "base/guid.h"
#include "service/service.h"
#include "service/settings.h"

namespace stele {
namespace {

// These keep a change within a commit, with one more setting of the largest size.
constexpr size_t kSettingsPerChange = 8;
constexpr size_t kBytesPerChange = size_t{512} << 10;

Result<std::shared_ptr<const SettingMap>> Latest(Settings* settings) {
  if (settings == nullptr) return Fail(Code::kUnimplemented, "this server has no stored settings");
  STELE_RETURN_IF_ERROR(settings->CatchUp());
  std::shared_ptr<const SettingMap> current = settings->Current();
  if (current == nullptr) return Fail(Code::kUnavailable, "the node has not read its catalog yet");
  return current;
}

Status AddAbsent(Settings& settings, const SettingMap& current, const Attributes& values) {
  std::vector<SettingChange> changes;
  size_t bytes = 0;
  for (const auto& [key, value] : values) {
    if (current.contains(key)) continue;
    changes.push_back({key, value, 0});
    bytes += value.size();
    if (changes.size() < kSettingsPerChange && bytes < kBytesPerChange) continue;
    STELE_RETURN_IF_ERROR(settings.Change(std::exchange(changes, {})));
    bytes = 0;
  }
  return changes.empty() ? Status() : settings.Change(changes);
}

}  // namespace

Result<Attributes> AdminService::ExportSettings() {
  STELE_ASSIGN_OR_RETURN(const auto current, Latest(settings()));
  Attributes values;
  for (const auto& [key, setting] : *current) values[key] = setting.value;
  return values;
}

Result<std::vector<std::string>> AdminService::ImportSettings(const Attributes& values) {
  while (true) {
    STELE_ASSIGN_OR_RETURN(const auto current, Latest(settings()));
    const Status added = AddAbsent(*settings(), *current, values);
    if (added.code() == Code::kConflict) continue;
    STELE_RETURN_IF_ERROR(added);
    std::vector<std::string> different;
    for (const auto& [key, value] : values) {
      const auto found = current->find(key);
      if (found != current->end() && found->second.value != value) different.push_back(key);
    }
    return different;
  }
}

Result<std::string> AdminService::DatabaseId() {
  STELE_ASSIGN_OR_RETURN(Attributes values, ExportSettings());
  if (!values.contains(kDatabaseIdKey)) {
    STELE_RETURN_IF_ERROR(ImportSettings({{kDatabaseIdKey, NewGuid()}}).status());
    STELE_ASSIGN_OR_RETURN(values, ExportSettings());
  }
  return values[kDatabaseIdKey];
}

}  // namespace stele
