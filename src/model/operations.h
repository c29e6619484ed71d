// A Mutation's operations as bytes, which is also how they travel.
//
//   operations := u8 unit (0xFF: the table's) | operation...
//   operation  := u8 kind | u8 flags | [string family] | string qualifier | string value
//                 | [i64 timestamp] | [i64 number] | [i64 min | i64 max] | [i64 ttl]
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/coding.h"
#include "stele/mutation.h"

namespace stele {

enum class OperationKind : uint8_t {
  kPut = 0,
  kPutExpiring = 1,
  kAdd = 2,
  kIncrement = 3,
  kAppend = 4,
  kDeleteColumn = 5,
  kDeleteFamily = 6,
  kDeleteRow = 7,
};

struct Operation {
  OperationKind kind = OperationKind::kPut;
  std::string_view family;
  std::string_view qualifier;
  std::string_view value;
  std::optional<Timestamp> timestamp;
  int64_t number = 0;  // An operand or an amount.
  Versions versions;   // Those that it deletes, or that an increment or append reads.
  std::optional<int64_t> ttl_micros;
  bool makes_version = false;  // An increment or append with a NewVersion.
  bool takes_first = false;    // A delete of the column's first version.

  bool IsDelete() const { return kind >= OperationKind::kDeleteColumn; }
};

namespace operation {

inline constexpr uint8_t kTableUnit = 0xff;
inline constexpr uint8_t kHasFamily = 1;  // If not, it is the previous operation's.
inline constexpr uint8_t kHasTimestamp = 2;
inline constexpr uint8_t kHasNumber = 4;
inline constexpr uint8_t kHasRange = 8;
inline constexpr uint8_t kEndsNow = 16;
inline constexpr uint8_t kHasTtl = 32;
inline constexpr uint8_t kMakesVersion = 64;
inline constexpr uint8_t kTakesFirst = 128;

}  // namespace operation

// Reads any bytes safely.
class OperationReader {
 public:
  explicit OperationReader(std::string_view operations) : bytes_(operations) {
    const auto unit = bytes_.Fixed<uint8_t>();
    if (unit <= static_cast<uint8_t>(TimeUnit::kRaw)) {
      unit_ = static_cast<TimeUnit>(unit);
    } else if (unit != operation::kTableUnit) {
      bytes_.Fail();
    }
  }

  // Updates `next`, which must hold the previous operation if there was one. False at the end,
  // and at bytes that make no sense.
  bool Next(Operation& next) {
    if (bytes_.empty()) return false;
    next.kind = static_cast<OperationKind>(bytes_.Fixed<uint8_t>());
    if (next.kind > OperationKind::kDeleteRow) bytes_.Fail();
    const auto flags = bytes_.Fixed<uint8_t>();
    if ((flags & operation::kHasFamily) != 0) next.family = bytes_.String();
    next.qualifier = bytes_.String();
    next.value = bytes_.String();
    next.timestamp.reset();
    if ((flags & operation::kHasTimestamp) != 0) next.timestamp = bytes_.Fixed<Timestamp>();
    next.number = (flags & operation::kHasNumber) != 0 ? bytes_.Fixed<int64_t>() : 0;
    next.versions = {};
    if ((flags & operation::kHasRange) != 0) {
      next.versions.time.min = bytes_.Fixed<Timestamp>();
      next.versions.time.max = bytes_.Fixed<Timestamp>();
    }
    next.ttl_micros.reset();
    if ((flags & operation::kHasTtl) != 0) next.ttl_micros = bytes_.Fixed<int64_t>();
    next.makes_version = (flags & operation::kMakesVersion) != 0;
    next.takes_first = (flags & operation::kTakesFirst) != 0;
    next.versions.ends_now = (flags & operation::kEndsNow) != 0;
    return bytes_.ok();
  }

  bool ok() const { return bytes_.ok(); }
  bool at_end() const { return bytes_.empty(); }
  std::optional<TimeUnit> unit() const { return unit_; }

 private:
  ByteReader bytes_;
  std::optional<TimeUnit> unit_;
};

}  // namespace stele
