#include "bigtable/chunk_writer.h"

#include <bit>
#include <cstring>
#include <string>

#include "base/errors.h"
#include "bigtableapi/names.h"
#include "model/piece.h"

namespace stele::bigtable {
namespace {

// A message is full at the greater of this and a part of what went before it, or when the step is.
constexpr size_t kFirstMessageBytes = size_t{32} << 10;
constexpr size_t kRampDivisor = 4;
constexpr size_t kMaxSharedMessageBytes = size_t{4} << 20;
constexpr size_t kMaxEncodedRowBytes = size_t{256} << 20;
constexpr size_t kMaxHastyRowBytes = size_t{1} << 20;

// The tags of ReadRowsResponse's fields, in bigtableapi/reads.proto.
constexpr char kChunkTag = 1 << 3 | 2;
constexpr char kRowKeyTag = 1 << 3 | 2;
constexpr char kFamilyTag = 2 << 3 | 2;
constexpr char kQualifierTag = 3 << 3 | 2;
constexpr char kTimestampTag = 4 << 3;
constexpr char kLabelTag = 5 << 3 | 2;
constexpr char kValueTag = 6 << 3 | 2;
constexpr char kCommitTag = 9 << 3;
constexpr char kWrappedTag = 1 << 3 | 2;

// Of a field of this length, with its tag.
size_t FieldBytes(size_t length) { return 1 + (std::bit_width(length | 1) + 6) / 7 + length; }
// An empty string is left out.
size_t StringBytes(std::string_view text) { return text.empty() ? 0 : FieldBytes(text.size()); }

char* StoreHeader(char* to, char tag, size_t length) {
  *to = tag;
  return StoreVarint(to + 1, length);
}

char* StoreString(char* to, char tag, std::string_view text) {
  return text.empty() ? to : StoreBytes(StoreHeader(to, tag, text.size()), text);
}

char* StoreWrapper(char* to, char tag, std::string_view text) {
  return StoreString(StoreHeader(to, tag, StringBytes(text)), kWrappedTag, text);
}

}  // namespace

// The key and family are empty where they are the previous chunk's.
struct ChunkWriter::Chunk {
  std::string_view key;
  std::string_view family;
  std::string_view qualifier;
  std::string_view label;
  std::string_view value;
  bool starts_column = false;
  bool commits = false;
};

ChunkWriter::ChunkWriter(grpcserver::Call& call, int64_t micros_per_tick, bool wraps_values,
                         size_t earlier_bytes)
    : call_(call),
      out_(call.replies),
      micros_per_tick_(micros_per_tick),
      wraps_values_(wraps_values),
      max_row_bytes_(call.context.may_block ? kMaxEncodedRowBytes : kMaxHastyRowBytes),
      earlier_bytes_(earlier_bytes) {}

inline size_t ChunkWriter::SizeOf(const Chunk& chunk) const {
  return StringBytes(chunk.key) +
         (chunk.family.empty() ? 0 : FieldBytes(StringBytes(chunk.family))) +
         (chunk.starts_column ? FieldBytes(StringBytes(chunk.qualifier)) : 0) + timestamp_bytes_ +
         StringBytes(chunk.label) + StringBytes(chunk.value) + (chunk.commits ? 2 : 0);
}

[[gnu::always_inline]] inline void ChunkWriter::Write(const Chunk& chunk, size_t size) {
  char* next = StoreHeader(out_.Room(FieldBytes(size) + timestamp_.size()), kChunkTag, size);
  next = StoreString(next, kRowKeyTag, chunk.key);
  if (!chunk.family.empty()) next = StoreWrapper(next, kFamilyTag, chunk.family);
  if (chunk.starts_column) next = StoreWrapper(next, kQualifierTag, chunk.qualifier);
  std::memcpy(next, timestamp_.data(), timestamp_.size());
  next = StoreString(next + timestamp_bytes_, kLabelTag, chunk.label);
  next = StoreString(next, kValueTag, chunk.value);
  if (chunk.commits) next = StoreHeader(next, kCommitTag, 1);
  out_.EndAt(next);
  ++row_cells_;
}

Status ChunkWriter::Add(const RowBatch::Item& row, const FamilyNames& names) {
  std::string_view unsent_key = has_open_row_ ? std::string_view() : row.key;
  if (!has_open_row_) OpenRow();
  PieceReader reader(row.cells);
  ColumnKey previous;
  bool is_whole = false;
  for (Entry entry; reader.Next(entry); previous = entry.column) {
    is_whole = reader.unread_entries().empty();
    const bool starts_family = entry.column.family != previous.family;
    // The versions of a column share one copy of its qualifier.
    const bool starts_column =
        starts_family || entry.column.qualifier.data() != previous.qualifier.data();
    const Chunk chunk{
        .key = std::exchange(unsent_key, {}),
        .family = starts_family ? names.Find(entry.column.family) : std::string_view(),
        .qualifier = entry.column.qualifier,
        .value = entry.value,
        .starts_column = starts_column,
        .commits = is_whole && !row.partial};
    if (starts_family && entry.column.family != checked_family_) {
      STELE_RETURN_IF_ERROR(CheckFamily(entry.column.family, chunk.family));
    }
    if (entry.timestamp != ticks_) STELE_RETURN_IF_ERROR(SetTimestamp(entry.timestamp, row.key));
    if (wraps_values_) {
      STELE_RETURN_IF_ERROR(WriteCopies(chunk, row.key));
      continue;
    }
    const size_t size = SizeOf(chunk);
    if (out_.size() + FieldBytes(size) > limit_) [[unlikely]] {
      STELE_RETURN_IF_ERROR(MakeRoom(FieldBytes(size), row.key));
    }
    Write(chunk, size);
  }
  if (!is_whole) return Corruption("the cells of row {} are malformed", Quoted(row.key));
  if (row.partial) return {};
  has_open_row_ = false;
  ++rows_;
  cells_ += row_cells_;
  const size_t full_bytes =
      std::max(kFirstMessageBytes, (earlier_bytes_ + message_) / kRampDivisor);
  if (out_.size() - first_row_ >= full_bytes) Flush();
  return {};
}

void ChunkWriter::OpenRow() {
  if (!std::exchange(has_open_message_, true)) {
    message_ = call_.BeginMessage();
    first_row_ = out_.size();
  }
  has_open_row_ = true;
  row_ = out_.size();
  row_cells_ = 0;
  limit_ = row_ + max_row_bytes_;
  if (row_ > first_row_) limit_ = std::min(limit_, first_row_ + kMaxSharedMessageBytes);
}

// A client would fail to parse the whole message, and some would then ask again.
Status ChunkWriter::CheckFamily(FamilyId id, std::string_view name) {
  checked_family_ = id;
  if (IsUtf8(name)) return {};
  return Fail(Code::kFailedPrecondition,
              "the name of family {} is not UTF-8; leave it out with a filter", Quoted(name));
}

Status ChunkWriter::SetTimestamp(Timestamp ticks, std::string_view key) {
  int64_t micros = 0;
  if (__builtin_mul_overflow(ticks, micros_per_tick_, &micros)) {
    return Fail(Code::kFailedPrecondition,
                "row {} has a cell at {} milliseconds, which does not fit in 64 bits as "
                "microseconds; leave it out with a filter",
                Quoted(key), ticks);
  }
  ticks_ = ticks;
  const char* end = StoreHeader(timestamp_.data(), kTimestampTag, static_cast<uint64_t>(micros));
  timestamp_bytes_ = micros == 0 ? 0 : static_cast<size_t>(end - timestamp_.data());
  return {};
}

Status ChunkWriter::WriteCopies(Chunk chunk, std::string_view key) {
  STELE_RETURN_IF_ERROR(bigtablefilter::Unwrap(chunk.value, copies_));
  if (copies_.empty()) return Corruption("a filter made no cell of one in row {}", Quoted(key));
  const bool commits = chunk.commits;
  for (const bigtablefilter::Copies& copies : copies_) {
    chunk.label = copies.label;
    chunk.value = copies.value;
    // A count may be astronomical, so the least that they need is asked for before any is written.
    const size_t least = FieldBytes(SizeOf({.label = copies.label, .value = copies.value})) *
                         std::min<uint64_t>(copies.count, kMaxEncodedRowBytes);
    if (out_.size() + least > limit_) STELE_RETURN_IF_ERROR(MakeRoom(least, key));
    for (uint64_t left = copies.count; left > 0; --left) {
      chunk.commits = commits && left == 1 && &copies == &copies_.back();
      const size_t size = SizeOf(chunk);
      if (out_.size() + FieldBytes(size) > limit_) {
        STELE_RETURN_IF_ERROR(MakeRoom(FieldBytes(size), key));
      }
      Write(chunk, size);
      chunk.key = chunk.family = {};
      chunk.starts_column = false;
    }
  }
  return {};
}

Status ChunkWriter::MakeRoom(size_t bytes, std::string_view key) {
  if (out_.size() - row_ + bytes > max_row_bytes_) {
    if (!call_.context.may_block) return WouldBlock();
    return Fail(Code::kFailedPrecondition,
                "row {} is too large to read: it is over the limit of {} bytes; ask for fewer "
                "cells with a filter",
                Quoted(key), kMaxEncodedRowBytes);
  }
  // The row moves to a message of its own.
  const std::string begun(out_.view().substr(row_));
  const uint64_t cells = row_cells_;
  Flush();
  OpenRow();
  out_.Append(begun);
  row_cells_ = cells;
  return {};
}

void ChunkWriter::DropOpenRow() {
  if (std::exchange(has_open_row_, false)) out_.Truncate(row_);
}

void ChunkWriter::Flush() {
  DropOpenRow();
  if (!std::exchange(has_open_message_, false)) return;
  out_.size() > first_row_ ? call_.EndMessage(message_) : out_.Truncate(message_);
}

}  // namespace stele::bigtable
