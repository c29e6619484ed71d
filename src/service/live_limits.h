// The limits and pauses that are in force in one process. A limit has the value of its flag, unless
// the setting limit/NAME overrides that.
#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/dial.h"
#include "base/units.h"
#include "service/pauses.h"

namespace stele {

struct LimitInfo;

// A value is in bytes or nanoseconds, or a count, unless it says otherwise here.
enum class LimitId : uint8_t {
  kCompactionRate,
  kFlushSize,
  kSplitSize,
  kMemtableSize,
  kCacheSize,
  kBusyRate,
  kMergeAfter,
  kMajorPeriod,
  kOffPeak,  // As PackTimesOfDay makes it.
  kMaxConnections,
  kMaxScans,
  kReservedCores,
  kSlowRequest,
  kLogLevel,  // An index into kLogLevelNames.
};
inline constexpr size_t kLimitCount = static_cast<size_t>(LimitId::kLogLevel) + 1;

inline constexpr std::array<std::string_view, 4> kLogLevelNames = {"debug", "info", "warning",
                                                                   "error"};

uint64_t PackTimesOfDay(const TimesOfDay& window);
TimesOfDay UnpackTimesOfDay(uint64_t value);

// It takes "_" for "-". The error lists the names.
Result<LimitId> FindLimit(std::string_view name);
std::string LimitKey(LimitId limit);
Result<uint64_t> ParseLimit(LimitId limit, std::string_view text);
std::string LimitText(LimitId limit, uint64_t value);

// Thread-safe.
class LiveLimits {
 public:
  // Says that this process uses the limit, what it was started with, and what the default is.
  void Declare(LimitId limit, uint64_t flag, uint64_t usual);
  // Takes the limits and pauses from `settings`, and returns whether any has changed. It passes
  // over what it cannot read, which a later version may have stored.
  bool Apply(const SettingMap& settings);

  // These two are cheap. REQUIRES: it has been declared.
  uint64_t Get(LimitId limit) const { return Follow(limit); }
  Dial Follow(LimitId limit) const { return Dial::Following(values_[static_cast<size_t>(limit)]); }
  // Nothing unless a setting overrides its flag.
  std::optional<uint64_t> Stored(LimitId limit) const;
  // Those that are declared or stored.
  std::vector<LimitInfo> List() const;

  // All that a server's process may hold, or 0 in a program that has memory of its own. Set it
  // before the engine starts.
  void set_process_bytes(uint64_t bytes) { process_bytes_ = bytes; }
  uint64_t process_bytes() const { return process_bytes_; }

  // Everywhere, or for that table.
  bool IsPaused(Upkeep upkeep, TableId table = 0) const;

 private:
  struct Sources {
    std::optional<uint64_t> flag;
    uint64_t usual = 0;
    std::optional<uint64_t> stored;
  };

  std::array<std::atomic<uint64_t>, kLimitCount> values_{};
  uint64_t process_bytes_ = 0;
  mutable std::mutex mutex_;
  std::array<Sources, kLimitCount> sources_;
  PauseSet pauses_;
};

}  // namespace stele
