#include "tablet/tablet_writer.h"

#include <array>
#include <thread>

#include "base/errors.h"
#include "base/hash.h"
#include "base/per_thread.h"
#include "base/prefetch.h"
#include "model/replica_rules.h"
#include "model/row_key.h"
#include "model/time_scale.h"
#include "service/request_rules.h"
#include "stele/limits.h"
#include "tablet/memtable_merger.h"
#include "tablet/mutation_encoder.h"
#include "tablet/point_read.h"
#include "tablet/receipts.h"
#include "tablet/recent_changes.h"
#include "tablet/replica_state.h"

namespace stele {
namespace {

// Writers that do not wait for the log are held back once this much of it is only in memory.
constexpr uint64_t kMaxUnwrittenBytes = uint64_t{8} << 20;
// Leaves room in a log record for the receipt, which repeats what appends produced.
constexpr size_t kMaxRecordBytes = size_t{448} << 20;
constexpr size_t kRangeDeletesPerFlush = 256;
// A note is charged to the table of intents. This much more makes its generation worth a flush.
constexpr size_t kBytesPerNoteItem = 64;
// How far ahead of the row that it writes a batch asks the processor for memory.
constexpr size_t kRowsAhead = 2;
constexpr size_t kKeptRunBytes = size_t{256} << 10;

// Unless it may block, it waits about as long as a small write takes, and no longer.
bool TakeWriteLock(std::unique_lock<std::mutex>& lock, bool may_block) {
  if (may_block) {
    lock.lock();
    return true;
  }
  for (int tries = 0; tries < 8; ++tries) {
    if (lock.try_lock()) return true;
    std::this_thread::yield();
  }
  return false;
}

void KeepChangesIfDue(const TabletVersion& version, Generation& generation) {
  if (version.changes) generation.changes = std::make_shared<RecentChanges>(generation.charge);
}

}  // namespace

// Kept by thread, not by tablet, since there are far fewer of those.
struct TabletWriter::Scratch {
  MutationSteps mutation;
  MutationEncoder encoder;
  MemtableMerger merger;
  LogRecordBuilder record;
  Buffer run;
  bool missed_cache = false;  // Why the last attempt would have blocked.
};

TabletWriter::TabletWriter(TabletId id, VersionSlot& slot, IntentTable& intents,
                           std::shared_ptr<LogWriter> log, MemtableMeter& meter, Dial flush_bytes)
    : id_(id),
      slot_(slot),
      intents_(intents),
      log_(std::move(log)),
      meter_(meter),
      flush_bytes_(flush_bytes),
      layout_(slot.Current()->layout),
      clock_(slot.Current()->clock),
      rows_(slot.Current()->rows),
      generation_(slot.Current()->generations.back()),
      sealed_sequence_(slot.Current()->flushed_sequence),
      last_sequence_(sealed_sequence_),
      last_automatic_(clock_->Raise(kMinTimestamp)) {
  KeepChangesIfDue(*slot.Current(), *generation_);
}

inline Result<bool> TabletWriter::AwaitRoom(bool may_block) {
  if (log_ == nullptr) return false;
  if (log_->unwritten_bytes() <= kMaxUnwrittenBytes || log_->failed()) return true;
  if (!may_block) return WouldBlock();
  return log_->Wait({.written = log_->end()}).ok();
}

Result<std::optional<WriteTicket>> TabletWriter::Write(const WriteRequest& request,
                                                       std::span<const uint32_t> indexes,
                                                       bool may_block,
                                                       std::vector<RowOutcome>& outcomes) {
  STELE_ASSIGN_OR_RETURN(const bool has_room, AwaitRoom(may_block));
  if (!has_room) return std::nullopt;
  std::optional<ReadPlan> condition;
  if (request.condition != nullptr) {
    if (!may_block && ReadPlan::IsSlowToCompile(request.condition->read)) return WouldBlock();
    STELE_RETURN_IF_ERROR(condition.emplace().Compile(request.condition->read, *layout_));
  }
  Attempt attempt{request, condition ? &*condition : nullptr, false, 0, PerThread<Scratch>()};
  if (may_block && request.is_retry && request.token) {
    // Only to fetch them without the lock. The attempt reports whatever fails here.
    (void)FindReceipts({slot_.Current(), kMaxSequence}, request, true);
  }
  if (request.rows.size() == 1) {
    // A row that has to be read from disk is fetched without the lock, so that others can go on.
    auto ticket = TryWrite(attempt, indexes, outcomes);
    if (!may_block || ticket.status().code() != Code::kWouldBlock) return ticket;
    if (attempt.scratch.missed_cache) {
      const Snapshot snapshot(slot_.Current(), kMaxSequence);
      const std::string_view row = request.rows.front().row;
      const auto is_users = [](const TabletFile& file) { return !file.ref.is_hidden(); };
      // The next attempt reports whatever fails here, if it needs that file.
      (void)RowLookup().Gather(snapshot, {row, Hash(row)}, kFirstUserGroup, is_users, {});
    }
  }
  if (!may_block) return WouldBlock();
  attempt.may_block = true;
  return TryWrite(attempt, indexes, outcomes);
}

Result<std::optional<WriteTicket>> TabletWriter::TryWrite(
    Attempt attempt, std::span<const uint32_t> indexes,
    std::vector<RowOutcome>& outcomes) noexcept {
  const WriteRequest& request = attempt.request;
  attempt.scratch.missed_cache = false;
  std::unique_lock lock(mutex_, std::defer_lock);
  if (!TakeWriteLock(lock, attempt.may_block)) return WouldBlock();
  if (stopped_ || refused_ || log_->failed()) return std::nullopt;
  STELE_RETURN_IF_ERROR(CheckNotReplica(layout_->schema()));
  if (hold_.Get() == TableHold::kWrites) [[unlikely]] {
    return HoldLatch::Refusal(Code::kUnavailable, TableHold::kWrites);
  }
  if (intents_.LocksRows() && !IntentsBefore(request, indexes).empty()) [[unlikely]] {
    return Fail(Code::kConflict, "a transaction has locked a row");
  }
  attempt.sequence = last_sequence_;
  attempt.now_nanos = clock_->Now();

  std::vector<std::string> receipts;
  if (request.token) {
    STELE_ASSIGN_OR_RETURN(
        receipts, FindReceipts({slot_.Current(), last_sequence_}, request, attempt.may_block));
  }
  attempt.scratch.record.Start();
  std::vector<RowOutcome> own;
  std::vector<RangeDelete> deletes;
  STELE_RETURN_IF_ERROR(request.delete_rows == nullptr ? WriteRows(attempt, receipts, indexes, own)
                                                       : DeleteRange(attempt, receipts, deletes));
  if (attempt.sequence != last_sequence_ && !Commit(attempt, deletes)) return std::nullopt;
  std::ranges::move(own, std::back_inserter(outcomes));
  return WriteTicket{log_, goal_, slot_.visible(), last_sequence_, IsFull()};
}

std::vector<Intent> TabletWriter::IntentsBefore(const WriteRequest& request,
                                                std::span<const uint32_t> indexes) const {
  if (request.delete_rows != nullptr) return intents_.Within(*request.delete_rows);
  std::vector<Intent> intents;
  for (const uint32_t index : indexes) {
    if (auto intent = intents_.On(request.rows[index].row)) intents.push_back(std::move(*intent));
  }
  return intents;
}

Result<std::optional<WriteTicket>> TabletWriter::WriteWhole(
    bool may_block, const std::function<Status(WriteTurn&)>& fill) noexcept {
  STELE_ASSIGN_OR_RETURN(const bool has_room, AwaitRoom(may_block));
  if (!has_room) return std::nullopt;
  std::unique_lock lock(mutex_, std::defer_lock);
  if (!TakeWriteLock(lock, may_block)) return WouldBlock();
  if (stopped_ || refused_ || log_->failed()) return std::nullopt;
  LogRecordBuilder& record = PerThread<Scratch>().record;
  record.Start();
  WriteTurn turn{slot_,  meter_,         {slot_.Current(), last_sequence_}, may_block,
                 record, last_sequence_, {clock_->Now(), last_automatic_}};
  STELE_RETURN_IF_ERROR(fill(turn));
  if (turn.sequence != last_sequence_) {
    const std::string_view bytes = record.Finish(clock_->Raise(turn.time.now_nanos));
    if (!Append(bytes, turn.durability)) return std::nullopt;
    last_automatic_ = turn.time.last_automatic;
    STELE_CHECK(ApplyRecord(bytes).ok());
    record.Start();  // Lets go of a big one's memory.
  }
  return WriteTicket{log_, goal_, slot_.visible(), last_sequence_, IsFull()};
}

bool TabletWriter::AwaitVisible() {
  std::unique_lock lock(mutex_);
  const LogGoal goal = goal_;
  const Sequence sequence = last_sequence_;
  lock.unlock();
  if (log_ != nullptr && !log_->Wait(goal).ok()) return false;
  slot_.visible()->Raise(sequence);
  return true;
}

WriteMark TabletWriter::Mark() {
  const std::lock_guard lock(mutex_);
  WriteMark mark{last_sequence_, log_ != nullptr ? log_->end() : 0, clock_->Now()};
  if (!intents_.LocksRows()) return mark;
  for (const auto& held : intents_.All()) {
    if (held->note.kind != TxnNote::Kind::kIntents) continue;
    mark.nanos = std::min(mark.nanos, held->note.due_nanos - held->note.lease.count());
  }
  return mark;
}

bool TabletWriter::AwaitDurable(const WriteMark& mark) {
  // What a tablet without a log has replayed was synced first.
  if (log_ == nullptr || mark.sequence <= slot_.Current()->flushed_sequence) return true;
  if (!log_->Wait({.synced = mark.log_end}).ok()) return false;
  slot_.visible()->Raise(mark.sequence);
  return true;
}

Status TabletWriter::WriteRows(Attempt& attempt, std::span<const std::string> receipts,
                               std::span<const uint32_t> indexes,
                               std::vector<RowOutcome>& outcomes) {
  const WriteRequest& request = attempt.request;
  std::vector<uint32_t> unredeemed;
  if (!receipts.empty()) {
    unredeemed.assign(indexes.begin(), indexes.end());
    for (const std::string& receipt : receipts) {
      STELE_RETURN_IF_ERROR(RedeemRows(receipt, request, *layout_, unredeemed, outcomes));
    }
    indexes = unredeemed;
  }
  const size_t redeemed = outcomes.size();
  size_t judged = 0;
  Status refusal;
  const auto hash_at = [&](size_t place) { return Hash(request.rows[indexes[place]].row); };
  std::array<uint64_t, kRowsAhead> hashes{};  // A ring of those of the next rows.
  for (; judged < indexes.size(); ++judged) {
    // The second hint reads the key that the first has fetched.
    if (judged + 2 * kRowsAhead < indexes.size()) {
      const RowWrite& later = request.rows[indexes[judged + 2 * kRowsAhead]];
      __builtin_prefetch(later.row.data());
      PrefetchTail(later.operations);
    }
    uint64_t& ahead = hashes[judged % kRowsAhead];
    const uint64_t hash = judged < kRowsAhead ? hash_at(judged) : ahead;
    if (judged + kRowsAhead < indexes.size()) {
      ahead = hash_at(judged + kRowsAhead);
      generation_->rows.ExpectInsert(ahead);
    }
    RowOutcome outcome{.index = indexes[judged]};
    outcome.status = WriteRow(attempt, request.rows[outcome.index], hash, outcome);
    if (outcome.status.code() == Code::kWouldBlock) {
      attempt.scratch.missed_cache = true;
      return outcome.status;
    }
    // The rest go back with it, or a later write to its row would overtake its retry.
    if (IsPassing(outcome.status)) {
      refusal = outcome.status;
      break;
    }
    if (!outcome.status.ok() || !outcome.condition_held || !outcome.cells.empty()) {
      outcomes.push_back(std::move(outcome));
    }
  }
  // A retry that writes nothing must still keep a late first sending from writing something.
  if (request.token && judged > 0 && (attempt.sequence != last_sequence_ || request.is_retry)) {
    AddReceipt(attempt, Receipt::OfRows(request, indexes.first(judged),
                                        std::span(outcomes).subspan(redeemed)));
  }
  for (const uint32_t index : indexes.subspan(judged)) outcomes.push_back({index, refusal});
  return {};
}

Status TabletWriter::DeleteRange(Attempt& attempt, std::span<const std::string> receipts,
                                 std::vector<RangeDelete>& deletes) {
  const KeyRange covered = attempt.request.delete_rows->Intersect(rows_);
  std::vector<KeyRange> pieces = {covered};
  for (const std::string& receipt : receipts) STELE_RETURN_IF_ERROR(RedeemRange(receipt, pieces));
  if (!pieces.empty() && slot_.Current()->RangeDeletesWeight() >= kMaxRangeDeletes) {
    return Fail(Code::kOverloaded, "too many deletes of ranges await compaction in tablet {}", id_);
  }
  LogRecordBuilder& record = attempt.scratch.record;
  for (const KeyRange& piece : pieces) {
    deletes.push_back({piece, ++attempt.sequence});
    record.StartItem(LogItem::Kind::kRangeDelete, attempt.sequence, piece.start).Append(piece.end);
    record.EndItem();
  }
  if (attempt.request.token && !pieces.empty()) {
    AddReceipt(attempt, Receipt::OfRange(covered, pieces));
  }
  return {};
}

Status TabletWriter::ChooseBranch(Attempt& attempt, const RowWrite& write, Timestamp now,
                                  RowOutcome& outcome) {
  // Whether a request is valid must not depend on the data, so both branches are checked.
  MutationSteps& mutation = attempt.scratch.mutation;
  const std::string_view otherwise = attempt.request.otherwise;
  if (!otherwise.empty()) STELE_RETURN_IF_ERROR(mutation.Parse(otherwise, *layout_, now));
  STELE_RETURN_IF_ERROR(mutation.Parse(write.operations, *layout_, now));
  const Snapshot snapshot{slot_.Current(), attempt.sequence};
  STELE_ASSIGN_OR_RETURN(
      std::optional<TimeRange> first,
      TimeOfFirstCell(snapshot, *attempt.condition, write.row, attempt.may_block));
  const Condition& condition = *attempt.request.condition;
  outcome.condition_held = first.has_value() == condition.expect_cells;
  if (outcome.condition_held) {
    if (condition.dates_puts && !first && mutation.uses_clock &&
        !condition.read.filter.PassesEverything()) {
      // A cell that the filter turned down would hide the put just the same.
      ScanSpec unfiltered = condition.read;
      unfiltered.filter = {};
      ReadPlan plan;
      STELE_RETURN_IF_ERROR(plan.Compile(unfiltered, *layout_));
      STELE_ASSIGN_OR_RETURN(first, TimeOfFirstCell(snapshot, plan, write.row, attempt.may_block));
    }
    const bool is_ahead = condition.dates_puts && first && first->min > now;
    return is_ahead ? mutation.Parse(write.operations, *layout_, now, first->max) : Status();
  }
  if (!otherwise.empty()) return mutation.Parse(otherwise, *layout_, now);
  mutation.steps.clear();
  mutation.uses_clock = false;
  return {};
}

Status TabletWriter::WriteRow(Attempt& attempt, const RowWrite& write, uint64_t hash,
                              RowOutcome& outcome) {
  STELE_RETURN_IF_ERROR(CheckRowKey(write.row));
  if (write.operations.size() <= 1 && attempt.request.otherwise.size() <= 1) {
    return Invalid("the mutation of row {} has no operations", Quoted(write.row));
  }
  const int64_t tick = NanosPerTick(layout_->schema().unit);
  const Timestamp now = AutomaticTimestamp(tick, attempt.now_nanos, last_automatic_);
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
  ApplyRow({LogItem::Kind::kRow, ++attempt.sequence, write.row, *run}, hash, attempt.now_nanos,
           scratch);
  return {};
}

void TabletWriter::AddReceipt(Attempt& attempt, const Receipt& receipt) {
  const std::string key = ReceiptKey(attempt.request);
  LogItem item{LogItem::Kind::kReceipt, ++attempt.sequence, key};
  Buffer& out = attempt.scratch.record.StartItem(item.kind, item.sequence, key);
  item.body = receipt.Encode(item.sequence, attempt.now_nanos, out);
  attempt.scratch.record.EndItem();
  Apply(item, attempt.now_nanos, attempt.scratch);
}

inline bool TabletWriter::Append(std::string_view record, Durability durability) {
  if (generation_->log_start.load(std::memory_order_relaxed) == kNoLogPosition) {
    generation_->log_start = log_->end();
  }
  const Result<LogPosition> end = log_->Append(id_, record);
  refused_ = !end.ok();
  if (refused_) return false;
  if (durability == Durability::kSync) goal_.synced = *end;
  if (durability == Durability::kOs) goal_.written = *end;
  return true;
}

bool TabletWriter::Commit(Attempt& attempt, std::span<const RangeDelete> deletes) {
  LogRecordBuilder& record = attempt.scratch.record;
  const int64_t clock_nanos = clock_->Raise(attempt.now_nanos);
  const bool appended = Append(record.Finish(clock_nanos), attempt.request.durability);
  record.Start();  // Lets go of a big one's memory.
  if (!appended) return false;
  for (const RangeDelete& deleted : deletes) {
    Apply({LogItem::Kind::kRangeDelete, deleted.sequence, deleted.rows.start, deleted.rows.end},
          attempt.now_nanos, attempt.scratch);
  }
  if (generation_->changes) generation_->changes->Publish(clock_nanos);
  last_sequence_ = attempt.sequence;
  return true;
}

void TabletWriter::Apply(const LogItem& item, int64_t now_nanos, Scratch& scratch) {
  if (item.kind == LogItem::Kind::kRangeDelete) {
    if (generation_->changes) generation_->changes->AddDelete(item.sequence, item.key, item.body);
    range_deletes_ += WeightOf(item.key, item.body);
    generation_->charge.Add(sizeof(RangeDelete) + item.key.size() + item.body.size());
    slot_.Edit([&item](TabletVersion& version) {
      std::vector<RangeDelete> deletes;
      if (version.range_deletes != nullptr) deletes = version.range_deletes->all();
      deletes.push_back({{std::string(item.key), std::string(item.body)}, item.sequence});
      version.SetRangeDeletes(std::move(deletes));
    });
    return;
  }
  const uint64_t hash = Hash(item.key);
  if (item.kind == LogItem::Kind::kRow) return ApplyRow(item, hash, now_nanos, scratch);
  generation_->receipts.Insert(item.key, hash, item.sequence, item.body);
}

void TabletWriter::ApplyRow(const LogItem& item, uint64_t hash, int64_t now_nanos,
                            Scratch& scratch) {
  Memtable& memtable = generation_->rows;
  Memtable::Node& node = memtable.Insert(item.key, hash, item.sequence, item.body);
  if (generation_->changes) {
    generation_->changes->AddRow(item.sequence, node.key(), node.TopAt(kMaxSequence)->run());
  }
  scratch.merger.Tidy(memtable, node, slot_, now_nanos);
}

Status TabletWriter::ApplyToNotes(const LogItem& item, int64_t now_nanos, Scratch& scratch) {
  generation_->charge.Add(kBytesPerNoteItem);
  if (item.kind == LogItem::Kind::kNote) {
    return intents_.Begin(item.body, item.sequence, clock_->Now());
  }
  const bool forgets = item.kind == LogItem::Kind::kForget;
  const NoteEnd end = forgets ? NoteEnd::kDropped : static_cast<NoteEnd>(item.body.front());
  const IntentTable::Notes notes =
      intents_.Of(TxnOfKey(item.key), forgets ? TxnNote::Kind::kCommit : TxnNote::Kind::kIntents);
  Sequence sequence = item.sequence;
  for (const auto& held : notes) {
    for (const TxnNote::Entry& entry : held->note.rows) sequence -= CountRuns(entry.runs);
  }
  for (const auto& held : notes) {
    if (end == NoteEnd::kDropped) break;
    for (const TxnNote::Entry& entry : held->note.rows) {
      ForEachRun(entry.runs, [&](std::string_view run) {
        run = Resequence(run, ++sequence, *layout_, scratch.run);
        if (!run.empty())
          Apply({LogItem::Kind::kRow, sequence, entry.row, run}, now_nanos, scratch);
        scratch.run.Reset(kKeptRunBytes);
      });
    }
  }
  intents_.End(notes, item.sequence, end);
  return {};
}

Status TabletWriter::ApplyRecord(std::string_view record) {
  auto& scratch = PerThread<Scratch>();
  LogRecordReader reader(record);
  for (LogItem item; reader.Next(item);) {
    if (item.sequence <= last_sequence_) continue;
    replayed_nanos_ = reader.clock_nanos();
    clock_->Raise(replayed_nanos_);
    switch (item.kind) {
      case LogItem::Kind::kRow:
      case LogItem::Kind::kReceipt:
      case LogItem::Kind::kRangeDelete:
        Apply(item, replayed_nanos_, scratch);
        break;
      case LogItem::Kind::kNote:
      case LogItem::Kind::kResolve:
      case LogItem::Kind::kForget:
        STELE_RETURN_IF_ERROR(ApplyToNotes(item, replayed_nanos_, scratch));
        break;
      case LogItem::Kind::kPosition:
        generation_->charge.Add(kBytesPerNoteItem);
        // The table may have been promoted since.
        if (const auto replica = slot_.Current()->replica) {
          STELE_RETURN_IF_ERROR(replica->Apply(item));
        }
        break;
    }
    last_sequence_ = item.sequence;
  }
  if (generation_->changes) generation_->changes->Publish(replayed_nanos_);
  return reader.status();
}

Status TabletWriter::Replay(std::string_view record) {
  const std::lock_guard lock(mutex_);
  Status applied = ApplyRecord(record);
  slot_.visible()->Raise(last_sequence_);
  return applied;
}

void TabletWriter::Seal() {
  const std::lock_guard lock(mutex_);
  if (last_sequence_ == sealed_sequence_) return;
  generation_->last_sequence = sealed_sequence_ = last_sequence_;
  // During a replay, later writes may be waiting in the log, so the time of day will not do.
  generation_->sealed_nanos = log_ != nullptr ? clock_->Now() : replayed_nanos_;
  if (log_ != nullptr) generation_->log_end = log_->end();
  generation_->notes = intents_.All();
  if (const auto replica = slot_.Current()->replica) generation_->replicated = replica->positions();
  const auto sealed = std::exchange(generation_, std::make_shared<Generation>(meter_, *layout_));
  generation_->rows.Succeed(sealed->rows);
  KeepChangesIfDue(*slot_.Current(), *generation_);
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
