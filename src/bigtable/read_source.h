// Where the rows of one ReadRows come from.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "base/executor.h"
#include "bigtable/chunk_writer.h"
#include "service/service.h"

namespace stele::bigtable {

// A step that has not filled its message ends after about this long, so that the client gets what
// there is and other calls get the thread.
inline constexpr Duration kStepTime = std::chrono::milliseconds(50);

// All that a source needs besides which rows. Each part outlives it.
struct ReadTerms {
  DataService& data;
  Executor& timer;
  bool is_embedded = false;
  TableId table = 0;
  ScanSpec spec;  // Has the direction, and no ranges or limits.
};

class RowSource {
 public:
  struct Progress {
    bool is_over = false;
    // If it passed over a long stretch without finding a row, the last that it looked at. This
    // lasts until the next step.
    std::string_view scanned;
  };

  virtual ~RowSource() = default;
  // Writes the next rows, at most `max_rows`, until `out` is full or the step has lasted long
  // enough. After kWouldBlock, the next step goes on from the last whole row in `out`.
  virtual Result<Progress> Step(const grpcserver::Call& call, uint64_t max_rows,
                                ChunkWriter& out) = 0;

  // What it has looked at and not written. Only a source of ranges knows.
  uint64_t dropped_rows() const { return dropped_rows_; }
  uint64_t dropped_cells() const { return dropped_cells_; }

 protected:
  uint64_t dropped_rows_ = 0;
  uint64_t dropped_cells_ = 0;
};

inline constexpr uint64_t kNoRowLimit = UINT64_MAX;

// `keys` are in any order and may repeat. Their bytes must outlast the source.
std::unique_ptr<RowSource> NewKeySource(const ReadTerms& terms, std::vector<std::string_view> keys);
// `ranges` are sorted and apart. None means no rows.
std::unique_ptr<RowSource> NewRangeSource(const ReadTerms& terms, std::vector<KeyRange> ranges);

}  // namespace stele::bigtable
