// The ranges are cut into parts where tablets end. Each part is a scan of its own, which follows
// splits and moves, so a stale cut does no harm. The reader takes the parts' batches in order.
//
// Waking a thread takes longer than most searches of a cached tablet. So a part is first tried on
// the reader's thread, without blocking, and helpers are called only once that has left one
// unfinished. They then run a window of the later parts, until their batches fill a buffer.
//
// The reader runs the first part itself unless a helper is in the midst of it, and a helper waits
// for nothing but its own part. So a busy executor costs speed, and never progress.
#include "service/parallel_scan.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <iterator>
#include <list>
#include <mutex>
#include <new>
#include <string>
#include <utility>

#include "base/errors.h"
#include "service/allowance.h"
#include "service/request_rules.h"
#include "stele/limits.h"

namespace stele {
namespace {

constexpr size_t kMaxWindow = 16;
// Each part that is running may add one batch to this.
constexpr size_t kBufferBytes = size_t{4} << 20;
// A batch is joined by those after it until it has this much, or this many.
constexpr size_t kBatchBytes = size_t{256} << 10;
constexpr size_t kMaxJoinedBatches = 128;
// A scan whose tries have looked at this many rows is worth waking threads for.
constexpr uint64_t kMaxTriedRows = 2048;
// For finding a tablet whose turn has not yet come.
constexpr Duration kLookAheadTimeout = std::chrono::seconds(1);

bool TestsContents(const Filter& filter, size_t depth = 1) {
  using Kind = Filter::Kind;
  if (filter.kind > Kind::kNot) {
    return filter.kind != Kind::kRowMatches && filter.kind != Kind::kFamilyIs &&
           filter.kind != Kind::kCellsBetween;
  }
  return depth < kMaxFilterDepth && std::ranges::any_of(filter.children, [=](const Filter& child) {
           return TestsContents(child, depth + 1);
         });
}

// A tablet holds its nearest rows until they are read. All together hold no more than one may.
size_t WidestWindow(const ScanSpec& spec) {
  const uint64_t rows = spec.nearest ? std::max<uint64_t>(spec.nearest->count, 1) : 1;
  return std::clamp<uint64_t>(kMaxNearestRows / rows, 1, kMaxWindow);
}

// A part's batch with bytes of its own, or its failure.
struct Fetched {
  Status status;
  RowBatch batch;
  Buffer bytes;

  void Keep() {
    size_t total = batch.reached.size();
    for (const RowBatch::Item& row : batch.rows) total += row.key.size() + row.cells.size();
    bytes.Room(total);
    const auto keep = [this](std::string_view& view) {
      bytes.Append(view);
      view = bytes.view().substr(bytes.size() - view.size());
    };
    for (RowBatch::Item& row : batch.rows) {
      keep(row.key);
      keep(row.cells);
    }
    if (!batch.reached.empty()) keep(batch.reached);
  }

  size_t size() const {
    return sizeof(Fetched) + bytes.size() + batch.rows.size() * sizeof(RowBatch::Item);
  }
};

// What the reader shares with the helpers.
struct Common {
  std::unique_ptr<ScanSite> site;
  ScanSpec spec;  // With no ranges, offsets or limits.
  // These two are set before the first task is posted.
  std::string principal;
  CallContext context;
  std::atomic<bool> is_dropped = false;

  std::mutex mutex;
  std::condition_variable fetched;
  size_t buffered_bytes = 0;
};

class Part : public std::enable_shared_from_this<Part> {
 public:
  // `share` has just its ranges, offsets and limits.
  Part(std::shared_ptr<Common> common, ScanSpec share)
      : common_(std::move(common)), share_(std::move(share)) {}

  // Fetches its first batch if that needs no waiting, and returns how many rows it looked at.
  uint64_t Try(CallContext context) {
    context.may_block = false;
    std::list<Fetched> fetched = Fetch(context);
    if (fetched.front().status.code() == Code::kWouldBlock) return 0;
    const RowBatch& batch = fetched.front().batch;
    const uint64_t rows = batch.rows.size() + batch.counted_rows + batch.dropped_rows;
    const std::lock_guard lock(common_->mutex);
    Deliver(fetched);
    return rows;
  }

