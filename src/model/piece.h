// The one encoding of cells, shared by the log, memtables, cell files, the wire and Row. Because a
// piece needs nothing outside itself, a row moves between them by memcpy, or by pointer.
//
//   piece     := value bytes, back to back | directory | u32: directory bytes << 3 | flags
//   directory := varint sequence | i64 timestamp | entry...
//   entry     := u8 tag [varint family] [string qualifier] [varint timestamp] [varint sequence]
//                [i64 until] varint value bytes
//
// The tag says which fields are present. An absent family or qualifier repeats the previous
// entry's. Timestamps and sequences are zigzag differences from the directory's, absent if 0.
// Rows with the same columns have the same entries, which a block's codec then stores once.
//
// A row too wide for one piece is a series of them, each but the last flagged as continuing.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/buffer.h"
#include "base/coding.h"
#include "model/ids.h"
#include "stele/status.h"
#include "stele/types.h"

namespace stele {

// Compares as unsigned bytes. Keys and qualifiers are short and tend to differ early, where this
// beats a call to memcmp.
inline int CompareBytes(std::string_view a, std::string_view b) {
  const size_t common = std::min(a.size(), b.size());
  size_t i = 0;
  for (; i + 8 <= common; i += 8) {
    const auto x = LoadFixed<uint64_t>(a.data() + i);
    const auto y = LoadFixed<uint64_t>(b.data() + i);
    if (x != y) return __builtin_bswap64(x) < __builtin_bswap64(y) ? -1 : 1;
  }
  for (; i < common; ++i) {
    if (a[i] != b[i]) return static_cast<uint8_t>(a[i]) < static_cast<uint8_t>(b[i]) ? -1 : 1;
  }
  return static_cast<int>(a.size() > b.size()) - static_cast<int>(a.size() < b.size());
}

// A place in a row. The default is the row's start.
struct ColumnKey {
  FamilyId family = kScopeFamily;
  std::string_view qualifier;

  int Compare(const ColumnKey& other) const {
    if (family != other.family) return family < other.family ? -1 : 1;
    return CompareBytes(qualifier, other.qualifier);
  }
  bool operator<(const ColumnKey& other) const { return Compare(other) < 0; }
  bool operator==(const ColumnKey& other) const { return Compare(other) == 0; }
};

enum class EntryKind : uint8_t { kPut = 0, kOperand = 1, kDelete = 2 };

// A put, an operand to fold, or a delete. In kScopeFamily there are only deletes: of the row if
// the qualifier is empty, and otherwise of the family whose id it holds as a u32.
struct Entry {
  ColumnKey column;
  // For a delete, the end of its range that comes first in the column's order.
  Timestamp timestamp = 0;
  Sequence sequence = 0;
  // For a delete, the other end. Otherwise when it expires, in nanoseconds.
  int64_t until = kMaxTimestamp;
  std::string_view value;
  EntryKind kind = EntryKind::kPut;
  bool oldest_first = false;

  TimeRange DeletedRange() const {
    return oldest_first ? TimeRange{timestamp, until} : TimeRange{until, timestamp};
  }

  // By column, then timestamp in the column's order, then latest write first.
  bool Precedes(const Entry& other) const {
    if (const int order = column.Compare(other.column); order != 0) return order < 0;
    if (timestamp != other.timestamp) return (timestamp < other.timestamp) == oldest_first;
    return sequence > other.sequence;
  }
};

namespace piece {

inline constexpr size_t kTrailerBytes = 4;
inline constexpr unsigned kFlagBits = 3;
inline constexpr uint32_t kContinues = 1;
inline constexpr uint32_t kPlain = 2;  // Only puts that never expire, one to a column.
inline constexpr uint32_t kOneTimestamp = 4;

inline constexpr uint8_t kKindMask = 3;
inline constexpr uint8_t kHasFamily = 4;
inline constexpr uint8_t kHasQualifier = 8;
inline constexpr uint8_t kHasTimestamp = 16;
inline constexpr uint8_t kHasSequence = 32;
inline constexpr uint8_t kHasUntil = 64;
inline constexpr uint8_t kOldestFirst = 128;

inline uint32_t Flags(std::string_view piece) {
  if (piece.size() < kTrailerBytes) return 0;
  return LoadFixed<uint32_t>(piece.data() + piece.size() - kTrailerBytes) & ((1U << kFlagBits) - 1);
}

inline bool Continues(std::string_view piece) { return (Flags(piece) & kContinues) != 0; }
// Whether a row that starts with this piece is just its cells, with nothing to resolve.
inline bool IsPlainRow(std::string_view piece) {
  return (Flags(piece) & (kPlain | kContinues)) == kPlain;
}

}  // namespace piece

// Reads any bytes safely.
class PieceReader {
 public:
  PieceReader() = default;
  explicit PieceReader(std::string_view piece) : values_(std::string_view()) {
    const size_t body_bytes = piece.size() - std::min(piece.size(), piece::kTrailerBytes);
    const size_t directory_bytes =
        body_bytes == 0 ? 0 : LoadFixed<uint32_t>(piece.data() + body_bytes) >> piece::kFlagBits;
    if (directory_bytes <= body_bytes) {
      values_ = ByteReader({piece.begin(), body_bytes - directory_bytes});
      directory_ = ByteReader({piece.data() + body_bytes - directory_bytes, directory_bytes});
    }
    sequence_ = directory_.Varint();
    timestamp_ = directory_.Fixed<Timestamp>();
  }

