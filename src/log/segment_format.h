// The bytes of a local log.
//
// A log is a run of segment files, each named LOG-START.log: the log's id, and the position of the
// segment's first record. Positions count the bytes of records only. A segment is a run of frames,
// and then zeros, or whatever the file held before it was recycled.
//
//   frame    0        2         3      4               8        16             24            32
//            | b7 'L' | version | kind | records_bytes | synced | records_hash | header_hash |
//            | record ...
//   record   tablet (varint) | length (varint) | bytes
//
// Numbers are little-endian. `header_hash` covers the 24 bytes before it. Both hashes are seeded
// with the log's id, the segment's start and the frame's offset in the file, so a frame is valid
// only at the place that it was written for, and recycled bytes never pass for new.
// Every version keeps the header's first two fields and its last as they are. Otherwise this one
// would take its frames for a torn end.
//
// A power cut may lose any of the sectors written since the last sync, so a bad frame is normally
// just the end of the log. It is damage if the log is known to have been synced past it:
//   - `synced` is how far the log had been synced when a frame was written, so later frames vouch
//     for earlier ones. A log that falls idle writes an empty frame to vouch for its last group.
//     Writers wait for no sync between segments, so those frames may be in any later one.
//   - Once the next segment's name is durable, a frame of kind kContinued is added to a full one,
//     so that even the loss of the last segment shows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "log/log.h"

namespace stele {

inline constexpr std::string_view kFrameMagic = "\xb7L";
inline constexpr uint8_t kLogFormatVersion = 1;
inline constexpr size_t kFrameHeaderBytes = 32;

struct SegmentId {
  LogId log = 0;
  LogPosition start = 0;

  // Empty if the name is not a segment's.
  static std::optional<SegmentId> Parse(std::string_view name);
  std::string Name() const;
  std::string PathIn(const std::string& directory) const { return directory + '/' + Name(); }
};

enum class FrameKind : uint8_t { kRecords = 1, kContinued = 2 };

struct FrameHeader {
  uint8_t version = kLogFormatVersion;
  FrameKind kind = FrameKind::kRecords;
  uint32_t records_bytes = 0;
  LogPosition synced = 0;
  uint64_t records_hash = 0;
};

uint64_t FrameSeed(SegmentId segment, uint64_t offset);

// Fills in the first kFrameHeaderBytes of `frame`; the rest of it holds the records.
void SealFrame(std::span<char> frame, FrameKind kind, LogPosition synced, uint64_t seed);

// Empty unless `bytes` starts with a header that passes its checksum, whatever its version.
std::optional<FrameHeader> ParseFrameHeader(std::string_view bytes, uint64_t seed);

}  // namespace stele
