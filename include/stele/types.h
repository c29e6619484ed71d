// Small value types shared by the whole API.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

namespace stele {

// A cell's version, counted from 1970 UTC in its table's unit.
using Timestamp = int64_t;
inline constexpr Timestamp kMinTimestamp = std::numeric_limits<Timestamp>::min();
inline constexpr Timestamp kMaxTimestamp = std::numeric_limits<Timestamp>::max();

enum class TimeUnit : uint8_t {
  kNanoseconds = 0,
  kMicroseconds = 1,
  kMilliseconds = 2,
  kRaw = 3,  // Numbers of the caller's own: never converted and never expired.
};

// The timestamps from `min` to `max`, both included. Empty if min > max.
struct TimeRange {
  Timestamp min = kMinTimestamp;
  Timestamp max = kMaxTimestamp;

  static TimeRange At(Timestamp timestamp) { return {timestamp, timestamp}; }
  static TimeRange Through(Timestamp last) { return {kMinTimestamp, last}; }
  static TimeRange From(Timestamp first) { return {first, kMaxTimestamp}; }

  bool Contains(Timestamp timestamp) const { return min <= timestamp && timestamp <= max; }
  bool IsAll() const { return min == kMinTimestamp && max == kMaxTimestamp; }
  bool operator==(const TimeRange&) const = default;
};

// The byte strings from `start` up to but not including `end`. An empty `end` is no bound.
struct KeyRange {
  std::string start;
  std::string end;

  static KeyRange Only(std::string_view key) { return {std::string(key), After(key)}; }
  static KeyRange Prefix(std::string_view prefix);
  // The least key above `key`: as `start` it excludes `key`, and as `end` it includes it.
  static std::string After(std::string_view key) { return std::string(key) + '\0'; }

  bool Contains(std::string_view key) const { return key >= start && (end.empty() || key < end); }
  bool IsEmpty() const { return !end.empty() && start >= end; }
  bool IsAll() const { return start.empty() && end.empty(); }
  KeyRange Intersect(const KeyRange& other) const;
  bool operator==(const KeyRange&) const = default;
};

// What a write must survive before it is acknowledged or seen.
enum class Durability : uint8_t {
  kSync = 0,   // A power cut.
  kOs = 1,     // The death of the process.
  kAsync = 2,  // Nothing: it reaches the log within moments.
};

}  // namespace stele
