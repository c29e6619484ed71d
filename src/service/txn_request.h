// The steps of a transaction, as a node takes and answers them. The client drives:
//
//   1. It reads, noting a stamp for each span of rows, and buffers its writes.
//   2. kPrewrite locks each written row, by storing its writes apart as an intent.
//   3. kValidate shows that no span that was only read has changed since its stamp.
//   4. kCommit, on the tablet of one written row, the primary, decides. This is the commit point.
//   5. kResolve applies the other intents, and kForget then drops the record of the decision.
//
// kCommit also validates and writes what it is given, so a transaction within one tablet is that
// step alone. Whoever meets an intent asks its primary with kDecide, and acts on the answer.
//
// Every step can be repeated, and none waits for another node.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "model/ids.h"
#include "model/write_request.h"
#include "stele/row.h"
#include "stele/scan_spec.h"
#include "stele/status.h"

namespace stele {

struct RowName {
  TableId table = 0;
  std::string row;

  auto operator<=>(const RowName&) const = default;
};

// Names a transaction, and says where its fate is kept.
struct TxnRef {
  WriteToken id;
  RowName primary;  // Unset until it starts to commit.
};

// A moment in the history of some rows, which stays good through splits, merges and moves.
struct Stamp {
  Sequence sequence = 0;
  uint64_t epoch = 0;
  int64_t clock_nanos = 0;  // The tablet's own.
};

// One row, or a range of rows, and what the transaction did there.
struct TxnItem {
  TableId table = 0;
  std::string row;  // For a range, its start.
  // For a range, its end, where empty is no bound. It may reach over several tablets.
  std::optional<std::string> end;
  std::optional<Stamp> read;  // If it was read, a moment no later than that.
  // The operations of each mutation of the row, in order. Untrusted, as in RowWrite.
  std::vector<std::string> mutations;
};

enum class TxnStep : uint8_t {
  // Reads each item's row by `spec`, as it would be after the item's mutations, and gives a stamp.
  // An item that has a stamp is also validated. Those after the first `reads` are only validated.
  kRead = 0,
  // Gives a stamp for the tablet that holds the first row of the one item's range, or if
  // spec.reversed the last. The client then scans that tablet plainly.
  kStamp = 1,
  // Validates each item's row if it was read, checks its mutations, and locks it for `lease`.
  // Nothing can then keep them from being applied. All or nothing in each tablet.
  kPrewrite = 2,
  // Fails an item that was written since its stamp, or holds another's intent. Writes nothing.
  kValidate = 3,
  // All or nothing, in one log record: validates the items, applies their mutations and this
  // transaction's intents in the tablet, and records the decision, with `others` if there are any.
  // If an item lies outside the primary's tablet it does nothing, and the fate is kElsewhere.
  // Fails with kExpired if `since` is so old that an abort might have been forgotten.
  kCommit = 4,
  // Gives the fate. If that is open and `fate` is not, first aborts the transaction for good with
  // that fate. Goes to the primary, and takes no items.
  kDecide = 5,
  // Applies this transaction's intents on the items' rows if `fate` is kCommitted, and otherwise
  // drops them; and with them, at the same instant, its others in those tablets.
  kResolve = 6,
  // Each item is the primary of the transaction at that place in `forgotten`, all of whose intents
  // are durably resolved. Its fate can still be asked for kRetryWindow. Waits for no log.
  kForget = 7,
};

enum class TxnFate : uint8_t {
  kOpen = 0,
  kCommitted = 1,
  kAborted = 2,  // By its client, or by a write that would not wait. Its kCommit gets kConflict.
  kExpired = 3,  // Its lease ran out. Its kCommit gets kExpired.
  kElsewhere = 4,
};

struct TxnRequest {
  TxnStep step = TxnStep::kRead;
  TxnRef txn;
  std::vector<TxnItem> items;  // Of any tables.

  ScanSpec spec;       // kRead, kStamp.
  uint32_t reads = 0;  // kRead.
  Duration lease{};    // kPrewrite.
  // kCommit: the written rows that are locked elsewhere, and the clock of a stamp from the
  // primary's tablet that was taken before any was, or at most kMaxPrewriteTime after.
  std::vector<RowName> others;
  std::optional<int64_t> since;
  TxnFate fate = TxnFate::kOpen;      // kDecide, kResolve.
  std::vector<WriteToken> forgotten;  // kForget.
  // For kCommit. A transaction over several tablets always syncs.
  Durability durability = Durability::kSync;
  bool is_retry = false;  // As in WriteRequest.
};

// A client gives up a commit whose prewrites have taken this long.
inline constexpr std::chrono::minutes kMaxPrewriteTime{10};

// Another transaction's intent.
struct Blocker {
  TxnRef txn;
  RowName locked;
  bool is_overdue = false;  // Its lease has run out.
};

struct TxnOutcome {
  // kConflict if it has changed, or there is a blocker. A node answers kUnavailable for rows that
  // are not its own, as it does to a write.
  Status status;
  std::optional<Blocker> blocker;  // Only if nothing else is wrong.
  // After kRead, kStamp, kPrewrite and kValidate: a moment at which it was as read, and the tablet
  // that said so. For a range over several tablets, the item's own stamp and 0.
  Stamp stamp;
  TabletId tablet = 0;
  Row cells;  // kRead.
};

struct TxnReply {
  std::vector<TxnOutcome> outcomes;  // One for each item. For kCommit, none if it succeeded.
  TxnFate fate = TxnFate::kOpen;     // kCommit, kDecide.
  KeyRange tablet_rows;              // kStamp, and kCommit with kElsewhere.
};

}  // namespace stele
