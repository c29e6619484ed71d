// The disk cache's bytes. Objects are cut into chunks, and the file is an array of slots for them:
//
//   slot   page x 64, or fewer for an object's last chunk
//   page   checksum, 8 bytes | 4,088 bytes of the object, or fewer at its end
//
// A checksum also covers which page of which object it is. So a slot that is torn, stale or being
// reused fails like a damaged one, and nothing needs to be synced, or locked while it is read.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "base/buffer.h"
#include "store/file_system.h"

namespace stele::disk_cache {

inline constexpr size_t kPageBytes = 4096;
inline constexpr size_t kPayloadBytes = kPageBytes - sizeof(uint64_t);
inline constexpr size_t kPagesPerSlot = 64;
inline constexpr size_t kSlotBytes = kPagesPerSlot * kPageBytes;
inline constexpr size_t kChunkBytes = kPagesPerSlot * kPayloadBytes;

// Thread-safe. A `seed` stands for an object, and offsets are the object's.
class ChunkFile {
 public:
  explicit ChunkFile(std::unique_ptr<File> file) : file_(std::move(file)) {}

  // REQUIRES: `bytes` is a whole chunk, which starts at `offset`.
  Status Write(uint64_t slot, uint64_t seed, uint64_t offset, std::string_view bytes);
  // Appends to `out`, or leaves it as it was. REQUIRES: the range is in one chunk, and not empty.
  Status Read(uint64_t slot, uint64_t seed, uint64_t object_bytes, uint64_t offset, size_t length,
              Buffer& out) const;
  // Gives back the space of the later slots.
  Status KeepSlots(uint64_t count);

 private:
  const std::unique_ptr<File> file_;
};

}  // namespace stele::disk_cache
