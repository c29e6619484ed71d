#include "records/text_pieces.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "records/source.h"

namespace stele::records {

uint64_t CountByte(std::string_view text, char byte) {
  uint64_t count = 0;
  for (size_t at = text.find(byte); at != std::string_view::npos; at = text.find(byte, at + 1)) {
    ++count;
  }
  return count;
}

Result<size_t> TextPieces::Fill(const Cut& cut) {
  Buffer& text = rest_.text;
  // Doubling keeps the work on a long record linear, though `cut` starts afresh each time.
  for (size_t wanted = kChunkBytes;; wanted = std::min(2 * text.size(), kMaxRecordBytes)) {
    if (!ended_ && text.size() < wanted) {
      const size_t missing = wanted - text.size();
      char* const room = text.Room(missing);
      STELE_ASSIGN_OR_RETURN(const size_t count, input_->Read({room, missing}));
      text.EndAt(room + count);
      ended_ = count < missing;
    }
    if (ended_) return text.size();
    if (const size_t bytes = cut(text.view()); bytes > 0) return bytes;
    overlong_ = text.size() >= kMaxRecordBytes;
    if (overlong_) return 0;
  }
}

TextPiece TextPieces::Take(size_t bytes, char line_end) {
  TextPiece piece = std::move(rest_);
  const std::string_view text = piece.text.view();
  rest_ = {.line = piece.line + CountByte(text.substr(0, bytes), line_end)};
  if (!ended_) rest_.text.Room(kChunkBytes);
  rest_.text.Append(text.substr(bytes));
  piece.text.Truncate(bytes);
  return piece;
}

}  // namespace stele::records
