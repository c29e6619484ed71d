#include "tablet/tablet_writer.h"

#include <thread>

#include "base/errors.h"
#include "base/hash.h"
#include "base/per_thread.h"
#include "model/time_scale.h"
#include "stele/limits.h"
#include "tablet/memtable_merger.h"
#include "tablet/mutation_encoder.h"
#include "tablet/point_read.h"
#include "tablet/receipts.h"

namespace stele {
namespace {

// Writers that do not wait for the log are held back once this much of it is only in memory.
constexpr uint64_t kMaxUnwrittenBytes = uint64_t{8} << 20;
// Leaves room in a log record for the receipt, which repeats what appends produced.
constexpr size_t kMaxRecordBytes = size_t{448} << 20;
constexpr size_t kRangeDeletesPerFlush = 256;

// Waits about as long as a small write takes, and no longer.
bool LockSoon(std::unique_lock<std::mutex>& lock) {
  for (int tries = 0; tries < 8; ++tries) {
    if (lock.try_lock()) return true;
    std::this_thread::yield();
  }
  return false;
}

}  // namespace

// Kept by thread, not by tablet, since there are far fewer of those.
struct TabletWriter::Scratch {
  MutationSteps mutation;
  MutationEncoder encoder;
  MemtableMerger merger;
  LogRecordBuilder record;
  bool missed_cache = false;  // Why the last attempt would have blocked.
};

TabletWriter::TabletWriter(TabletId id, VersionSlot& slot, std::shared_ptr<LogWriter> log,
                           MemtableMeter& meter, uint64_t flush_bytes)
    : id_(id),
      slot_(slot),
      log_(std::move(log)),
      meter_(meter),
      flush_bytes_(flush_bytes),
      layout_(slot.Current()->layout),
      clock_(slot.Current()->clock),
      rows_(slot.Current()->rows),
      generation_(slot.Current()->generations.back()),
      sealed_sequence_(slot.Current()->flushed_sequence),
      last_sequence_(sealed_sequence_),
      last_automatic_(clock_->Raise(kMinTimestamp)) {}

Result<std::optional<WriteTicket>> TabletWriter::Write(const WriteRequest& request,
                                                       std::span<const uint32_t> indexes,
                                                       bool may_block,
                                                       std::vector<RowOutcome>& outcomes) {
  if (log_ == nullptr) return std::nullopt;
  if (log_->unwritten_bytes() > kMaxUnwrittenBytes && !log_->failed()) {
    if (!may_block) return WouldBlock();
    if (!log_->Wait({.written = log_->end()}).ok()) return std::nullopt;
  }
  std::optional<ReadPlan> condition;
  if (request.condition != nullptr) {
    STELE_RETURN_IF_ERROR(condition.emplace().Compile(request.condition->read, *layout_));
  }
  Attempt attempt{request, condition ? &*condition : nullptr, false, 0, PerThread<Scratch>()};
  if (request.rows.size() == 1) {
    // A row that has to be read from disk is fetched without the lock, so that others can go on.
    auto ticket = TryWrite(attempt, indexes, outcomes);
    if (!may_block || ticket.status().code() != Code::kWouldBlock) return ticket;
    if (attempt.scratch.missed_cache) {
      const Snapshot snapshot(slot_.Current(), kMaxSequence);
      const std::string_view row = request.rows.front().row;
      const auto is_users = [](const TabletFile& file) { return file.ref.group != kReceiptGroup; };
      // The next attempt reports whatever fails here, if it needs that file.
      (void)RowLookup().Gather(snapshot, {row, Hash(row)}, kFirstUserGroup, is_users, {});
    }
  }
  if (!may_block) return WouldBlock();
  attempt.may_block = true;
  return TryWrite(attempt, indexes, outcomes);
}

Result<std::optional<WriteTicket>> TabletWriter::TryWrite(Attempt attempt,
                                                          std::span<const uint32_t> indexes,
                                                          std::vector<RowOutcome>& outcomes) {
  const WriteRequest& request = attempt.request;
  attempt.scratch.missed_cache = false;
  std::unique_lock lock(mutex_, std::defer_lock);
  if (attempt.may_block) {
    lock.lock();
  } else if (!LockSoon(lock)) {
    return WouldBlock();
  }
  if (stopped_ || refused_ || log_->failed()) return std::nullopt;
  attempt.sequence = last_sequence_;
  attempt.now_nanos = clock_->Now();

  std::vector<RowOutcome> redeemed;
  std::vector<uint32_t> unredeemed;
  if (request.is_retry && request.token) {
    unredeemed.assign(indexes.begin(), indexes.end());
    STELE_RETURN_IF_ERROR(RedeemReceipts({slot_.Current(), last_sequence_}, request,
                                         attempt.may_block, unredeemed, redeemed));
    indexes = unredeemed;
  }

  LogRecordBuilder& record = attempt.scratch.record;
  record.Start();
  std::vector<RowOutcome> fresh;
  std::optional<KeyRange> deleted;
  if (request.delete_rows == nullptr) {
    for (const uint32_t index : indexes) {
      RowOutcome outcome{.index = index};
      outcome.status = WriteRow(attempt, request.rows[index], outcome);
      if (outcome.status.code() == Code::kWouldBlock) {
        attempt.scratch.missed_cache = true;
        return outcome.status;
      }
      if (!outcome.status.ok() || !outcome.condition_held || !outcome.cells.empty()) {
        fresh.push_back(std::move(outcome));
      }
    }
  } else if (!indexes.empty()) {
    deleted = request.delete_rows->Intersect(rows_);
    record.StartItem(LogItem::Kind::kRangeDelete, ++attempt.sequence, deleted->start)
        .Append(deleted->end);
    record.EndItem();
  }
  if (const Sequence written = attempt.sequence; written != last_sequence_) {
    if (request.token) AddReceipt(attempt, indexes, fresh);
    if (!Commit(attempt, deleted, written)) return std::nullopt;
  }
  std::ranges::move(redeemed, std::back_inserter(outcomes));
  std::ranges::move(fresh, std::back_inserter(outcomes));
  return WriteTicket{log_, goal_, slot_.visible(), last_sequence_, IsFull()};
}

Status TabletWriter::ChooseBranch(Attempt& attempt, const RowWrite& write, Timestamp now,
                                  RowOutcome& outcome) {
  // Whether a request is valid must not depend on the data, so both branches are checked.
  MutationSteps& mutation = attempt.scratch.mutation;
  const std::string_view otherwise = attempt.request.otherwise;
  if (!otherwise.empty()) STELE_RETURN_IF_ERROR(mutation.Parse(otherwise, *layout_, now));
  STELE_RETURN_IF_ERROR(mutation.Parse(write.operations, *layout_, now));
  STELE_ASSIGN_OR_RETURN(const bool has_cells,
                         HasCells({slot_.Current(), attempt.sequence}, *attempt.condition,
                                  write.row, attempt.may_block));
  outcome.condition_held = has_cells == attempt.request.condition->expect_cells;
  if (outcome.condition_held) return {};
  if (!otherwise.empty()) return mutation.Parse(otherwise, *layout_, now);
  mutation.steps.clear();
  mutation.uses_clock = false;
  return {};
}

Status TabletWriter::WriteRow(Attempt& attempt, const RowWrite& write, RowOutcome& outcome) {
  STELE_RETURN_IF_ERROR(CheckRowKey(write.row));
  if (write.operations.size() <= 1 && attempt.request.otherwise.size() <= 1) {
    return Invalid("the mutation of row {} has no operations", Quoted(write.row));
  }
  const int64_t tick = NanosPerTick(layout_->schema().unit);
  const Timestamp now = tick == 1 ? std::max(attempt.now_nanos, last_automatic_ + 1)
                                  : FloorDivide(attempt.now_nanos, tick);
  Scratch& scratch = attempt.scratch;
  STELE_RETURN_IF_ERROR(attempt.condition != nullptr
                            ? ChooseBranch(attempt, write, now, outcome)
                            : scratch.mutation.Parse(write.operations, *layout_, now));

  const RowTarget target{write.row,        slot_, *layout_, attempt.sequence + 1, attempt.now_nanos,
                         attempt.may_block};
  Buffer& out = scratch.record.StartItem(LogItem::Kind::kRow, target.sequence, write.row);
  Result<std::string_view> run =
      scratch.encoder.Encode(scratch.mutation, target, out, outcome.cells);
  if (run.ok() && out.size() > kMaxRecordBytes) {
    run = Invalid("a request would store over {} bytes in one tablet", kMaxRecordBytes);
  }
  if (!run.ok()) outcome.cells = Row();
  if (!run.ok() || run->empty()) {
    scratch.record.DropItem();
    return run.status();
  }
  scratch.record.EndItem();
  if (scratch.mutation.uses_clock && tick == 1) attempt.now_nanos = last_automatic_ = now;
  Apply({LogItem::Kind::kRow, ++attempt.sequence, write.row, *run}, attempt.now_nanos, scratch);
  return {};
}

void TabletWriter::AddReceipt(Attempt& attempt, std::span<const uint32_t> indexes,
                              std::span<const RowOutcome> outcomes) {
  const std::string key = ReceiptKey(attempt.request.token);
  LogItem item{LogItem::Kind::kReceipt, ++attempt.sequence, key};
  Buffer& out = attempt.scratch.record.StartItem(item.kind, item.sequence, key);
  item.body = EncodeReceipt(indexes, outcomes, item.sequence, attempt.now_nanos, out);
  attempt.scratch.record.EndItem();
  Apply(item, attempt.now_nanos, attempt.scratch);
}

bool TabletWriter::Commit(Attempt& attempt, const std::optional<KeyRange>& deleted,
                          Sequence deleted_at) {
  if (generation_->log_start.load(std::memory_order_relaxed) == kNoLogPosition) {
    generation_->log_start = log_->end();
  }
  LogRecordBuilder& record = attempt.scratch.record;
  const Result<LogPosition> end =
      log_->Append(id_, record.Finish(clock_->Raise(attempt.now_nanos)));
  record.Start();  // Lets go of a big one's memory.
  refused_ = !end.ok();
  if (refused_) return false;
  if (deleted) {
    Apply({LogItem::Kind::kRangeDelete, deleted_at, deleted->start, deleted->end},
          attempt.now_nanos, attempt.scratch);
  }
  last_sequence_ = attempt.sequence;
  if (attempt.request.durability == Durability::kSync) goal_.synced = *end;
  if (attempt.request.durability == Durability::kOs) goal_.written = *end;
  return true;
}

void TabletWriter::Apply(const LogItem& item, int64_t now_nanos, Scratch& scratch) {
  if (item.kind == LogItem::Kind::kRangeDelete) {
    ++range_deletes_;
    generation_->charge.Add(sizeof(RangeDelete) + item.key.size() + item.body.size());
    slot_.Edit([&item](TabletVersion& version) {
      std::vector<RangeDelete> deletes;
      if (version.range_deletes != nullptr) deletes = version.range_deletes->all();
      deletes.push_back({{std::string(item.key), std::string(item.body)}, item.sequence});
      version.SetRangeDeletes(std::move(deletes));
    });
    return;
  }
  const bool is_row = item.kind == LogItem::Kind::kRow;
  Memtable& memtable = is_row ? generation_->rows : generation_->receipts;
  Memtable::Node& node = memtable.Insert(item.key, Hash(item.key), item.sequence, item.body);
  if (is_row) scratch.merger.Tidy(memtable, node, slot_, now_nanos);
}

Status TabletWriter::Replay(std::string_view record) {
  const std::lock_guard lock(mutex_);
  LogRecordReader reader(record);
  for (LogItem item; reader.Next(item);) {
    if (item.sequence <= last_sequence_) continue;
    replayed_nanos_ = reader.clock_nanos();
    clock_->Raise(replayed_nanos_);
    Apply(item, replayed_nanos_, PerThread<Scratch>());
    last_sequence_ = item.sequence;
  }
  slot_.visible()->Raise(last_sequence_);
  return reader.status();
}

void TabletWriter::Seal() {
  const std::lock_guard lock(mutex_);
  if (last_sequence_ == sealed_sequence_) return;
  generation_->last_sequence = sealed_sequence_ = last_sequence_;
  // During a replay, later writes may be waiting in the log, so the time of day will not do.
  generation_->sealed_nanos = log_ != nullptr ? clock_->Now() : replayed_nanos_;
  if (log_ != nullptr) generation_->log_end = log_->end();
  generation_ = std::make_shared<Generation>(meter_);
  range_deletes_ = 0;
  slot_.Edit([this](TabletVersion& version) { version.generations.push_back(generation_); });
}

bool TabletWriter::IsFull() const {
  return last_sequence_ != sealed_sequence_ &&
         (generation_->charge.bytes() >= flush_bytes_ || range_deletes_ >= kRangeDeletesPerFlush);
}

bool TabletWriter::WantsFlush() {
  const std::lock_guard lock(mutex_);
  return IsFull();
}

void TabletWriter::set_stopped(bool stopped) {
  const std::lock_guard lock(mutex_);
  stopped_ = stopped;
}

bool TabletWriter::IsStopped() {
  const std::lock_guard lock(mutex_);
  return stopped_ || refused_;
}

}  // namespace stele
