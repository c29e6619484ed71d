#include "importer/bigtable_rows.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/errors.h"
#include "base/proto_fields.h"

namespace stele::importer {
namespace {

using bigtable::pb::ReadRowsResponse;

// The service reads no row of over 256 MiB. This also counts what it takes to hold each cell.
constexpr size_t kMaxHeldBytes = size_t{1} << 30;

constexpr uint64_t TagOf(int field) { return proto::Tag(field, proto::kDelimited); }

}  // namespace

// Chunk by chunk, because a big reply of small cells would take ten times its size to parse whole.
Status RowMerger::Add(std::string_view reply) {
  ByteReader fields(reply);
  std::string_view scanned;
  for (proto::Field field; proto::ReadField(fields, field);) {
    if (field.tag == TagOf(ReadRowsResponse::kLastScannedRowKeyFieldNumber)) scanned = field.bytes;
    if (field.tag != TagOf(ReadRowsResponse::kChunksFieldNumber)) continue;
    if (!chunk_.ParseFromArray(field.bytes.data(), static_cast<int>(field.bytes.size()))) {
      return Breach("a chunk is malformed");
    }
    STELE_RETURN_IF_ERROR(AddChunk(chunk_));
  }
  if (!fields.ok()) return Breach("a reply is malformed");
  // It vouches only for the keys below it, and must not carry us past a row that is still open.
  if (row_.empty() && left_.Contains(scanned)) left_.start = scanned;
  return sink_.Reached(left_.start);
}

Status RowMerger::Finish() const {
  return row_.empty() ? Status() : Breach("the stream ends before the row is committed");
}

void RowMerger::DropOpenRow() {
  row_.clear();
  bytes_.clear();
  cells_.clear();
  split_value_bytes_ = 0;
}

Status RowMerger::AddChunk(const Chunk& chunk) {
  if (chunk.reset_row()) {
    if (row_.empty()) return Breach("a reset comes between rows");
    if (!chunk.row_key().empty() || chunk.has_family_name() || chunk.has_qualifier() ||
        chunk.timestamp_micros() != 0 || !chunk.value().empty() || chunk.value_size() != 0) {
      return Breach("a reset carries data");
    }
    DropOpenRow();
    return {};
  }
  if (row_.empty()) {
    if (chunk.row_key().empty()) return Breach("a row has no key");
    row_ = chunk.row_key();
    if (!left_.Contains(row_)) return Breach("the row is out of order, or was not asked for");
  } else if (!chunk.row_key().empty() && chunk.row_key() != row_) {
    return Breach("another row begins before this one is committed");
  }
  STELE_RETURN_IF_ERROR(split_value_bytes_ == 0 ? BeginCell(chunk) : CheckContinues(chunk));

  Span& value = cells_.back().value;
  value.size += Hold(chunk.value()).size;
  if (bytes_.size() + cells_.size() * sizeof(HeldCell) > kMaxHeldBytes) {
    return Fail(Code::kFailedPrecondition, "row {} takes over {} MiB", Quoted(row_),
                kMaxHeldBytes >> 20);
  }
  const int64_t stated = std::exchange(split_value_bytes_, chunk.value_size());
  if (split_value_bytes_ != 0 ? int64_t{value.size} > split_value_bytes_
                              : stated != 0 && value.size != stated) {
    return Breach("a split value is not of its stated size");
  }
  if (!chunk.commit_row()) return {};
  return split_value_bytes_ == 0 ? Commit() : Breach("a commit comes in the middle of a value");
}

Status RowMerger::BeginCell(const Chunk& chunk) {
  if (cells_.empty() && !chunk.has_family_name()) return Breach("the first cell has no family");
  if (chunk.has_family_name() && !chunk.has_qualifier()) {
    return Breach("a family comes without a qualifier");
  }
  HeldCell cell = cells_.empty() ? HeldCell() : cells_.back();
  if (chunk.has_family_name() && chunk.family_name().value() != View(cell.family)) {
    cell.family = Hold(chunk.family_name().value());
  }
  if (chunk.has_qualifier()) cell.qualifier = Hold(chunk.qualifier().value());
  cell.value = Hold("");
  cell.micros = chunk.timestamp_micros();
  cells_.push_back(cell);
  return {};
}

Status RowMerger::CheckContinues(const Chunk& chunk) const {
  const HeldCell& cell = cells_.back();
  if ((chunk.has_family_name() && chunk.family_name().value() != View(cell.family)) ||
      (chunk.has_qualifier() && chunk.qualifier().value() != View(cell.qualifier)) ||
      (chunk.timestamp_micros() != 0 && chunk.timestamp_micros() != cell.micros) ||
      (chunk.value_size() != 0 && chunk.value_size() != split_value_bytes_)) {
    return Breach("another cell begins in the middle of a value");
  }
  return {};
}

Status RowMerger::Commit() {
  const auto precedes = [this](const HeldCell& a, const HeldCell& b) {
    int order = View(a.family).compare(View(b.family));
    if (order == 0) order = View(a.qualifier).compare(View(b.qualifier));
    return order != 0 ? order < 0 : a.micros > b.micros;
  };
  const auto ascends = [&] {
    return std::ranges::adjacent_find(cells_, std::not_fn(precedes)) == cells_.end();
  };
  if (!ascends()) {
    std::ranges::sort(cells_, precedes);
    if (!ascends()) return Breach("a cell comes twice");
  }
  for (const HeldCell& cell : cells_) {
    if (cell.micros % micros_per_tick_ != 0) {
      return Corruption("row {} has the timestamp {}, in a table whose granularity is milliseconds",
                        Quoted(row_), cell.micros);
    }
    STELE_RETURN_IF_ERROR(sink_.Add(row_, {View(cell.family), View(cell.qualifier),
                                           cell.micros / micros_per_tick_, View(cell.value)}));
  }
  left_.start.assign(row_).push_back('\0');
  DropOpenRow();
  return {};
}

RowMerger::Span RowMerger::Hold(std::string_view bytes) {
  const Span span{static_cast<uint32_t>(bytes_.size()), static_cast<uint32_t>(bytes.size())};
  bytes_ += bytes;
  return span;
}

Status RowMerger::Breach(std::string_view rule) const {
  return Corruption("the source breaks the rules of ReadRows{}: {}",
                    row_.empty() ? "" : " in row " + Quoted(row_), rule);
}

}  // namespace stele::importer
