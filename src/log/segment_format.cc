#include "log/segment_format.h"

#include <fmt/core.h>

#include <array>
#include <charconv>

#include "base/coding.h"
#include "base/hash.h"

namespace stele {
namespace {

constexpr size_t kHashedHeaderBytes = kFrameHeaderBytes - sizeof(uint64_t);

}  // namespace

std::optional<SegmentId> SegmentId::Parse(std::string_view name) {
  SegmentId segment;
  const char* end = name.end();
  const char* dash = std::from_chars(name.begin(), end, segment.log).ptr;
  if (dash != end) std::from_chars(dash + 1, end, segment.start);
  if (segment.Name() != name) return std::nullopt;
  return segment;
}

std::string SegmentId::Name() const { return fmt::format("{}-{:016}.log", log, start); }

uint64_t FrameSeed(SegmentId segment, uint64_t offset) {
  std::array<char, 3 * sizeof(uint64_t)> place{};
  StoreFixed(StoreFixed(StoreFixed(place.data(), segment.log), segment.start), offset);
  return Hash({place.data(), place.size()});
}

void SealFrame(std::span<char> frame, FrameKind kind, LogPosition synced, uint64_t seed) {
  const std::string_view bytes(frame.data(), frame.size());
  const std::string_view records = bytes.substr(kFrameHeaderBytes);
  char* next = StoreBytes(frame.data(), kFrameMagic);
  next = StoreFixed(next, kLogFormatVersion);
  next = StoreFixed(next, kind);
  next = StoreFixed(next, static_cast<uint32_t>(records.size()));
  next = StoreFixed(next, synced);
  next = StoreFixed(next, Hash(records, seed));
  StoreFixed(next, Hash(bytes.substr(0, kHashedHeaderBytes), seed));
}

std::optional<FrameHeader> ParseFrameHeader(std::string_view bytes, uint64_t seed) {
  if (bytes.size() < kFrameHeaderBytes || !bytes.starts_with(kFrameMagic)) return std::nullopt;
  ByteReader reader(bytes.substr(kFrameMagic.size()));
  const FrameHeader header{reader.Fixed<uint8_t>(), reader.Fixed<FrameKind>(),
                           reader.Fixed<uint32_t>(), reader.Fixed<LogPosition>(),
                           reader.Fixed<uint64_t>()};
  if (reader.Fixed<uint64_t>() != Hash(bytes.substr(0, kHashedHeaderBytes), seed)) {
    return std::nullopt;
  }
  return header;
}

}  // namespace stele
