#include "client/remote_scan.h"

#include <future>
#include <string>

namespace stele {
namespace {

using rpc::Op;

// Reopening already waits out a server that is away. This ends a scan that never gets further.
constexpr int kMaxFruitlessReopenings = 5;

// What has been handed out since the scan was last opened.
struct Progress {
  uint64_t rows = 0;
  uint64_t cells = 0;  // Counted only under a cell limit.
  std::string last_key;
  bool in_row = false;  // The row at `last_key` has more to come.
};

// Cuts `spec` down to what follows `done`, and returns whether anything can.
bool KeepRemainder(const Progress& done, ScanSpec& spec) {
  if (done.rows == 0) return true;
  spec.row_offset = 0;
  spec.cell_offset = 0;
  for (const auto& [limit, used] :
       {std::pair(&spec.row_limit, done.rows), {&spec.cell_limit, done.cells}}) {
    if (*limit == 0) continue;
    if (used >= *limit) return false;
    *limit -= used;
  }
  const KeyRange rest =
      spec.reversed ? KeyRange{"", done.last_key} : KeyRange{KeyRange::After(done.last_key), ""};
  if (spec.ranges.empty()) spec.ranges.emplace_back();
  for (KeyRange& range : spec.ranges) range = range.Intersect(rest);
  std::erase_if(spec.ranges, [](const KeyRange& range) { return range.IsEmpty(); });
  return !spec.ranges.empty();
}

class RemoteScan final : public BatchSource {
 public:
  RemoteScan(rpc::Channel& channel, Duration timeout, TableId table, NamesCache& cache,
             ScanSpec spec, ScanMode mode)
      : channel_(channel),
        timeout_(timeout),
        table_(table),
        cache_(cache),
        mode_(mode),
        spec_(std::move(spec)),
        names_(cache.Get()) {}

  ~RemoteScan() override {
    if (scan_id_ == rpc::kNoCall) return;
    channel_.Start(*NewCall(Op::kScanClose, 0, timeout_, scan_id_), [](rpc::Call& /*call*/) {});
  }

  Status Next(RowBatch& batch) override {
    batch.rows.clear();
    STELE_RETURN_IF_ERROR(ahead_.valid() ? TakeNext(batch) : Open(batch));
    if (batch.last) {
      scan_id_ = rpc::kNoCall;
    } else {
      FetchAhead();
    }
    // A count does not say how far it has come, so it starts over when reopened, and reports once.
    counted_rows_ += batch.counted_rows;
    counted_cells_ += batch.counted_cells;
    batch.counted_rows = batch.last ? counted_rows_ : 0;
    batch.counted_cells = batch.last ? counted_cells_ : 0;
    Record(batch);
    return {};
  }

 private:
  Status Open(RowBatch& batch) {
    STELE_ASSIGN_OR_RETURN(current_, NewCall(Op::kScanOpen, 0, timeout_, table_,
                                             NamesCache::Tag(names_), mode_, spec_));
    STELE_RETURN_IF_ERROR(channel_.Run(current_));
    scan_id_ = current_.id;
    counted_rows_ = 0;
    counted_cells_ = 0;
    return Decode(batch);
  }

  void FetchAhead() {
    auto promise = std::make_shared<std::promise<rpc::Call>>();
    ahead_ = promise->get_future();
    channel_.Start(*NewCall(Op::kScanNext, 0, timeout_, scan_id_, NamesCache::Tag(names_)),
                   [promise](rpc::Call& call) {
                     promise->set_value({.status = call.status, .reply = std::move(call.reply)});
                   });
  }

  Status TakeNext(RowBatch& batch) {
    current_ = ahead_.get();
    const Status& status = current_.status;
    if (status.ok()) return Decode(batch);
    const bool passing = status.code() == Code::kUnavailable || status.code() == Code::kOverloaded;
    if (!passing || ++fruitless_reopenings_ > kMaxFruitlessReopenings) return status;
    scan_id_ = rpc::kNoCall;
    if (progress_.in_row) {
      // The rest would be read at another instant, and the row would not be atomic.
      return status.WithContext(
          fmt::format("the scan broke off in the middle of row {}", Quoted(progress_.last_key)));
    }
    if (KeepRemainder(std::exchange(progress_, {}), spec_)) return Open(batch);
    batch = {.last = true};
    return {};
  }

  Status Decode(RowBatch& batch) {
    rpc::Decoder in(current_.result());
    in(batch.last, batch.counted_rows, batch.counted_cells);
    cache_.Read(in, names_);
    batch.names = names_;
    while (!in.empty()) {
      RowBatch::Item& row = batch.rows.emplace_back();
      in(row.key, row.cells, row.partial);
    }
    return in.ok() ? Status() : MalformedReply();
  }

  void Record(const RowBatch& batch) {
    if (batch.rows.empty()) return;
    fruitless_reopenings_ = 0;
    progress_.last_key = batch.rows.back().key;
    progress_.in_row = batch.rows.back().partial;
    Row row;
    RowAccess::SetNames(row, batch.names);
    for (const RowBatch::Item& item : batch.rows) {
      progress_.rows += item.partial ? 0 : 1;
      if (spec_.cell_limit == 0) continue;
      RowAccess::Borrow(row, item.key, item.cells, item.partial);
      progress_.cells += row.size();
    }
  }

  rpc::Channel& channel_;
  const Duration timeout_;
  const TableId table_;
  NamesCache& cache_;
  const ScanMode mode_;
  ScanSpec spec_;
  NamesCache::Names names_;

  uint64_t scan_id_ = rpc::kNoCall;  // Set while the server may hold the scan.
  rpc::Call current_;                // Owns the bytes of the batch last handed out.
  std::future<rpc::Call> ahead_;

  Progress progress_;
  uint64_t counted_rows_ = 0;
  uint64_t counted_cells_ = 0;
  int fruitless_reopenings_ = 0;
};

}  // namespace

std::unique_ptr<BatchSource> NewRemoteScan(rpc::Channel& channel, Duration timeout, TableId table,
                                           NamesCache& names, ScanSpec spec, ScanMode mode) {
  return std::make_unique<RemoteScan>(channel, timeout, table, names, std::move(spec), mode);
}

}  // namespace stele
