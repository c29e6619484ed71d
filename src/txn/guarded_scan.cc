// It takes a stamp of one tablet, and opens a plain scan within it. Each batch is cut into
// stretches, in which the rows that the transaction has written are replaced by reads of them. A
// stretch is validated before it is shown, and joins the read set only row by row. If it has
// changed, the scan goes on from where it was with a new stamp, so a write to a row that is never
// consumed is no conflict.
//
// An edge is how far something reaches: the end of a range, or in a reversed scan its start.
#include "txn/guarded_scan.h"

#include <algorithm>
#include <deque>
#include <iterator>
#include <optional>
#include <utility>

#include "base/errors.h"
#include "service/allowance.h"
#include "service/request_rules.h"

namespace stele::txn {
namespace {

constexpr size_t kMaxWrittenRowsPerStretch = 256;
// With no row consumed in between. The last ones read a single row.
constexpr unsigned kMaxRestarts = 4;
constexpr uint64_t kRowsAfterRestart = 32;

class GuardedScan final : public Cursor {
 public:
  GuardedScan(std::shared_ptr<Workspace> work, TableId table, ScanSpec spec)
      : work_(std::move(work)),
        table_(table),
        mutations_(work_->mutations),
        spec_(std::move(spec)),
        allowance_(spec_),
        stream_limit_(allowance_.MostRows()) {
    NormalizeRanges(spec_.ranges);
    std::ranges::move(std::exchange(spec_.ranges, {}), std::back_inserter(unread_));
  }

  Status Next(RowBatch& batch) override {
    batch.rows.clear();
    STELE_RETURN_IF_ERROR(work_->CheckOpen());
    if (!std::exchange(has_begun_, true)) STELE_RETURN_IF_ERROR(work_->Note(Begin()));
    while (batch.rows.empty() && !batch.last) STELE_RETURN_IF_ERROR(work_->Note(Step(batch)));
    return {};
  }

 private:
  struct Merged {
    RowBatch::Item item;
    const std::shared_ptr<const FamilyNames>* names = nullptr;
  };

  Status Begin() {
    // What it keeps of one row can depend on the others, which a tablet sees without these writes.
    if (spec_.sieve) return Invalid("a scan in a transaction takes no sieve");
    if (spec_.nearest) return Invalid("a scan in a transaction cannot ask for the nearest rows");
    if (!unread_.empty()) {
      work_->client.cleaner.Hasten(table_, {unread_.front().start, unread_.back().end});
      return {};
    }
    // The table and the spec are checked all the same.
    STELE_RETURN_IF_ERROR(OpenStream({{KeyRange::After(""), KeyRange::After("")}}));
    return Fetch();
  }

  // Does one thing, which may be to put a row in `batch`.
  Status Step(RowBatch& batch) {
    if (allowance_.IsSpent() || (unread_.empty() && !is_mid_row_)) {
      batch.last = true;
      return {};
    }
    if (stream_ == nullptr) return EnterTablet();
    if (!stretch_edge_) return BeginStretch();
    const bool has_rows = next_ < stretch_.size();
    // The rest of a row comes from the same instant as its beginning, which is guarded.
    if (!has_rows || !is_mid_row_) {
      STELE_ASSIGN_OR_RETURN(const bool holds, CheckStretch(*stretch_edge_));
      if (!holds) return {};
      STELE_RETURN_IF_ERROR(Consume(has_rows ? EdgeAt(stretch_[next_].item.key) : *stretch_edge_));
    }
    if (!has_rows) {
      EndStretch();
      return {};
    }
    auto [item, names] = stretch_[next_++];
    is_mid_row_ = item.partial;
    if (!allowance_.Admit(item)) return {};
    batch.rows.push_back(item);
    if (batch.names != *names) batch.names = *names;
    return {};
  }

  Status EnterTablet() {
    const KeyRange& first = spec_.reversed ? unread_.back() : unread_.front();
    STELE_ASSIGN_OR_RETURN(TxnReply reply,
                           work_->stepper.Run({.step = TxnStep::kStamp,
                                               .txn = {work_->stepper.id()},
                                               .items = {{table_, first.start, first.end}},
                                               .spec = {.reversed = spec_.reversed}}));
    stamped_ = Sighting::Of(reply.outcomes.front());
    tablet_edge_ = std::move(spec_.reversed ? reply.tablet_rows.start : reply.tablet_rows.end);
    span_.reset();
    std::vector<KeyRange> ranges = UnreadUpTo(tablet_edge_);
    if (ranges.empty()) return Corruption("a node stamped a tablet that was not asked for");
    STELE_RETURN_IF_ERROR(work_->OnRead(stamped_));
    return OpenStream(std::move(ranges));
  }