  // Has the helpers fetch its batches, for as long as the buffer has room.
  void Offer() {
    std::unique_lock lock(common_->mutex);
    if (state_ != State::kIdle || common_->buffered_bytes >= kBufferBytes) return;
    state_ = State::kOffered;
    lock.unlock();
    // A task that is still queued must hold nothing of the site's.
    common_->site->Post([weak = weak_from_this()] {
      if (const std::shared_ptr<Part> part = weak.lock()) part->Help();
    });
  }

  // Returns once it has a batch ready.
  void Await(const CallContext& context) {
    std::unique_lock lock(common_->mutex);
    common_->fetched.wait(lock, [this] { return !ready_.empty() || state_ != State::kRunning; });
    if (ready_.empty()) Run(context, lock);
  }

  // Its first batch that is ready, if there is one. It stays where it is until it is taken.
  Fetched* Peek() {
    const std::lock_guard lock(common_->mutex);
    return ready_.empty() ? nullptr : &ready_.front();
  }

  void TakeInto(std::list<Fetched>& taken) {
    const std::lock_guard lock(common_->mutex);
    common_->buffered_bytes -= ready_.front().size();
    taken.splice(taken.end(), ready_, ready_.begin());
  }

 private:
  enum class State : uint8_t { kIdle, kOffered, kRunning, kEnded };

  // One batch to a task, so that scans take turns, and closing a site waits for no more.
  void Help() {
    std::unique_lock lock(common_->mutex);
    if (state_ != State::kOffered || common_->is_dropped) return;
    if (common_->buffered_bytes >= kBufferBytes) {
      state_ = State::kIdle;
      return;
    }
    Run(common_->context, lock);
    lock.unlock();
    common_->fetched.notify_one();
    Offer();
  }

  void Run(const CallContext& context, std::unique_lock<std::mutex>& lock) {
    state_ = State::kRunning;
    lock.unlock();
    std::list<Fetched> fetched = Fetch(context);
    lock.lock();
    Deliver(fetched);
  }

  // Returns a list of one.
  std::list<Fetched> Fetch(const CallContext& context) {
    std::list<Fetched> list(1);
    Fetched& fetched = list.front();
    try {
      if (stream_ == nullptr) stream_ = common_->site->Open(WholeSpec(), common_->is_dropped);
      fetched.status = stream_->Next(context, fetched.batch);
      if (fetched.status.ok()) fetched.Keep();
    } catch (const std::bad_alloc&) {
      fetched.status = Fail(Code::kOverloaded, "out of memory");
    }
    if (!fetched.status.ok()) fetched.batch = {.last = true};
    if (fetched.batch.last) stream_.reset();
    return list;
  }

  ScanSpec WholeSpec() const {
    ScanSpec spec = common_->spec;
    spec.ranges = share_.ranges;
    spec.row_offset = share_.row_offset;
    spec.cell_offset = share_.cell_offset;
    spec.row_limit = share_.row_limit;
    spec.cell_limit = share_.cell_limit;
    return spec;
  }

  // REQUIRES: the mutex is held.
  void Deliver(std::list<Fetched>& fetched) {
    state_ = fetched.front().batch.last ? State::kEnded : State::kIdle;
    common_->buffered_bytes += fetched.front().size();
    ready_.splice(ready_.end(), fetched);
  }

  const std::shared_ptr<Common> common_;
  const ScanSpec share_;
  std::unique_ptr<RowStream> stream_;  // For whoever is running it.

  // Guarded by the mutex.
  State state_ = State::kIdle;
  std::list<Fetched> ready_;
};

// An offset is handed from part to part, and none runs ahead until it is used up. Limits are
// applied here, and a part has what was left of them when it was made.
class ParallelScan final : public RowStream {
 public:
  ParallelScan(std::unique_ptr<ScanSite> site, ScanSpec spec)
      : row_offset_(std::exchange(spec.row_offset, 0)),
        cell_offset_(std::exchange(spec.cell_offset, 0)),
        has_limit_(spec.row_limit != 0 || spec.cell_limit != 0),
        allowance_(spec),
        window_(has_limit_ ? 1 : WidestWindow(spec)),
        ranges_(std::exchange(spec.ranges, {})) {
    NormalizeRanges(ranges_);
    unassigned_ = ranges_;
    common_->site = std::move(site);
    common_->spec = std::move(spec);
  }

