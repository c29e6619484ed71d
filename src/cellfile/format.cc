#include "cellfile/format.h"

#include <lz4.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <bit>
#include <memory>

#include "base/errors.h"
#include "base/hash.h"
#include "base/per_thread.h"
#include "cellfile/bloom.h"
#include "model/schema_rules.h"
#include "stele/limits.h"

namespace stele {
namespace {

constexpr std::string_view kMagic = "stelecel";
constexpr size_t kChecksumBytes = 8;
// Above the biggest block that a writer can make: 16 MiB, and then a piece with the biggest value.
constexpr size_t kMaxRawBytes = size_t{512} << 20;

struct ZstdPacker {
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context{ZSTD_createCCtx(), ZSTD_freeCCtx};
};
struct ZstdUnpacker {
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

// Returns the packed size, or 0 if it would pass `capacity`.
size_t Compress(std::string_view raw, Codec codec, char* out, size_t capacity) {
  switch (codec) {
    case Codec::kLz4:
      return static_cast<size_t>(LZ4_compress_default(raw.data(), out, static_cast<int>(raw.size()),
                                                      static_cast<int>(capacity)));
    case Codec::kZstd: {
      const auto& context = PerThread<ZstdPacker>().context;
      const size_t bytes = ZSTD_compressCCtx(context.get(), out, capacity, raw.data(), raw.size(),
                                             ZSTD_CLEVEL_DEFAULT);
      return ZSTD_isError(bytes) != 0 ? 0 : bytes;
    }
    case Codec::kZlib: {
      uLongf bytes = capacity;
      const int outcome = compress(reinterpret_cast<Bytef*>(out), &bytes,
                                   reinterpret_cast<const Bytef*>(raw.data()), raw.size());
      return outcome == Z_OK ? bytes : 0;
    }
    case Codec::kNone:
      break;
  }
  return 0;
}

// The most that the codec can make of so many bytes. A block that claims more gets no memory.
uint64_t MostUnpacked(Codec codec, uint64_t bytes) {
  switch (codec) {
    case Codec::kLz4:
      return bytes * 255;
    case Codec::kZlib:
      return bytes * 1032;
    case Codec::kZstd:
      return bytes / 4 * ZSTD_BLOCKSIZE_MAX;  // Four bytes can stand for a whole block.
    case Codec::kNone:
      break;
  }
  return bytes;
}

bool IsKnownCodec(Codec codec) {
  switch (codec) {
    case Codec::kNone:
    case Codec::kLz4:
    case Codec::kZstd:
    case Codec::kZlib:
      return true;
  }
  return false;
}

// REQUIRES: `bytes` has room for a seal.
bool EndsWithItsChecksum(std::string_view bytes, uint64_t offset) {
  bytes.remove_suffix(kChecksumBytes);
  return LoadFixed<uint64_t>(bytes.end()) == Hash(bytes, offset);
}

void Widen(TimeRange& range, TimeRange by) {
  range = {std::min(range.min, by.min), std::max(range.max, by.max)};
}

bool MakesSense(const TreePlace& tree) {
  const auto& [name, entries, leaves] = tree.outline;
  const bool is_spatial = name.kind == index::Kind::kSpatial;
  return name.kind <= index::Kind::kSpatial && is_spatial == (name.dimensions != 0) &&
         name.dimensions <= kMaxDimensions && tree.node_bytes >= kMinIndexNodeBytes &&
         tree.node_bytes <= kMaxIndexNodeBytes && entries >= leaves &&
         entries <= tree.leaves.bytes &&
         leaves == (tree.leaves.bytes + tree.node_bytes - 1) / tree.node_bytes &&
         (leaves == 0) == (tree.inner.bytes == 0);
}

}  // namespace

std::string IndexEntry::Encode() const {
  std::string body;
  PutVarint(body, extent.offset);
  PutVarint(body, extent.bytes);
  PutVarint(body, row);
  if (column) {
    PutVarint(body, column->family);
    body += column->qualifier;
  }
  return body;
}

IndexEntry IndexEntry::Decode(std::string_view body) {
  ByteReader bytes(body);
  IndexEntry entry;
  entry.extent.offset = bytes.Varint();
  entry.extent.bytes = bytes.Varint();
  entry.row = bytes.Varint();
  if (!bytes.empty()) {
    const auto family = static_cast<FamilyId>(bytes.Varint());
    entry.column = ColumnKey{family, bytes.rest()};
  }
  return entry;
}

void FileProperties::Encode(Buffer& out) const {
  out.AppendVarint(rows);
  out.AppendVarint(cells);
  out.AppendVarint(deletes);
  out.AppendVarint(broad_deletes);
  out.AppendString(first_row);
  out.AppendString(last_row);
  for (const Timestamp bound : {cell_time.min, cell_time.max, time.min, time.max})
    out.AppendFixed(bound);
  out.AppendFixed(bloom);
  out.AppendVarint(families.size());
  for (const FamilyId family : families) out.AppendVarint(family);
}

FileProperties FileProperties::Decode(ByteReader& bytes) {
  FileProperties properties;
  properties.rows = bytes.Varint();
  properties.cells = bytes.Varint();
  properties.deletes = bytes.Varint();
  properties.broad_deletes = bytes.Varint();
  properties.first_row = bytes.String();
  properties.last_row = bytes.String();
  for (TimeRange* range : {&properties.cell_time, &properties.time}) {
    range->min = bytes.Fixed<Timestamp>();
    range->max = bytes.Fixed<Timestamp>();
  }
  properties.bloom = bytes.Fixed<BloomKind>();
  for (uint64_t left = bytes.Varint(); left > 0 && bytes.ok(); --left) {
    properties.families.push_back(static_cast<FamilyId>(bytes.Varint()));
  }
  return properties;
}

void FileProperties::Include(const Entry& entry) {
  if (entry.kind == EntryKind::kDelete) {
    ++deletes;
    const TimeRange deleted = entry.DeletedRange();
    if (entry.column.family == kScopeFamily && deleted.min < deleted.max) ++broad_deletes;
    Widen(time, deleted);
  } else {
    ++cells;
    Widen(time, TimeRange::At(entry.timestamp));
    Widen(cell_time, TimeRange::At(entry.timestamp));
  }
  const FamilyId family = entry.column.family;
  if (family == kScopeFamily || (!families.empty() && families.back() == family)) return;
  const auto place = std::ranges::lower_bound(families, family);
  if (place == families.end() || *place != family) families.insert(place, family);
}

Extent TreePlace::LeafAt(uint32_t number) const {
  const uint64_t offset = leaves.offset + uint64_t{number} * node_bytes;
  return {offset, std::min<uint64_t>(node_bytes, leaves.end() - offset)};
}

void TreePlace::Encode(std::span<const TreePlace> trees, Buffer& out) {
  out.AppendVarint(trees.size());
  for (const TreePlace& tree : trees) {
    out.AppendVarint(tree.outline.name.family);
    out.AppendFixed(tree.outline.name.kind);
    out.AppendFixed(tree.outline.name.dimensions);
    out.AppendVarint(tree.outline.entries);
    out.AppendVarint(tree.outline.leaves);
    out.AppendVarint(tree.node_bytes);
    for (const Extent& part : {tree.padding, tree.leaves, tree.inner}) out.AppendVarint(part.bytes);
  }
}

std::vector<TreePlace> TreePlace::Decode(ByteReader& bytes, uint64_t end) {
  std::vector<TreePlace> trees;
  for (uint64_t left = bytes.Varint(); left > 0 && bytes.ok(); --left) {
    TreePlace& tree = trees.emplace_back();
    tree.outline.name.family = static_cast<FamilyId>(bytes.Varint());
    tree.outline.name.kind = bytes.Fixed<index::Kind>();
    tree.outline.name.dimensions = bytes.Fixed<uint8_t>();
    tree.outline.entries = bytes.Varint();
    tree.outline.leaves = static_cast<uint32_t>(bytes.Varint());
    tree.node_bytes = static_cast<uint32_t>(bytes.Varint());
    for (Extent* part : {&tree.padding, &tree.leaves, &tree.inner}) part->bytes = bytes.Varint();
  }
  for (auto tree = trees.rbegin(); tree != trees.rend(); ++tree) {
    for (Extent* part : {&tree->inner, &tree->leaves, &tree->padding}) {
      if (part->bytes > end) bytes.Fail();
      part->offset = end -= part->bytes;
    }
    if (!MakesSense(*tree)) bytes.Fail();
  }
  return trees;
}

Partition Partition::Split(std::string_view bytes) {
  if (bytes.size() < sizeof(uint32_t)) return {};
  bytes.remove_suffix(sizeof(uint32_t));
  const auto filter_bytes = LoadFixed<uint32_t>(bytes.end());
  if (filter_bytes > bytes.size() || filter_bytes % bloom::kLineBytes != 0) return {};
  return {bytes.substr(0, filter_bytes), bytes.substr(filter_bytes)};
}

void Pack(std::string_view raw, Codec codec, Buffer& out) {
  // With room for its worst case, LZ4 checks no bounds.
  const size_t capacity = LZ4_COMPRESSBOUND(raw.size());
  char* const start = out.Room(capacity + kSealBytes);
  const size_t packed_bytes = Compress(raw, codec, start, capacity);
  if (packed_bytes == 0 || packed_bytes > raw.size() - raw.size() / 16) {
    codec = Codec::kNone;
    out.Append(raw);
  } else {
    out.EndAt(start + packed_bytes);
  }
  out.AppendFixed(static_cast<uint32_t>(raw.size()));
  out.AppendFixed(codec);
}

std::array<char, kChecksumBytes> ChecksumOf(std::string_view packed, uint64_t offset) {
  return std::bit_cast<std::array<char, kChecksumBytes>>(Hash(packed, offset));
}

std::optional<Sealed> Sealed::Verify(std::string_view bytes, uint64_t offset) {
  if (bytes.size() < kSealBytes) return std::nullopt;
  Sealed sealed{bytes.substr(0, bytes.size() - kSealBytes)};
  ByteReader seal(bytes.substr(sealed.payload.size()));
  sealed.raw_bytes = seal.Fixed<uint32_t>();
  sealed.codec = seal.Fixed<Codec>();
  if (!EndsWithItsChecksum(bytes, offset) || !IsKnownCodec(sealed.codec) ||
      sealed.raw_bytes >
          std::min(kMaxRawBytes, MostUnpacked(sealed.codec, sealed.payload.size()))) {
    return std::nullopt;
  }
  return sealed;
}

Status Sealed::Refusal(std::string_view bytes, uint64_t offset, std::string_view what) {
  if (bytes.size() >= kSealBytes && EndsWithItsChecksum(bytes, offset)) {
    const auto number = static_cast<uint8_t>(bytes[bytes.size() - kChecksumBytes - 1]);
    if (!IsKnownCodec(static_cast<Codec>(number))) {
      return NewerFormat("{} at offset {} has the unknown codec {}", what, offset, number);
    }
  }
  return Corruption("{} at offset {} fails its checksum", what, offset);
}

bool Sealed::Unpack(char* out) const {
  switch (codec) {
    case Codec::kNone:
      if (payload.size() != raw_bytes) return false;
      StoreBytes(out, payload);
      return true;
    case Codec::kLz4:
      return LZ4_decompress_safe(payload.data(), out, static_cast<int>(payload.size()),
                                 static_cast<int>(raw_bytes)) == static_cast<int>(raw_bytes);
    case Codec::kZstd: {
      const auto& context = PerThread<ZstdUnpacker>().context;
      return ZSTD_decompressDCtx(context.get(), out, raw_bytes, payload.data(), payload.size()) ==
             raw_bytes;
    }
    case Codec::kZlib: {
      uLongf bytes = raw_bytes;
      return uncompress(reinterpret_cast<Bytef*>(out), &bytes,
                        reinterpret_cast<const Bytef*>(payload.data()), payload.size()) == Z_OK &&
             bytes == raw_bytes;
    }
  }
  return false;
}

std::string EncodeFooter(uint64_t digest, Extent summary) {
  std::string footer;
  PutFixed(footer, digest);
  PutFixed(footer, summary.offset);
  PutFixed(footer, static_cast<uint32_t>(summary.bytes));
  PutFixed(footer, kCellFileVersion);
  footer += kMagic;
  PutFixed(footer, Hash(footer));
  return footer;
}

Result<Extent> DecodeFooter(std::string_view footer) {
  ByteReader bytes(footer);
  bytes.Fixed<uint64_t>();  // The digest.
  Extent summary;
  summary.offset = bytes.Fixed<uint64_t>();
  summary.bytes = bytes.Fixed<uint32_t>();
  const auto version = bytes.Fixed<uint32_t>();
  if (bytes.Bytes(kMagic.size()) != kMagic)
    return Corruption("it does not end as a cell file does");
  if (bytes.Fixed<uint64_t>() != Hash(footer.substr(0, kFooterBytes - kChecksumBytes))) {
    return Corruption("its footer fails its checksum");
  }
  STELE_RETURN_IF_ERROR(CheckFormatVersion("it", version, kCellFileVersion));
  return summary;
}

Result<uint64_t> DigestInFooter(std::string_view footer) {
  STELE_RETURN_IF_ERROR(DecodeFooter(footer).status());
  return LoadFixed<uint64_t>(footer.begin());
}

}  // namespace stele
