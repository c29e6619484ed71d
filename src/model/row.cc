#include "stele/row.h"

#include "model/piece.h"
#include "model/row_access.h"

namespace stele {

std::string EncodeInt64(int64_t number) {
  std::string bytes;
  PutFixed(bytes, __builtin_bswap64(static_cast<uint64_t>(number)));
  return bytes;
}

std::optional<int64_t> DecodeInt64(std::string_view bytes) {
  if (bytes.size() != sizeof(int64_t)) return std::nullopt;
  return static_cast<int64_t>(__builtin_bswap64(LoadFixed<uint64_t>(bytes.begin())));
}

void RowAccess::Assign(Row& row, std::string_view key, std::string_view cells) {
  const size_t bytes = key.size() + cells.size();
  if (bytes > row.capacity_) {
    row.storage_ = std::make_unique_for_overwrite<char[]>(bytes);
    row.capacity_ = bytes;
  }
  char* const start = row.storage_.get();
  StoreBytes(StoreBytes(start, key), cells);
  Borrow(row, {start, key.size()}, {start + key.size(), cells.size()}, false);
}

Row::Row(const Row& other) { *this = other; }
Row::Row(Row&& other) noexcept { *this = std::move(other); }

Row& Row::operator=(const Row& other) {
  if (this == &other) return *this;
  RowAccess::Assign(*this, other.key_, other.cells_);
  partial_ = other.partial_;
  names_ = other.names_;
  return *this;
}

Row& Row::operator=(Row&& other) noexcept {
  key_ = std::exchange(other.key_, {});
  cells_ = std::exchange(other.cells_, {});
  partial_ = other.partial_;
  names_ = std::move(other.names_);
  storage_ = std::move(other.storage_);
  capacity_ = std::exchange(other.capacity_, 0);
  return *this;
}

Row::Iterator Row::begin() const {
  Iterator first;
  if (cells_.empty() || names_ == nullptr) return first;
  const PieceReader reader(cells_);
  first.entry_ = reader.unread_entries().begin();
  first.entries_end_ = reader.unread_entries().end();
  first.value_ = reader.unread_values().begin();
  first.values_end_ = reader.unread_values().end();
  first.shared_timestamp_ = reader.timestamp();
  first.names_ = names_.get();
  ++first;
  return first;
}

// PieceReader::Next for the fields that a Cell has, on state that a public header can declare.
Row::Iterator& Row::Iterator::operator++() {
  ByteReader entries({entry_, entries_end_});
  const auto tag = entries.Fixed<uint8_t>();
  if ((tag & piece::kHasFamily) != 0)
    cell_.family = names_->Find(static_cast<FamilyId>(entries.Varint()));
  if ((tag & piece::kHasQualifier) != 0) cell_.qualifier = entries.String();
  auto timestamp = static_cast<uint64_t>(shared_timestamp_);
  if ((tag & piece::kHasTimestamp) != 0) timestamp += UnZigZag(entries.Varint());
  cell_.timestamp = static_cast<Timestamp>(timestamp);
  if ((tag & piece::kHasSequence) != 0) entries.Varint();
  if ((tag & piece::kHasUntil) != 0) entries.Fixed<int64_t>();
  const uint64_t value_bytes = entries.Varint();
  if (!entries.ok() || value_bytes > static_cast<size_t>(values_end_ - value_)) {
    entry_ = nullptr;
    return *this;
  }
  cell_.value = {value_, value_bytes};
  value_ += value_bytes;
  entry_ = entries.rest().data();
  return *this;
}

size_t Row::size() const { return static_cast<size_t>(std::ranges::distance(begin(), end())); }

std::optional<Cell> Row::Find(std::string_view family, std::string_view qualifier) const {
  for (const Cell& cell : *this) {
    if (cell.qualifier == qualifier && cell.family == family) return cell;
  }
  return std::nullopt;
}

}  // namespace stele