  ~ParallelScan() override { common_->is_dropped = true; }

  Status Next(const CallContext& context, RowBatch& batch) override {
    batch = {.rows = std::move(batch.rows)};
    batch.rows.clear();
    shown_.clear();
    STELE_RETURN_IF_ERROR(Fill(context, batch));
    batch.last = IsOver();
    batch.row_offset_left = row_offset_;
    batch.cell_offset_left = cell_offset_;
    if (batch.last) {
      common_->is_dropped = true;
      parts_.clear();
    } else if (needs_help_) {
      LookAhead(context);
    }
    return {};
  }

 private:
  bool IsOver() const { return allowance_.IsSpent() || (parts_.empty() && unassigned_.empty()); }

  // It waits at most once, and not with rows in hand.
  Status Fill(const CallContext& context, RowBatch& batch) {
    bool has_waited = false;
    for (size_t bytes = 0; bytes < kBatchBytes && shown_.size() < kMaxJoinedBatches && !IsOver();) {
      const bool is_due = has_waited || !batch.rows.empty();
      if (parts_.empty()) {
        CallContext finding = context;
        finding.may_block = context.may_block && !is_due;
        if (Status status = AddPart(finding); !status.ok()) return is_due ? Status() : status;
      }
      Part& part = *parts_.front();
      Fetched* next = part.Peek();
      if (next == nullptr) {
        needs_help_ = true;
        if (is_due) break;
        if (!context.may_block) return WouldBlock();
        LookAhead(context);
        part.Await(context);
        has_waited = true;
        continue;
      }
      if (!next->status.ok()) return batch.rows.empty() ? next->status : Status();
      if (!CanJoin(batch, next->batch)) break;
      part.TakeInto(shown_);
      bytes += next->bytes.size();
      Show(next->batch, batch);
      if (!next->batch.last) continue;
      parts_.pop_front();
      // So the work that a limit makes vain is no more than that which was needed.
      window_ = std::min(window_ + 1, WidestWindow(common_->spec));
    }
    return {};
  }

  static bool CanJoin(const RowBatch& batch, const RowBatch& more) {
    if (batch.rows.empty()) return true;
    return !batch.rows.back().partial && (more.rows.empty() || more.names == batch.names);
  }

  void Show(RowBatch& from, RowBatch& batch) {
    const bool has_found = !from.rows.empty() || from.counted_rows > 0;
    if (has_found || from.last) {
      row_offset_ = has_found ? 0 : std::min(row_offset_, from.row_offset_left);
      cell_offset_ = has_found ? 0 : std::min(cell_offset_, from.cell_offset_left);
    }
    if (has_limit_) {
      // With no offset it admits each, and cuts only the last.
      for (RowBatch::Item& row : from.rows) {
        if (!allowance_.IsSpent() && allowance_.Admit(row)) batch.rows.push_back(row);
      }
    } else {
      batch.rows.insert(batch.rows.end(), from.rows.begin(), from.rows.end());
    }
    if (!from.rows.empty()) batch.names = std::move(from.names);
    batch.distances.insert(batch.distances.end(), from.distances.begin(), from.distances.end());
    std::ranges::move(from.reports, std::back_inserter(batch.reports));
    batch.reached = from.reached;
    batch.counted_rows += from.counted_rows;
    batch.counted_cells += from.counted_cells;
    batch.dropped_rows += from.dropped_rows;
    batch.dropped_cells += from.dropped_cells;
  }

  void LookAhead(CallContext context) {
    if (row_offset_ != 0 || cell_offset_ != 0) return;
    if (!std::exchange(has_looked_ahead_, true)) {
      common_->principal = context.principal;
      common_->context = {common_->principal, context.timeout, context.priority};
    }
    context.timeout = std::min(context.timeout, kLookAheadTimeout);
    for (size_t i = 0; i < window_; ++i) {
      // A failure will be met again in its turn.
      if (i == parts_.size() && (unassigned_.empty() || !AddPart(context).ok())) return;
      if (i > 0) parts_[i]->Offer();
    }
  }

