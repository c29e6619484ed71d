// Rows as the cell chunks of ReadRows' replies, encoded where they are to be sent from.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "bigtablefilter/plan.h"
#include "grpcserver/call.h"
#include "model/row_batch.h"

namespace stele::bigtable {

// Writes one step's messages. Each ends with a row, since Go's client can take nothing else, and
// is within the 4 MiB that gRPC's clients take by default, unless it holds just one row.
class ChunkWriter {
 public:
  // A call's messages start small, so that the client can begin on the first rows while the rest
  // arrive. They grow with what it has sent, of which `earlier_bytes` was in earlier steps.
  ChunkWriter(grpcserver::Call& call, int64_t micros_per_tick, bool wraps_values,
              size_t earlier_bytes = 0);

  // Adds a row, or the next part of the open one. A row that Bigtable's messages cannot hold is
  // kFailedPrecondition, and one too big for a step that may not block is kWouldBlock. After an
  // error, the row stays open.
  Status Add(const RowBatch::Item& row, const FamilyNames& names);
  void DropOpenRow();
  // Drops any open row, and ends the message.
  void Flush();

  bool has_open_row() const { return has_open_row_; }
  // The step has enough to send.
  bool is_full() const { return out_.size() >= call_.step_bytes; }
  // These two leave out the open row.
  uint64_t rows() const { return rows_; }
  uint64_t cells() const { return cells_; }

 private:
  struct Chunk;

  void OpenRow();
  Status CheckFamily(FamilyId id, std::string_view name);
  Status SetTimestamp(Timestamp ticks, std::string_view key);
  // Writes a chunk for each cell that its wrapped value stands for.
  Status WriteCopies(Chunk chunk, std::string_view key);
  size_t SizeOf(const Chunk& chunk) const;
  void Write(const Chunk& chunk, size_t size);
  // For when `bytes` more would pass `limit_`.
  Status MakeRoom(size_t bytes, std::string_view key);

  grpcserver::Call& call_;
  Buffer& out_;
  const int64_t micros_per_tick_;
  const bool wraps_values_;
  const size_t max_row_bytes_;
  const size_t earlier_bytes_;

  bool has_open_message_ = false;
  bool has_open_row_ = false;
  // These four are offsets in `out_`.
  size_t message_ = 0;
  size_t first_row_ = 0;  // Of the message.
  size_t row_ = 0;
  size_t limit_ = 0;

  FamilyId checked_family_ = kScopeFamily;
  // The latest timestamp and its field, which a row's cells tend to share.
  Timestamp ticks_ = 0;
  std::array<char, 16> timestamp_{};
  size_t timestamp_bytes_ = 0;

  uint64_t rows_ = 0;
  uint64_t cells_ = 0;
  uint64_t row_cells_ = 0;
  std::vector<bigtablefilter::Copies> copies_;
};

}  // namespace stele::bigtable
