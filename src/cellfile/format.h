// The layout of a cell file.
//
//   file      := (data block... | partition)... | tree... | summary | footer
//   partition := Bloom filter | index block | u32 filter bytes
//   tree      := [padding] | leaf... | [inner nodes]
//   leaf      := u32 bytes | those bytes | zeros up to the node size, unless it is the last
//   summary   := properties | varint count | tree's place... | index block
//   footer    := u64 digest of all before the footer | u64 summary offset | u32 summary bytes
//                | u32 version | "stelecel" | u64 checksum
//
// A data block maps row keys to pieces; a piece that continues ends its block. A partition indexes
// the blocks since the previous one, and filters the rows that start in them. The summary indexes
// the partitions, and is all that an open file keeps outside the cache. A tree is a value or
// spatial index (index/tree.h). Each part but the footer is sealed:
//
//   sealed    := payload | u32 bytes unpacked | u8 codec | u64 checksum, seeded with the offset
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "index/tree.h"
#include "model/piece.h"
#include "stele/schema.h"

namespace stele {

inline constexpr uint32_t kCellFileVersion = 1;
inline constexpr size_t kFooterBytes = 40;
inline constexpr size_t kSealBytes = 4 + 1 + 8;

// Where something sealed is.
struct Extent {
  uint64_t offset = 0;
  uint64_t bytes = 0;

  uint64_t end() const { return offset + bytes; }
};

// The body of an index item, whose key is a row key above all earlier blocks' rows and at most the
// block's first. If the block starts inside a row, the key is that row's and `column` says where.
struct IndexEntry {
  Extent extent;
  uint64_t row = 0;  // How many rows of the file come before the block's first.
  std::optional<ColumnKey> column;

  // The number of the first row that starts in this block or a later one.
  uint64_t FirstWholeRow() const { return row + (column ? 1 : 0); }
  std::string Encode() const;
  // Nonsense gives an extent that no read accepts.
  static IndexEntry Decode(std::string_view body);
};

struct FileProperties {
  uint64_t rows = 0;
  uint64_t cells = 0;
  uint64_t deletes = 0;
  uint64_t broad_deletes = 0;  // Those of a row or family, at more than one timestamp.
  std::string first_row;
  std::string last_row;
  TimeRange cell_time{kMaxTimestamp, kMinTimestamp};  // Of puts and operands.
  TimeRange time{kMaxTimestamp, kMinTimestamp};       // Of those and the ranges of deletes.
  std::vector<FamilyId> families;                     // Sorted.
  BloomKind bloom = BloomKind::kNone;

  void Encode(Buffer& out) const;
  static FileProperties Decode(ByteReader& bytes);
  bool operator==(const FileProperties&) const = default;

  // Takes one entry of the file into account.
  void Include(const Entry& entry);
};

// Where a tree is. Its three parts lie back to back.
struct TreePlace {
  index::Outline outline;
  uint32_t node_bytes = 0;
  Extent padding;  // It makes the leaves start at a page.
  Extent leaves;
  Extent inner;

  Extent LeafAt(uint32_t number) const;

  static void Encode(std::span<const TreePlace> trees, Buffer& out);
  // They end at `end`. Nonsense fails `bytes`.
  static std::vector<TreePlace> Decode(ByteReader& bytes, uint64_t end);
};

struct Partition {
  std::string_view filter;
  std::string_view index;

  // Gives an empty index, which is not well formed, for nonsense.
  static Partition Split(std::string_view bytes);
};

// Sealing takes two steps, since only the second depends on where the bytes will lie. Pack appends
// all but the checksum to `out`, and stores `raw` as it is if the codec would save little.
void Pack(std::string_view raw, Codec codec, Buffer& out);
std::array<char, 8> ChecksumOf(std::string_view packed, uint64_t offset);

// A sealed payload whose checksum has been verified.
struct Sealed {
  std::string_view payload;
  uint32_t raw_bytes = 0;
  Codec codec = Codec::kNone;

  static std::optional<Sealed> Verify(std::string_view bytes, uint64_t offset);
  // Why Verify gave nothing: kCorruption, or kNewerFormat for a codec that it does not know.
  static Status Refusal(std::string_view bytes, uint64_t offset, std::string_view what);
  // Writes raw_bytes bytes, or returns false.
  bool Unpack(char* out) const;
};

std::string EncodeFooter(uint64_t digest, Extent summary);
Result<Extent> DecodeFooter(std::string_view footer);
// With its size, this tells a file from all that hold anything else.
Result<uint64_t> DigestInFooter(std::string_view footer);

}  // namespace stele
