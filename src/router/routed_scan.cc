// Each tablet gets a stream of its own, so a count or an offset that breaks off repeats only one.
#include "router/routed_scan.h"

#include <utility>

#include "base/errors.h"
#include "router/patience.h"
#include "router/scan_cursor.h"
#include "service/request_rules.h"

namespace stele::router {
namespace {

// After this many tablets with nothing to show, a scan reports back.
constexpr int kMaxTabletsPerBatch = 16;
// Each batch has its own timeout. This ends a count that always breaks off after some empty ones.
constexpr int kMaxFruitlessStreams = 20;

class RoutedScan final : public RowStream {
 public:
  RoutedScan(Routing& routing, TableId table, ScanSpec spec, ScanMode mode)
      : routing_(routing), table_(table), mode_(mode), cursor_(std::move(spec)) {}

  Status Next(const CallContext& context, RowBatch& batch) override {
    uint64_t dropped_rows = 0;
    uint64_t dropped_cells = 0;
    for (int tablets = 0; tablets < kMaxTabletsPerBatch; ++tablets) {
      STELE_RETURN_IF_ERROR(Fetch(context, batch));
      batch.dropped_rows = dropped_rows += batch.dropped_rows;
      batch.dropped_cells = dropped_cells += batch.dropped_cells;
      cursor_.Record(batch);
      stream_ended_ = batch.last;
      batch.last = stream_ended_ && cursor_.done();
      if (batch.last || !stream_ended_ || !batch.rows.empty() || batch.counted_rows > 0) break;
    }
    return {};
  }

 private:
  // Gets a batch from the present stream, or from one that replaces it.
  Status Fetch(CallContext context, RowBatch& batch) {
    // It has been kept until now for the sake of its last batch's bytes.
    if (std::exchange(stream_ended_, false)) stream_.reset();
    Patience patience(routing_, context.timeout);
    while (true) {
      const bool was_open = stream_ != nullptr;
      Status status = was_open ? Status() : Open();
      if (status.ok()) status = stream_->Next(context, batch);
      if (status.ok() && (batch.last || !batch.rows.empty())) fruitless_streams_ = 0;
      if (!IsPassing(status)) return status;

      stream_.reset();
      STELE_RETURN_IF_ERROR(cursor_.CheckResumable(status));
      if (was_open && cursor_.done()) {
        batch = {.last = true};
        return {};
      }
      if (was_open && ++fruitless_streams_ > kMaxFruitlessStreams) return status;
      if (!context.may_block) return WouldBlock();
      patience.OnFailure(status);
      STELE_RETURN_IF_ERROR(patience.AwaitNextAttempt(table_, {cursor_.next()}));
      context.timeout = patience.left();
    }
  }

  Status Open() {
    KeyRange rows;
    {
      const LocationCache::View places = routing_.locator.cache().Of(table_);
      const Place* place = places.Find(cursor_.next());
      if (place == nullptr || place->owner == nullptr) return Unserved(cursor_.next().row);
      rows = place->rows;
      owner_ = place->owner;
    }
    STELE_ASSIGN_OR_RETURN(stream_, owner_->hosted().Scan(table_, cursor_.Begin(rows), mode_));
    return {};
  }

  Routing& routing_;
  const TableId table_;
  const ScanMode mode_;
  ScanCursor cursor_;
  std::shared_ptr<Peer> owner_;  // Outlives the stream.
  std::unique_ptr<RowStream> stream_;
  bool stream_ended_ = false;
  int fruitless_streams_ = 0;
};

}  // namespace

std::unique_ptr<RowStream> NewRoutedScan(Routing& routing, TableId table, ScanSpec spec,
                                         ScanMode mode) {
  return std::make_unique<RoutedScan>(routing, table, std::move(spec), mode);
}

}  // namespace stele::router