  Status OpenStream(std::vector<KeyRange> ranges) {
    ScanSpec spec = spec_;
    spec.ranges = std::move(ranges);
    spec.row_limit = stream_limit_;
    STELE_ASSIGN_OR_RETURN(stream_,
                           work_->client.data.Scan(table_, std::move(spec), ScanMode::kRows));
    plain_ = {};
    next_plain_ = 0;
    streamed_rows_ = 0;
    batch_edge_.reset();
    return {};
  }

  Status Fetch() {
    STELE_ASSIGN_OR_RETURN(const CallContext context, work_->stepper.Timely());
    STELE_RETURN_IF_ERROR(stream_->Next(context, plain_));
    next_plain_ = 0;
    streamed_rows_ += std::ranges::count(plain_.rows, false, &RowBatch::Item::partial);
    if (plain_.last && !IsStreamCutShort()) {
      batch_edge_ = tablet_edge_;
    } else if (!plain_.rows.empty()) {
      batch_edge_ = EdgeAt(plain_.rows.back().key);
    } else if (plain_.last) {
      EndStream();
    }
    return {};
  }

  bool IsStreamCutShort() const { return stream_limit_ != 0 && streamed_rows_ >= stream_limit_; }

  void EndStream() {
    if (IsStreamCutShort()) stream_limit_ *= 2;
    stream_.reset();
  }

  Status BeginStretch() {
    if (!batch_edge_) return Fetch();
    std::vector<TxnItem> items = WrittenUpTo(*batch_edge_);
    std::string edge =
        items.size() < kMaxWrittenRowsPerStretch ? *batch_edge_ : EdgeAt(items.back().row);
    std::vector<std::string> keys;
    keys.reserve(items.size());
    for (const TxnItem& item : items) keys.push_back(item.row);
    ScanSpec whole = spec_;
    whole.reversed = whole.partial_rows = false;
    STELE_ASSIGN_OR_RETURN(written_, work_->Read(std::move(items), whole));

    stretch_.clear();
    size_t taken = 0;
    const auto take_written = [&] {
      const Row& row = written_[taken++].cells;
      if (row.empty()) return;
      stretch_.push_back({{row.key(), RowAccess::Cells(row)}, &RowAccess::Names(row)});
    };
    for (; next_plain_ < plain_.rows.size(); ++next_plain_) {
      const RowBatch::Item& item = plain_.rows[next_plain_];
      if (spec_.reversed ? item.key < edge : !edge.empty() && item.key >= edge) break;
      while (taken < keys.size() && (keys[taken] < item.key) != spec_.reversed) take_written();
      if (!IsWritten(item.key)) stretch_.push_back({item, &plain_.names});
    }
    while (taken < keys.size()) take_written();
    next_ = 0;
    stretch_edge_ = std::move(edge);
    checked_at_.reset();
    return {};
  }

  void EndStretch() {
    if (std::exchange(stretch_edge_, std::nullopt) != batch_edge_) return;
    batch_edge_.reset();
    if (plain_.last) EndStream();
  }

  // Whether what is left of the stretch held at the moment of the transaction's other reads. If
  // not, it drops the stream.
  Result<bool> CheckStretch(const std::string& edge) {
    const ReadSet& reads = work_->reads;
    if (!work_->options.consistent_reads || checked_at_ == reads.moment()) return true;
    if (!checked_at_ || !reads.IsQuietSince(checked_)) {
      TxnRequest request{.step = TxnStep::kValidate, .txn = {work_->stepper.id()}};
      for (KeyRange& rows : UnreadUpTo(edge)) {
        request.items.push_back(
            {table_, std::move(rows.start), std::move(rows.end), stamped_.stamp});
      }
      if (request.items.empty()) return true;
      STELE_ASSIGN_OR_RETURN(const TxnReply reply, work_->stepper.Try(request));
      if (const Status failure = FirstFailure(reply); !failure.ok()) {
        if (failure.code() != Code::kConflict || ++restarts_ > kMaxRestarts) return failure;
        stream_limit_ = restarts_ == 1 ? kRowsAfterRestart : 1;
        stream_.reset();
        stretch_edge_.reset();
        return false;
      }
      for (const TxnOutcome& outcome : reply.outcomes) {
        if (outcome.tablet != stamped_.tablet) stamped_.tablet = 0;
      }
      checked_ = {stamped_.tablet, reply.outcomes.front().stamp};
    }
    checked_at_ = reads.moment();
    return true;
  }

