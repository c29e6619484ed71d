#include "hbase/scanner.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "base/prefetch.h"
#include "hbase/cell_block.h"
#include "hbase/client_calls.h"
#include "hbase/meta.h"
#include "hbase/read_terms.h"
#include "hbasemodel/query.h"

namespace stele::hbase {
namespace {

constexpr size_t kMaxHastyBatches = 4;
constexpr size_t kUsualBatchRows = 128;

MetaBounds BoundsOf(const pb::Scan& scan) {
  // Clients from before there was such a flag name a single row so.
  const bool is_one_row = !scan.has_include_stop_row() && scan.start_row() == scan.stop_row();
  return {scan.start_row(), scan.stop_row(), scan.include_start_row(),
          scan.include_stop_row() || is_one_row};
}

KeyRange RowsOf(MetaBounds bounds, bool reversed) {
  if (reversed) {
    std::swap(bounds.start, bounds.stop);
    std::swap(bounds.includes_start, bounds.includes_stop);
  }
  if (!bounds.start.empty() && !bounds.includes_start) bounds.start += '\0';
  if (!bounds.stop.empty() && bounds.includes_stop) bounds.stop += '\0';
  return {std::move(bounds.start), std::move(bounds.stop)};
}

// A limit as Java reads it: none unless it is above zero.
uint64_t LimitOf(uint32_t number) { return static_cast<int32_t>(number) > 0 ? number : UINT64_MAX; }

}  // namespace

// The results of one reply.
class Scanner::Page {
 public:
  Page(const pb::ScanRequest& request, const Scanner& scanner, Call& call,
       pb::ScanResponse& response)
      : response_(response),
        block_(call.has_codec ? &call.response_cells : nullptr),
        max_results_(request.has_number_of_rows() ? request.number_of_rows()
                                                  : uint32_t{!request.close_scanner()}),
        max_rows_(std::min(LimitOf(request.limit_of_rows()), scanner.rows_left_)),
        max_bytes_(scanner.bytes_per_page_),
        cuts_rows_(request.client_handles_partials() && !scanner.keeps_rows_whole_) {}

  bool empty() const { return bytes_ == 0; }
  size_t bytes() const { return bytes_; }
  uint64_t rows() const { return rows_; }
  size_t open_cells() const { return open_cells_; }
  bool meets_limit() const { return rows_ == max_rows_; }
  bool may_end() const { return open_cells_ == 0 || cuts_rows_; }
  bool is_heavy() const { return bytes_ >= max_bytes_ && may_end(); }
  bool is_full() const { return results_ == max_results_ || meets_limit() || is_heavy(); }

  void Add(std::string_view row, const Cell& cell) {
    if (block_ != nullptr) {
      AppendKeyValue(row, cell, *block_);
    } else {
      if (open_cells_ == 0) open_ = response_.add_results();
      AddInline(row, cell, *open_);
    }
    ++open_cells_;
    bytes_ += KeyValueBytes(row, cell);
  }

  // Makes a result of the item in one go, if it ends a row and all fits. REQUIRES: !is_full().
  bool AddWhole(const RowBatch::Item& item, const FamilyNames& names) {
    if (block_ == nullptr || item.partial || open_cells_ > 0) return false;
    const size_t start = block_->size();
    open_cells_ = AppendKeyValues(item.key, item.cells, names, max_bytes_ - bytes_, *block_);
    if (open_cells_ == 0) return false;
    bytes_ += block_->size() - start;
    EndResult(false);
    return true;
  }

  void EndResult(bool is_partial) {
    if (block_ != nullptr) {
      response_.add_cells_per_result(static_cast<uint32_t>(open_cells_));
      response_.add_partial_flag_per_result(is_partial);
    } else {
      open_->set_partial(is_partial);
    }
    open_cells_ = 0;
    ++results_;
    if (!is_partial) ++rows_;
  }

 private:
  pb::ScanResponse& response_;
  Buffer* const block_;
  const uint64_t max_results_;
  const uint64_t max_rows_;
  const size_t max_bytes_;
  const bool cuts_rows_;

