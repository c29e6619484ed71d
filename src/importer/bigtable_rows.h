// Puts the chunks of ReadRows together into rows.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "bigtableapi/reads.pb.h"
#include "importer/source.h"

namespace stele::importer {

// Holds each row until it is committed, since the server may take it back, and then gives it to a
// sink in the sink's order. So a stream may break anywhere, and another go on from `left()`.
class RowMerger {
 public:
  // A timestamp of the sink's is `micros_per_tick` of the stream's.
  RowMerger(KeyRange rows, int64_t micros_per_tick, CellSink& sink)
      : left_(std::move(rows)), micros_per_tick_(micros_per_tick), sink_(sink) {}

  // Takes a serialized ReadRowsResponse. One that breaks the rules is kCorruption.
  Status Add(std::string_view reply);
  // The stream has ended well.
  Status Finish() const;
  // The stream has broken.
  void DropOpenRow();

  // The rows that the sink has yet to be told of.
  const KeyRange& left() const { return left_; }

 private:
  using Chunk = bigtable::pb::ReadRowsResponse::CellChunk;

  // Of `bytes_`.
  struct Span {
    uint32_t offset = 0;
    uint32_t size = 0;
  };
  struct HeldCell {
    Span family;
    Span qualifier;
    Span value;
    int64_t micros = 0;
  };

  Status AddChunk(const Chunk& chunk);
  Status BeginCell(const Chunk& chunk);
  Status CheckContinues(const Chunk& chunk) const;
  Status Commit();
  Span Hold(std::string_view bytes);
  std::string_view View(Span span) const { return {bytes_.data() + span.offset, span.size}; }
  Status Breach(std::string_view rule) const;

  KeyRange left_;
  const int64_t micros_per_tick_;
  CellSink& sink_;
  Chunk chunk_;  // Kept for its memory.

  std::string row_;  // Empty between rows.
  std::string bytes_;
  std::vector<HeldCell> cells_;
  int32_t split_value_bytes_ = 0;  // Of the last cell's whole value, while more of it is to come.
};

}  // namespace stele::importer
