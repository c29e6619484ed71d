// The notes of the transactions that are not yet settled in a tablet, and the rows that they lock.
//
// A note begins and ends at sequences, like any write. One that has ended stays until its end is
// visible, so a snapshot shows either an intent or the cells that it became, and never neither.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tablet/txn_note.h"
#include "tablet/version.h"

namespace stele {

enum class NoteEnd : uint8_t {
  kNone = 0,
  kDropped = 1,
  kApplied = 2,    // After a commit that was already durable.
  kCommitted = 3,  // Applied by the commit itself.
};

// A note in a tablet's memory. Thread-safe.
struct HeldNote {
  std::string bytes;
  TxnNote note;  // Refers to `bytes`.
  Instant due;
  Sequence begun_at = 0;
  // The latest prewrite of the same transaction in this tablet.
  mutable std::atomic<Sequence> last_begun_at = 0;
  mutable std::atomic<Sequence> ended_at = kMaxSequence;
  mutable std::atomic<NoteEnd> end = NoteEnd::kNone;
};

// A note of intents, and the first of its rows that somebody was after.
struct Intent {
  std::shared_ptr<const HeldNote> held;
  const TxnNote::Entry* entry = nullptr;

  const TxnRef& txn() const { return held->note.txn; }
};

// Thread-safe, but only the tablet's writer changes it.
class IntentTable {
 public:
  using Notes = std::vector<std::shared_ptr<const HeldNote>>;

  struct View {
    Snapshot snapshot;            // Empty if the tablet is retired.
    std::vector<Intent> intents;  // One for each note that had not ended by then.
  };
  // While it is held, no transaction can lock its rows. It must not outlive the table.
  using Bar = std::shared_ptr<const KeyRange>;

  IntentTable(const VersionSlot& slot, MemtableMeter& meter, Clock& clock)
      : slot_(slot), meter_(meter), clock_(clock) {}
  IntentTable(const IntentTable&) = delete;
  IntentTable& operator=(const IntentTable&) = delete;
  ~IntentTable();

  // These three are one load each. The first says that a snapshot, already taken, has no intent.
  bool IsClearAt(Sequence sequence) const {
    return sequence >= clear_from_.load(std::memory_order_relaxed);
  }
  bool LocksRows() const { return !IsClearAt(kMaxSequence - 1); }
  bool IsEmpty() const { return bytes_ == 0; }

  // What readers may see, and at the same instant the intents in `ranges`.
  View Look(std::span<const KeyRange> ranges);
  // These leave out what has ended, whether or not that is visible yet.
  std::optional<Intent> On(std::string_view row) const;
  std::vector<Intent> Within(const KeyRange& rows) const;
  Notes Of(WriteToken id, TxnNote::Kind kind) const;
  Notes All() const;
  // Whether the transaction's note of commit began by `sequence`, and its end is not yet visible.
  bool HasCommit(WriteToken id, Sequence sequence) const;

  bool IsDue(const HeldNote& held) const { return clock_.Now() >= held.due; }
  Blocker BlockerOf(const Intent& intent) const;
  // Those whose clients have had their time.
  Notes Due();
  // Returns once each has ended or is due, or after `limit`.
  void AwaitEnd(std::span<const Intent> intents, Duration limit) const;

  Bar Reserve(KeyRange rows);
  bool IsBarred(std::string_view row) const;

  // Fails unless `bytes` are a note. `now_nanos` is the tablet's clock.
  Status Begin(std::string_view bytes, Sequence sequence, int64_t now_nanos);
  // REQUIRES: they have not ended, and any cells that they became are in the memtable.
  void End(const Notes& notes, Sequence sequence, NoteEnd end);

 private:
  using NoteKey = std::pair<WriteToken, TxnNote::Kind>;

  // These require mutex_.
  void AddWithin(const KeyRange& rows, std::vector<Intent>& intents) const;
  void ForgetVisibleEnds();
  void Charge(const HeldNote& held, bool adds);

  const VersionSlot& slot_;
  MemtableMeter& meter_;
  Clock& clock_;
  // The sequence from which on no row is locked. kMaxSequence while one is.
  std::atomic<Sequence> clear_from_ = 0;
  std::atomic<size_t> bytes_ = 0;

  mutable std::mutex mutex_;
  mutable std::condition_variable has_ended_;
  std::multimap<NoteKey, std::shared_ptr<const HeldNote>> notes_;
  std::map<std::string_view, Intent> rows_;
  std::deque<std::shared_ptr<const HeldNote>> ended_;  // In that order.
  std::list<KeyRange> bars_;
};

// The entries of a note of intents that lie in `rows`.
std::span<const TxnNote::Entry> EntriesWithin(const TxnNote& note, const KeyRange& rows);

}  // namespace stele
