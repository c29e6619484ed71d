#include "model/piece.h"

namespace stele {

void PieceWriter::Add(const Entry& entry) {
  const std::string_view qualifier = entry.column.qualifier;
  char* next = directory_.Room(qualifier.size() + 8 * kMaxVarintBytes);
  const bool first = entries_++ == 0;
  if (first) {
    flags_ = piece::kPlain | piece::kOneTimestamp;
    sequence_ = entry.sequence;
    timestamp_ = entry.timestamp;
    next = StoreFixed(StoreVarint(next, sequence_), timestamp_);
  }

  char* const tag_at = next++;
  unsigned tag =
      static_cast<unsigned>(entry.kind) | (entry.oldest_first ? piece::kOldestFirst : 0U);
  if (first || entry.column.family != family_) {
    tag |= piece::kHasFamily;
    family_ = entry.column.family;
    next = StoreVarint(next, family_);
  }
  if (first ||
      CompareBytes(qualifier, {directory_.data() + qualifier_offset_, qualifier_bytes_}) != 0) {
    tag |= piece::kHasQualifier;
    next = StoreVarint(next, qualifier.size());
    qualifier_offset_ = static_cast<size_t>(next - directory_.data());
    qualifier_bytes_ = qualifier.size();
    next = StoreBytes(next, qualifier);
  }
  if (entry.timestamp != timestamp_) {
    tag |= piece::kHasTimestamp;
    flags_ &= ~piece::kOneTimestamp;
    next = StoreVarint(
        next, ZigZag(static_cast<uint64_t>(entry.timestamp) - static_cast<uint64_t>(timestamp_)));
  }
  if (entry.sequence != sequence_) {
    tag |= piece::kHasSequence;
    next = StoreVarint(next, ZigZag(entry.sequence - sequence_));
  }
  if (entry.until != kMaxTimestamp) {
    tag |= piece::kHasUntil;
    next = StoreFixed(next, entry.until);
  }
  const bool new_column = (tag & (piece::kHasFamily | piece::kHasQualifier)) != 0;
  if (!new_column || (tag & (piece::kKindMask | piece::kHasUntil)) != 0) flags_ &= ~piece::kPlain;
  *tag_at = static_cast<char>(tag);
  directory_.EndAt(StoreVarint(next, entry.value.size()));
  out_->Append(entry.value);
}

std::string_view PieceWriter::Finish(bool continues) {
  out_->Append(directory_.view());
  out_->AppendFixed(static_cast<uint32_t>(directory_.size() << piece::kFlagBits) | flags_ |
                    (continues ? piece::kContinues : 0U));
  const std::string_view piece = out_->view().substr(start_);
  Start(*out_);
  return piece;
}

}  // namespace stele
