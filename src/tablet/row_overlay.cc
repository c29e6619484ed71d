#include "tablet/row_overlay.h"

#include <array>

#include "base/errors.h"

namespace stele {
namespace {

constexpr size_t kMaxParts = 8;
// A bigger row may have to be cut, or refused.
constexpr size_t kMaxPieceBytes = size_t{64} << 10;

struct Stream {
  PieceReader reader;
  Entry entry;
  Sequence base_sequence = 0;

  bool Next() {
    const bool found = reader.Next(entry);
    entry.sequence += base_sequence;
    return found;
  }
};

}  // namespace

bool RowOverlay::Append(const RowParts& parts, TimeRange time, Buffer& out) {
  if (parts.floor() != 0 || parts.parts().size() > kMaxParts) return false;
  std::array<Stream, kMaxParts> streams;
  size_t live = 0;
  for (const RowPart& part : parts.parts()) {
    if (!piece::IsPlainRow(part.first_piece) || part.may_hold_dropped_families ||
        part.first_piece.size() > kMaxPieceBytes) {
      return false;
    }
    Stream& stream = streams[live++];
    stream.reader = PieceReader(part.first_piece);
    stream.base_sequence = part.base_sequence;
    if (!stream.Next()) return false;
  }
  piece_.Start(out);
  while (live > 0) {
    size_t first = 0;
    unsigned at_column = 1;  // A bit for each stream that is at the column of `first`.
    for (size_t i = 1; i < live; ++i) {
      const int order = streams[i].entry.column.Compare(streams[first].entry.column);
      if (order > 0) continue;
      at_column = (order == 0 ? at_column : 0) | 1U << i;
      if (order < 0 || streams[i].entry.Precedes(streams[first].entry)) first = i;
    }
    const Entry& entry = streams[first].entry;
    if (!time.Contains(entry.timestamp)) return false;
    piece_.Add({.column = entry.column, .timestamp = entry.timestamp, .value = entry.value});
    for (size_t i = live; i-- > 0;) {
      Stream& stream = streams[i];
      if ((at_column >> i & 1U) == 0 || stream.Next()) continue;
      if (!stream.reader.ok()) return false;
      stream = streams[--live];
    }
  }
  if (piece_.empty()) return false;
  piece_.Finish(false);
  return true;
}

Result<bool> RowOverlay::Join(const RowParts& parts, TimeRange time, size_t most_bytes,
                              Buffer& out) {
  const RowPart& part = parts.parts().front();
  if (parts.floor() != 0 || part.may_hold_dropped_families) return false;
  piece_.Start(out);
  for (Result<std::string_view> next = part.rest->PieceBefore({});; next = part.rest->NextPiece()) {
    STELE_RETURN_IF_ERROR(next.status());
    if ((piece::Flags(*next) & piece::kPlain) == 0 || piece_.bytes() + next->size() > most_bytes) {
      return false;
    }
    PieceReader reader(*next);
    Entry entry;
    if (!reader.Next(entry)) return false;
    do {
      if (!time.Contains(entry.timestamp)) return false;
      piece_.Add({.column = entry.column, .timestamp = entry.timestamp, .value = entry.value});
    } while (reader.Next(entry));
    if (!reader.ok()) return false;
    // Two versions of a column may lie on either side of a cut.
    if (!piece::Continues(*next)) return piece::IsPlainRow(piece_.Finish(false));
  }
}

}  // namespace stele
