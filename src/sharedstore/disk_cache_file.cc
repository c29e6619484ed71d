#include "sharedstore/disk_cache_file.h"

#include <algorithm>
#include <cstring>

#include "base/errors.h"
#include "base/hash.h"

namespace stele::disk_cache {
namespace {

constexpr size_t kChecksumBytes = kPageBytes - kPayloadBytes;

uint64_t Checksum(uint64_t seed, uint64_t page, std::string_view payload) {
  return Hash(payload, seed + page);
}

}  // namespace

Status ChunkFile::Write(uint64_t slot, uint64_t seed, uint64_t offset, std::string_view bytes) {
  Buffer stored;
  stored.Room(bytes.size() + kPagesPerSlot * kChecksumBytes);
  for (size_t at = 0; at < bytes.size(); at += kPayloadBytes) {
    const std::string_view payload = bytes.substr(at, kPayloadBytes);
    stored.AppendFixed(Checksum(seed, (offset + at) / kPayloadBytes, payload));
    stored.Append(payload);
  }
  return file_->Write(slot * kSlotBytes, stored.view());
}

Status ChunkFile::Read(uint64_t slot, uint64_t seed, uint64_t object_bytes, uint64_t offset,
                       size_t length, Buffer& out) const {
  const uint64_t first = offset / kPayloadBytes;
  const uint64_t end = (offset + length - 1) / kPayloadBytes + 1;
  const size_t span = std::min(end * kPayloadBytes, object_bytes) - first * kPayloadBytes +
                      (end - first) * kChecksumBytes;
  const uint64_t position = slot * kSlotBytes + first % kPagesPerSlot * kPageBytes;
  char* to = out.Room(span);
  const std::string_view stored(to, span);
  STELE_ASSIGN_OR_RETURN(const size_t count, file_->Read(position, {to, span}));
  if (count < span) return Corruption("its file ends before offset {}", position + span);

  // The wanted bytes close up in place, behind the page that is being checked.
  size_t skip = offset % kPayloadBytes;
  for (size_t at = 0; at < span; at += kPageBytes) {
    const std::string_view payload = stored.substr(at + kChecksumBytes, kPayloadBytes);
    if (LoadFixed<uint64_t>(&stored[at]) != Checksum(seed, first + at / kPageBytes, payload)) {
      return Corruption("the page at offset {} fails its checksum", position + at);
    }
    const std::string_view wanted = payload.substr(std::exchange(skip, 0), length);
    std::memmove(to, wanted.data(), wanted.size());
    to += wanted.size();
    length -= wanted.size();
  }
  out.EndAt(to);
  return {};
}

Status ChunkFile::KeepSlots(uint64_t count) {
  STELE_ASSIGN_OR_RETURN(const uint64_t size, file_->Size());
  return size > count * kSlotBytes ? file_->Truncate(count * kSlotBytes) : Status();
}

}  // namespace stele::disk_cache