  Status AddPart(const CallContext& context) {
    const bool reversed = common_->spec.reversed;
    const std::string& edge = reversed ? unassigned_.back().end : unassigned_.front().start;
    STELE_ASSIGN_OR_RETURN(const KeyRange tablet, common_->site->TabletAt(context, edge, reversed));
    ScanSpec share{.ranges = reversed ? TakeFrom(tablet.start) : TakeBefore(tablet.end),
                   .row_offset = row_offset_,
                   .cell_offset = cell_offset_};
    STELE_CHECK(!share.ranges.empty());
    allowance_.Limit(share);
    Part& part = *parts_.emplace_back(std::make_shared<Part>(common_, std::move(share)));
    if (common_->site->is_local() && tried_rows_ < kMaxTriedRows) tried_rows_ += part.Try(context);
    return {};
  }

  // These take the rows below `end`, and those from `start` on, out of unassigned_.
  std::vector<KeyRange> TakeBefore(const std::string& end) {
    std::vector<KeyRange> taken;
    while (!unassigned_.empty() && (end.empty() || unassigned_.front().start < end)) {
      KeyRange& range = unassigned_.front();
      if (!end.empty() && range.Contains(end)) {
        taken.push_back({std::exchange(range.start, end), end});
        break;
      }
      taken.push_back(std::move(range));
      unassigned_ = unassigned_.subspan(1);
    }
    return taken;
  }

  std::vector<KeyRange> TakeFrom(const std::string& start) {
    std::vector<KeyRange> taken;
    while (!unassigned_.empty()) {
      KeyRange& range = unassigned_.back();
      if (range.start < start) {
        if (range.Contains(start)) taken.push_back({start, std::exchange(range.end, start)});
        break;
      }
      taken.push_back(std::move(range));
      unassigned_ = unassigned_.first(unassigned_.size() - 1);
    }
    return taken;
  }

  const std::shared_ptr<Common> common_ = std::make_shared<Common>();
  uint64_t row_offset_;
  uint64_t cell_offset_;
  const bool has_limit_;
  Allowance allowance_;
  size_t window_;
  std::vector<KeyRange> ranges_;
  std::span<KeyRange> unassigned_;  // What no part has been given of those.
  std::deque<std::shared_ptr<Part>> parts_;
  std::list<Fetched> shown_;  // They hold the bytes of the last batch.
  uint64_t tried_rows_ = 0;
  bool needs_help_ = false;
  bool has_looked_ahead_ = false;
};

}  // namespace

std::optional<ScanExtent> ParallelExtent(const ScanSpec& spec, ScanMode mode) {
  const bool counts = mode != ScanMode::kRows;
  if (!counts && spec.row_conditions.empty() && !spec.nearest && !TestsContents(spec.filter)) {
    return std::nullopt;
  }
  // A sieve may end the whole scan, and a count cannot be cut short afterward. A tablet is left to
  // refuse a limit on the nearest rows.
  const bool has_limit = spec.row_limit != 0 || spec.cell_limit != 0;
  if (spec.sieve || (has_limit && (counts || spec.nearest))) return std::nullopt;
  if (spec.ranges.empty()) return ScanExtent();
  const KeyRange* first = nullptr;
  const KeyRange* last = nullptr;
  for (const KeyRange& range : spec.ranges) {
    if (range.IsEmpty()) continue;
    if (first == nullptr || range.start < first->start) first = &range;
    if (last == nullptr || range.end.empty() || (!last->end.empty() && range.end > last->end)) {
      last = &range;
    }
  }
  if (first == nullptr) return std::nullopt;
  return ScanExtent{first->start, last->end};
}

std::unique_ptr<RowStream> NewParallelScan(std::unique_ptr<ScanSite> site, ScanSpec spec) {
  return std::make_unique<ParallelScan>(std::move(site), std::move(spec));
}

}  // namespace stele