  // Moves the rows up to `edge` from unread_ to the read set.
  Status Consume(const std::string& edge) {
    const KeyRange passed = UpTo(edge);
    while (!unread_.empty()) {
      KeyRange& range = spec_.reversed ? unread_.back() : unread_.front();
      KeyRange rows = range.Intersect(passed);
      if (rows.IsEmpty()) break;
      restarts_ = 0;
      if (span_ && CanGrow(work_->reads.spans()[*span_].seen)) {
        work_->reads.Extend(*span_, rows);
      } else {
        STELE_RETURN_IF_ERROR(work_->Hold(1, rows.start.size() + rows.end.size()));
        span_ = work_->reads.Add({table_, rows.start, rows.end, stamped_});
      }
      if (!work_->options.consistent_reads) work_->is_coherent = false;
      if (rows != range) {
        (spec_.reversed ? range.end : range.start) = edge;
        break;
      }
      spec_.reversed ? unread_.pop_back() : unread_.pop_front();
      span_.reset();
    }
    return {};
  }

  // Whether a span's stamp is good for the rows to come. After a split it may have been advanced by
  // the other half, whose sequences mean nothing to them.
  bool CanGrow(const Sighting& seen) const {
    if (seen.tablet != stamped_.tablet) return false;
    return seen.tablet != 0 || (seen.stamp.epoch == stamped_.stamp.epoch &&
                                seen.stamp.sequence == stamped_.stamp.sequence);
  }

  std::string EdgeAt(std::string_view key) const {
    return spec_.reversed ? std::string(key) : KeyRange::After(key);
  }
  KeyRange UpTo(const std::string& edge) const {
    return spec_.reversed ? KeyRange{edge, ""} : KeyRange{"", edge};
  }

  // In the scan's order.
  std::vector<KeyRange> UnreadUpTo(const std::string& edge) const {
    const KeyRange passed = UpTo(edge);
    std::vector<KeyRange> ranges;
    for (size_t i = 0; i < unread_.size(); ++i) {
      KeyRange rows = unread_[spec_.reversed ? unread_.size() - 1 - i : i].Intersect(passed);
      if (rows.IsEmpty()) break;
      ranges.push_back(std::move(rows));
    }
    return ranges;
  }

  bool IsWritten(std::string_view key) const {
    if (mutations_ == 0) return false;
    const auto found = work_->writes.find({table_, std::string(key)});
    return found != work_->writes.end() && found->second.serials.front() < mutations_;
  }

  // In the scan's order, and no more than go in a stretch.
  std::vector<TxnItem> WrittenUpTo(const std::string& edge) const {
    std::vector<TxnItem> items;
    if (mutations_ == 0) return items;
    const auto& writes = work_->writes;
    for (const KeyRange& rows : UnreadUpTo(edge)) {
      auto first = writes.lower_bound({table_, rows.start});
      auto last = writes.lower_bound({rows.end.empty() ? table_ + 1 : table_, rows.end});
      while (first != last && items.size() < kMaxWrittenRowsPerStretch) {
        const auto& [name, written] = spec_.reversed ? *--last : *first++;
        if (written.serials.front() < mutations_) {
          items.push_back(work_->ItemToRead(name, mutations_));
        }
      }
    }
    return items;
  }

  const std::shared_ptr<Workspace> work_;
  const TableId table_;
  const uint32_t mutations_;  // How many of the transaction's it shows.
  ScanSpec spec_;             // With no ranges, offsets or limits.
  Allowance allowance_;
  std::deque<KeyRange> unread_;
  uint64_t stream_limit_;  // In rows. 0 is none.
  unsigned restarts_ = 0;
  bool has_begun_ = false;
  bool is_mid_row_ = false;

  // Of the present stream.
  std::unique_ptr<RowStream> stream_;
  Sighting stamped_;
  std::string tablet_edge_;
  uint64_t streamed_rows_ = 0;
  std::optional<uint32_t> span_;  // In the read set. It adjoins unread_.
  RowBatch plain_;
  size_t next_plain_ = 0;
  std::optional<std::string> batch_edge_;  // Unset once the batch is used up.

  // Of the present stretch.
  std::optional<std::string> stretch_edge_;  // Unset if there is none.
  std::vector<TxnOutcome> written_;
  std::vector<Merged> stretch_;
  size_t next_ = 0;
  std::optional<uint64_t> checked_at_;  // The read set's moment when it was last found to hold.
  Sighting checked_;
};

}  // namespace

std::unique_ptr<Cursor> NewGuardedScan(std::shared_ptr<Workspace> work, TableId table,
                                       ScanSpec spec) {
  return std::make_unique<GuardedScan>(std::move(work), table, std::move(spec));
}

}  // namespace stele::txn