  // Updates `entry`, which must hold the previous entry if there was one. False at the end, and
  // at bytes that make no sense.
  bool Next(Entry& entry) {
    if (directory_.empty()) return false;
    const auto tag = directory_.Fixed<uint8_t>();
    entry.kind = static_cast<EntryKind>(tag & piece::kKindMask);
    entry.oldest_first = (tag & piece::kOldestFirst) != 0;
    if ((tag & piece::kHasFamily) != 0)
      entry.column.family = static_cast<FamilyId>(directory_.Varint());
    if ((tag & piece::kHasQualifier) != 0) entry.column.qualifier = directory_.String();
    entry.timestamp = timestamp_;
    entry.sequence = sequence_;
    entry.until = kMaxTimestamp;
    if ((tag & (piece::kHasTimestamp | piece::kHasSequence | piece::kHasUntil)) != 0) {
      if ((tag & piece::kHasTimestamp) != 0) {
        entry.timestamp = static_cast<Timestamp>(static_cast<uint64_t>(timestamp_) +
                                                 UnZigZag(directory_.Varint()));
      }
      if ((tag & piece::kHasSequence) != 0) entry.sequence += UnZigZag(directory_.Varint());
      if ((tag & piece::kHasUntil) != 0) entry.until = directory_.Fixed<int64_t>();
    }
    entry.value = values_.Bytes(directory_.Varint());
    return ok();
  }

  bool ok() const { return directory_.ok() && values_.ok(); }
  // With kOneTimestamp, that of every entry.
  Timestamp timestamp() const { return timestamp_; }
  std::string_view unread_entries() const { return directory_.rest(); }
  std::string_view unread_values() const { return values_.rest(); }

 private:
  ByteReader directory_{std::string_view()};
  ByteReader values_{std::string_view()};
  Sequence sequence_ = 0;
  Timestamp timestamp_ = 0;
};

// Appends pieces to a buffer, one after another.
class PieceWriter {
 public:
  // Starts a piece at the end of `out`, to which nothing else may append until Finish.
  void Start(Buffer& out) {
    out_ = &out;
    start_ = out.size();
    entries_ = 0;
    directory_.Reset(size_t{1} << 20);
  }
  // Copies `entry`. Stored pieces must be given their entries in order.
  void Add(const Entry& entry);
  // Returns the piece, and starts the next. REQUIRES: !empty().
  std::string_view Finish(bool continues);

  bool empty() const { return entries_ == 0; }
  size_t bytes() const { return out_->size() - start_ + directory_.size(); }
  // Whether the next entry had better start a new piece. Pieces bound the search for a column, so
  // one of a few big values may run well over its target.
  bool IsFull(size_t target_bytes) const {
    return bytes() >= target_bytes &&
           (entries_ * 128 >= target_bytes || bytes() >= 8 * target_bytes);
  }

 private:
  Buffer* out_ = nullptr;
  size_t start_ = 0;
  Buffer directory_;
  size_t entries_ = 0;
  uint32_t flags_ = 0;
  Sequence sequence_ = 0;
  Timestamp timestamp_ = 0;
  FamilyId family_ = 0;
  size_t qualifier_offset_ = 0;  // Of the latest qualifier, in directory_.
  size_t qualifier_bytes_ = 0;
};

// The later pieces of a wide row. A piece lasts until the second call after the one that gave it.
class PieceSource {
 public:
  // The last piece that starts before `column`, or else the row's first.
  virtual Result<std::string_view> PieceBefore(const ColumnKey& column) = 0;
  // The piece after the one last given, or after the first. REQUIRES: that one continues.
  virtual Result<std::string_view> NextPiece() = 0;

 protected:
  ~PieceSource() = default;
};

// What one memtable write or one file holds of a row.
struct RowPart {
  std::string_view first_piece;
  PieceSource* rest = nullptr;  // Needed only if the first piece continues.
  bool may_hold_dropped_families = false;
  Sequence base_sequence = 0;  // To be added to its entries' own: see FileRef.
};

}  // namespace stele