  pb::Result* open_ = nullptr;
  size_t open_cells_ = 0;  // In the result that is being made.
  uint64_t results_ = 0;
  uint64_t rows_ = 0;  // Those that end here.
  size_t bytes_ = 0;
};

Outcome Scanner::Open(const Site& site, const pb::ScanRequest& request, bool may_block) {
  const pb::Scan& scan = request.scan();
  KeyRange region;
  STELE_RETURN_IF_THROWN(FindRowsOf(site, request.region(), may_block, table_, region));
  ScanSpec spec;
  STELE_RETURN_IF_THROWN(ToSpec(scan, table_->schema, spec));

  cells_per_result_ = LimitOf(scan.batch_size());
  if (cells_per_result_ != SIZE_MAX) STELE_RETURN_IF_THROWN(CheckBatch(scan.filter()));
  bytes_per_page_ = kFullReplyBytes;
  if (scan.max_result_size() > 0) {
    bytes_per_page_ = std::min<uint64_t>(bytes_per_page_, scan.max_result_size());
  }
  rows_left_ = LimitOf(request.limit_of_rows());
  // Any other client joins the parts before its application sees them.
  keeps_rows_whole_ = scan.allow_partial_results() && WantsWholeRows(scan.filter());
  wants_cursor_ = scan.need_cursor_result();
  has_filter_ = !scan.filter().empty();
  batch_.rows.reserve(kUsualBatchRows);

  if (rows_left_ != UINT64_MAX) spec.row_limit = rows_left_;
  if (IsMeta(*table_)) {
    STELE_ASSIGN_OR_RETURN(stream_, ScanMeta(site, BoundsOf(scan), std::move(spec)));
    return {};
  }
  spec.partial_rows =
      (request.client_handles_partials() && !keeps_rows_whole_) || cells_per_result_ != SIZE_MAX;
  spec.ranges.push_back(RowsOf(BoundsOf(scan), scan.reversed()).Intersect(region));
  auto stream = site.backing().hosted.Scan(table_->id, std::move(spec), ScanMode::kRows);
  if (!stream.ok()) return OfData(stream.status());
  stream_ = std::move(*stream);
  return {};
}

Outcome Scanner::Read(const pb::ScanRequest& request, Duration patience, Call& call,
                      pb::ScanResponse& response) {
  const CallContext& context = call.context;
  const bool takes_heartbeats =
      request.client_handles_heartbeats() && request.client_handles_partials();
  const Instant start = context.may_block ? SystemClock().Now() : Instant();
  Page page(request, *this, call, response);
  for (size_t batches = 0; !IsOver() && !page.is_full();) {
    if (!IsDrained()) {
      Take(page);
      continue;
    }
    if (!context.may_block) {
      if (batches >= kMaxHastyBatches || page.bytes() >= kHastyReplyBytes) {
        if (page.empty() || !page.may_end()) return WouldBlock();
        break;
      }
    } else if (batches > 0) {
      const Duration spent = SystemClock().Now() - start;
      if (takes_heartbeats && page.may_end() && spent >= patience / 2) {
        response.set_heartbeat_message(true);
        if (wants_cursor_ && !batch_.reached.empty()) {
          response.mutable_cursor()->set_row(batch_.reached.data(), batch_.reached.size());
        }
        break;
      }
      if (spent >= context.timeout) return Fail(Code::kDeadlineExceeded, "the scan timed out");
    }
    item_ = 0;
    ++batches;
    STELE_RETURN_IF_THROWN(OfData(stream_->Next(context, batch_)));
    if (!batch_.rows.empty()) RowAccess::SetNames(row_, batch_.names);
  }
  if (page.open_cells() > 0) page.EndResult(true);
  if (rows_left_ != UINT64_MAX) rows_left_ -= page.rows();
  SetFlags(page, response);
  // The engine does not say how many rows a filter has passed over.
  if (request.track_scan_metrics() && !has_filter_) {
    pb::NameInt64Pair& metric = *response.mutable_scan_metrics()->add_metrics();
    metric.set_name("ROWS_SCANNED");
    metric.set_value(static_cast<int64_t>(page.rows()));
  }
  return {};
}

void Scanner::Take(Page& page) {
  const RowBatch::Item& item = batch_.rows[item_];
  if (cell_ == row_.end()) {
    if (item_ + 2 < batch_.rows.size()) PrefetchTail(batch_.rows[item_ + 2].cells);
    if (cells_per_result_ == SIZE_MAX && page.AddWhole(item, *batch_.names)) {
      ++item_;
      return;
    }
    RowAccess::Borrow(row_, item.key, item.cells, item.partial);
    cell_ = row_.begin();
  }
  for (; cell_ != row_.end() && page.open_cells() < cells_per_result_ && !page.is_heavy();
       ++cell_) {
    page.Add(item.key, *cell_);
  }
  const bool is_taken = cell_ == row_.end();
  if (is_taken) ++item_;
  if (is_taken && !item.partial) {
    if (page.open_cells() > 0) page.EndResult(false);
  } else if (page.open_cells() == cells_per_result_) {
    page.EndResult(true);
  }
}

// A filter that halts ends its region, but ends the whole scan only in a reply with no results. So
// it matters in which reply it halts. HBase reads no row beyond a full one, where the engine has
// read ahead: a halt that came of a later row is kept for the next reply.
void Scanner::SetFlags(const Page& page, pb::ScanResponse& response) const {
  const bool halted = IsOver() && batch_.halted;
  const bool halts_next = halted && page.is_full() && !batch_.rows.empty() && !page.empty() &&
                          batch_.reached != batch_.rows.back().key;
  response.set_more_results_in_region(!IsOver() || halts_next);
  response.set_more_results(!page.meets_limit() && !(halted && page.empty()));
}

}  // namespace stele::hbase
