// A tablet's write path: checks a write, gives it its place in the order, puts it in the memtable
// and appends it to the log. Readers see it only once the log has made it durable.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/dial.h"
#include "model/write_request.h"
#include "tablet/draft.h"
#include "tablet/hold_latch.h"
#include "tablet/intent_table.h"
#include "tablet/log_record.h"
#include "tablet/version.h"

namespace stele {

class ReadPlan;
struct Receipt;

// What remains to be done for a write: wait until the log reaches `goal`, then raise `visible`.
struct WriteTicket {
  std::shared_ptr<LogWriter> log;
  // It covers the tablet's earlier writes too: they become visible in order, and this one's outcome
  // may rest on them.
  LogGoal goal;
  std::shared_ptr<VisibleSequence> visible;
  Sequence sequence = 0;
  bool wants_flush = false;
};

// Where a tablet's writes have got to.
struct WriteMark {
  Sequence sequence = 0;
  LogPosition log_end = 0;  // None of them lies past this.
  // No later write has an earlier time, and no transaction that has yet to be applied here had
  // committed by then.
  int64_t nanos = 0;
};

// A tablet while nobody else can write to it, and a log record to fill.
struct WriteTurn {
  const VersionSlot& tablet;
  MemtableMeter& meter;
  const Snapshot snapshot;  // With every write so far.
  const bool may_block;
  LogRecordBuilder& record;
  Sequence sequence;  // Of the record's last item.
  WriteTime time;
  Durability durability = Durability::kSync;

  // Empties the record.
  void Undo() {
    record.Start();
    sequence = snapshot.sequence;
  }
};

// Thread-safe.
class TabletWriter {
 public:
  // Takes writes if there is a `log`. The slot's last generation is the one to write to.
  TabletWriter(TabletId id, VersionSlot& slot, IntentTable& intents, std::shared_ptr<LogWriter> log,
               MemtableMeter& meter, Dial flush_bytes);

  // Applies the request's rows at `indexes`, which rise, or its range, and appends their outcomes.
  // Returns nothing, having changed nothing, if the tablet takes no writes. Fails with
  // kConflict, having changed nothing, if a transaction has locked one of those rows.
  Result<std::optional<WriteTicket>> Write(const WriteRequest& request,
                                           std::span<const uint32_t> indexes, bool may_block,
                                           std::vector<RowOutcome>& outcomes);
  // Logs and applies the items that `fill` adds, all or none. Returns nothing as Write does.
  Result<std::optional<WriteTicket>> WriteWhole(
      bool may_block, const std::function<Status(WriteTurn&)>& fill) noexcept;
  // Returns whether every write so far has become visible.
  bool AwaitVisible();
  WriteMark Mark();
  // Returns whether the writes through the mark are safe from a power cut, whatever they asked for.
  // They are then visible too.
  bool AwaitDurable(const WriteMark& mark);
  // The intents in the way of that part of a write.
  std::vector<Intent> IntentsBefore(const WriteRequest& request,
                                    std::span<const uint32_t> indexes) const;
  // Applies a record from an earlier log, but for what is already flushed.
  Status Replay(std::string_view record);

  // Ends the current generation, if it has any write.
  void Seal();
  bool WantsFlush();
  // Returns once no write is in progress.
  void set_stopped(bool stopped);
  bool IsStopped();
  // Writes look at it under the write lock, so AwaitVisible outlasts any that it came too late for.
  HoldLatch& hold() { return hold_; }
  const std::shared_ptr<LogWriter>& log() const { return log_; }

 private:
  struct Scratch;
  // One call's progress. Its writes count only once the log has taken them.
  struct Attempt {
    const WriteRequest& request;
    ReadPlan* condition;
    bool may_block;
    Sequence sequence;
    Scratch& scratch;
    int64_t now_nanos = 0;
  };

  // Returns whether the log takes writes, once it has room for them.
  Result<bool> AwaitRoom(bool may_block);
  // Out of memory midway, the process ends: a later write would make the unlogged rows visible.
  Result<std::optional<WriteTicket>> TryWrite(Attempt attempt, std::span<const uint32_t> indexes,
                                              std::vector<RowOutcome>& outcomes) noexcept;
  // These require mutex_.
  Status WriteRows(Attempt& attempt, std::span<const std::string> receipts,
                   std::span<const uint32_t> indexes, std::vector<RowOutcome>& outcomes);
  Status DeleteRange(Attempt& attempt, std::span<const std::string> receipts,
                     std::vector<RangeDelete>& deletes);
  Status WriteRow(Attempt& attempt, const RowWrite& write, uint64_t hash, RowOutcome& outcome);
  Status ChooseBranch(Attempt& attempt, const RowWrite& write, Timestamp now, RowOutcome& outcome);
  void AddReceipt(Attempt& attempt, const Receipt& receipt);
  bool Commit(Attempt& attempt, std::span<const RangeDelete> deletes);
  bool Append(std::string_view record, Durability durability);
  Status ApplyRecord(std::string_view record);
  Status ApplyToNotes(const LogItem& item, int64_t now_nanos, Scratch& scratch);
  void Apply(const LogItem& item, int64_t now_nanos, Scratch& scratch);
  // `hash` is that of the item's key.
  void ApplyRow(const LogItem& item, uint64_t hash, int64_t now_nanos, Scratch& scratch);
  bool IsFull() const;

  const TabletId id_;
  VersionSlot& slot_;
  IntentTable& intents_;
  const std::shared_ptr<LogWriter> log_;
  MemtableMeter& meter_;
  const Dial flush_bytes_;
  const std::shared_ptr<const TableLayout> layout_;
  const std::shared_ptr<TabletClock> clock_;
  const KeyRange rows_;

  HoldLatch hold_;
  std::mutex mutex_;
  bool stopped_ = false;
  bool refused_ = false;  // By the log, so the memtable holds writes that must never be seen.
  std::shared_ptr<Generation> generation_;
  size_t range_deletes_ = 0;  // The weight of those in that generation.
  Sequence sealed_sequence_ = 0;
  Sequence last_sequence_ = 0;
  Timestamp last_automatic_ = 0;
  int64_t replayed_nanos_ = 0;  // The clock in the latest record replayed.
  LogGoal goal_;
};

}  // namespace stele
