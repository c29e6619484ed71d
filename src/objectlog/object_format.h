// The objects of a log. Each is read in parts, one to a tablet.
//
//   object := header | entry... | part...
//   header := "stelelog" | u32 version | u32 entries | u64 log | u64 first | u64 next | u64 start
//             | u64 end | u64 vouched | u64 checksum of the entries | u64 checksum of all before it
//   entry  := u64 tablet | u64 position after its last record | u64 bytes | u64 checksum
//   part   := (varint position | varint bytes | record)...
//   seal   := "stelesel" | u64 log | u64 number
//
// Every version keeps the header's first two fields and its last where they are, and the seal as it
// is: sealers agree by writing the same bytes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "log/log.h"

namespace stele::objectlog {

inline constexpr std::string_view kLogsPrefix = "logs/";
inline constexpr size_t kHeaderBytes = 80;
inline constexpr size_t kEntryBytes = 32;
inline constexpr size_t kSealBytes = 24;

// What the writer put as number `first`, or else what it rolled from the numbers [first, next).
struct ObjectId {
  static ObjectId Numbered(LogId log, uint64_t number) { return {log, number, number + 1, false}; }
  // Nothing for a name that no log uses.
  static std::optional<ObjectId> Parse(std::string_view name);
  std::string Name() const;

  LogId log = 0;
  uint64_t first = 0;
  uint64_t next = 0;
  bool rolled = false;
};

std::string PrefixOf(LogId log);
std::string SealBytes(LogId log, uint64_t number);

struct Header {
  ObjectId id;
  LogPosition start = 0;  // A position counts the bytes of parts.
  LogPosition end = 0;
  uint64_t vouched = 0;  // Every number below this had been acknowledged when it was made.
};

// A whole object in memory.
struct Object {
  Header header;
  Buffer bytes;
};

// Records of one tablet, as a part holds them.
struct Slice {
  TabletId tablet = 0;
  LogPosition end = 0;
  std::string_view records;
};

// REQUIRES: each tablet's slices are in order, and all add up to the header's positions.
Object BuildObject(const Header& header, std::vector<Slice> slices);
// Copies nothing. REQUIRES: `bytes` has room for a header and an entry, and then the only part.
Object BuildInPlace(const Header& header, TabletId tablet, Buffer bytes);
// REQUIRES: this process built it.
void AddSlicesOf(const Object& object, std::vector<Slice>& slices);

struct Part {
  TabletId tablet = 0;
  LogPosition end = 0;
  uint64_t offset = 0;
  uint64_t bytes = 0;
  uint64_t checksum = 0;
};

// These take the start of an object, or a part, from the store. Their errors do not name it.
Result<Header> ParseHeader(std::string_view bytes, const ObjectId& expected);
// Where the first part starts. REQUIRES, as the next does: ParseHeader took `bytes`.
size_t IndexEnd(std::string_view bytes);
Result<std::vector<Part>> ParseIndex(std::string_view bytes, const Header& header);
Status CheckPart(std::string_view bytes, const Part& part);

}  // namespace stele::objectlog
