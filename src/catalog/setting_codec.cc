//   value := u8 version | the setting's bytes
#include <cstring>

#include "base/errors.h"
#include "catalog/record_codec.h"
#include "catalog/shared_catalog.h"

namespace stele::record_codec {
namespace {

constexpr char kSettingVersion = 1;

std::string KeyIn(const CatalogEntry& entry) {
  return entry.key.substr(std::strlen(kSettingsPrefix));
}

}  // namespace

std::string Key(const SettingRecord& setting) { return kSettingsPrefix + setting.key; }

std::string Encode(const SettingRecord& setting) { return kSettingVersion + setting.value; }

Status Decode(const CatalogEntry& entry, SettingRecord& setting) {
  if (!entry.value.starts_with(kSettingVersion)) {
    const std::string what = "catalog entry " + Quoted(entry.key);
    if (entry.value.empty() || entry.value == kDamagedValue)
      return Corruption("{} is damaged", what);
    return CheckFormatVersion(what, static_cast<uint8_t>(entry.value[0]), kSettingVersion);
  }
  setting = {KeyIn(entry), entry.value.substr(1), entry.revision};
  return {};
}

Status Decode(const CatalogEntry& entry, SettingMap& settings) {
  if (entry.revision == 0) {
    settings.erase(KeyIn(entry));
    return {};
  }
  SettingRecord setting;
  STELE_RETURN_IF_ERROR(Decode(entry, setting));
  settings[setting.key] = {std::move(setting.value), setting.revision};
  return {};
}

}  // namespace stele::record_codec
