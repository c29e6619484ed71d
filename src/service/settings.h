// Small values that the catalog keeps, and that every node has in memory. Each kind has a prefix of
// its own, such as "limit/" or "user/".
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include "model/setting.h"
#include "stele/status.h"

namespace stele {

inline constexpr size_t kMaxSettingKeyBytes = 1024;
inline constexpr size_t kMaxSettingBytes = size_t{256} << 10;
inline constexpr const char* kDatabaseIdKey = "identity/database";

// The entries whose keys start with `prefix`. REQUIRES: it ends in a slash.
inline auto SettingsUnder(const SettingMap& settings, std::string_view prefix) {
  std::string end(prefix);
  ++end.back();
  return std::ranges::subrange(settings.lower_bound(prefix), settings.lower_bound(end));
}

struct SettingChange {
  std::string key;
  std::optional<std::string> value;  // Nothing deletes it.
  std::optional<uint64_t> expected;  // The revision that it must have, where 0 is absent.
};

// Thread-safe.
class Settings {
 public:
  using Listener = std::function<void(const SettingMap&)>;

  virtual ~Settings() = default;

  // All of them, as of one revision. Null until the node has first read its catalog. Never waits.
  virtual std::shared_ptr<const SettingMap> Current() = 0;
  // Once this returns, Current and the listeners have every change that was complete before it. In
  // a cluster it takes one round trip to the catalog.
  virtual Status CatchUp() = 0;
  // Makes all the changes durably, or none: kConflict if a key is not as expected. After success,
  // this node has them, and the others soon will. A key may appear only once.
  virtual Status Change(const std::vector<SettingChange>& changes) = 0;
  // Calls `listener` now, unless Current is null, and then with each later state, one call at a
  // time. It must not wait, or call anything here but Current. Calls end when the result is let go,
  // which must be before this object is.
  [[nodiscard]] virtual std::shared_ptr<void> Watch(Listener listener) = 0;
};

}  // namespace stele
