// One scan of one region, cut into the replies that its client asks for. It reads through a single
// stream from first to last, so the parts of a row are always of one instant.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "hbase/addressee.h"
#include "hbase/call.h"
#include "hbase/client.pb.h"

namespace stele::hbase {

// For one thread at a time.
class Scanner {
 public:
  // Reads nothing yet.
  Outcome Open(const Site& site, const pb::ScanRequest& request, bool may_block);

  // Adds results to `response` and to the call's cell block, and sets the flags that say what
  // follows. Gives a heartbeat rather than take longer than half of `patience`. After a failure,
  // kWouldBlock included, drop the scanner.
  Outcome Read(const pb::ScanRequest& request, Duration patience, Call& call,
               pb::ScanResponse& response);

  const TableCard& table() const { return *table_; }

 private:
  class Page;

  bool IsDrained() const { return item_ == batch_.rows.size(); }
  bool IsOver() const { return IsDrained() && batch_.last; }
  // Takes cells of the next item until it ends, or the result or the page does.
  void Take(Page& page);
  void SetFlags(const Page& page, pb::ScanResponse& response) const;

  CardPtr table_;
  std::unique_ptr<RowStream> stream_;
  size_t cells_per_result_ = SIZE_MAX;
  size_t bytes_per_page_ = 0;
  uint64_t rows_left_ = UINT64_MAX;  // Under the limit that it was opened with.
  bool keeps_rows_whole_ = false;
  bool wants_cursor_ = false;
  bool has_filter_ = false;

  RowBatch batch_;
  size_t item_ = 0;
  Row row_;             // Borrows that item...
  Row::Iterator cell_;  // ...unless this is at its end.
};

}  // namespace stele::hbase
