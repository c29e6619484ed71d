// What becomes of a transaction's intents when the machine, the client or the table goes away.
#include "stele/transaction.h"

#include <gtest/gtest.h>

#include <atomic>
#include <mutex>

#include "engine/rig.h"
#include "model/row_access.h"
#include "service/txn_request.h"
#include "stele/snapshots.h"
#include "support/imports.h"

namespace stele::test {
namespace {

using namespace std::chrono_literals;

// Each row of "t" and then of "u", with its newest value.
std::string Contents(const Machine& machine) {
  std::string text;
  for (const char* name : {"t", "u"}) {
    const Result<Table> table = machine.database().OpenTable(name);
    if (table.status().code() == Code::kNotFound) continue;
    for (const Result<Row>& row : table->Scan()) {
      text += fmt::format("{}{}={}", text.empty() ? "" : " ", row->key(), row->begin()->value);
    }
  }
  return text;
}

// Unlike a read, it settles nothing.
bool HasIntents(Machine& machine, std::string_view table) {
  const TxnRequest look{.step = TxnStep::kValidate,
                        .items = {{machine.engine().FindTable(table).value(), "", ""}}};
  return machine.engine().data().Transact({}, look)->outcomes.front().blocker.has_value();
}

// Lets leases run out, and the sweeper work.
void Sweep(Machine& machine) {
  for (int second = 0; second < 20; ++second) machine.Pass(1s);
}

// Takes a transaction's steps by hand. Its primary is row "p" of "u", and "t" has two tablets.
class Intents : public testing::Test {
 protected:
  Intents() { machine_.database().CreateTable("u", {.families = {{"f"}}}).status().OrThrow(); }

  TableId IdOf(std::string_view table) { return machine_.engine().FindTable(table).value(); }
  Result<TxnReply> Take(TxnRequest request) {
    request.txn = {{1, serial_}, {IdOf("u"), "p"}};
    return machine_.engine().data().Transact({}, request);
  }
  Status Lock(const Mutation& mutation) {
    const std::string row(mutation.row());
    locked_.push_back({IdOf("t"), row});
    const std::string operations(MutationAccess::Operations(mutation));
    const Result<TxnReply> reply = Take({.step = TxnStep::kPrewrite,
                                         .items = {{IdOf("t"), row, {}, {}, {operations}}},
                                         .lease = lease_});
    return reply.ok() ? reply->outcomes.front().status : reply.status();
  }
  void LockBoth(std::string_view value) {
    for (const char* row : {"a", "z"}) Lock(Mutation(row).Put("f", "", value)).OrThrow();
  }
  Code Commit() {
    const int64_t now = machine_.clock().WallNanos();
    return Take({.step = TxnStep::kCommit, .others = locked_, .since = now}).status().code();
  }
  Stamp Read(const char* row) {
    return Take({.items = {{IdOf("t"), row}}, .reads = 1})->outcomes.front().stamp;
  }
  Code Validate(const char* row, Stamp stamp) {
    const TxnRequest request{.step = TxnStep::kValidate, .items = {{IdOf("t"), row, {}, stamp}}};
    return Take(request)->outcomes.front().status.code();
  }

  Rig rig_{{}, {.families = {{"f"}}}, {"m"}};
  Machine& machine_ = rig_.machine;
  uint64_t serial_ = 1;
  Duration lease_ = 5s;
  std::vector<RowName> locked_;
};

TEST_F(Intents, TheSweeperAppliesWhatWasCommitted) {
  LockBoth("1");
  ASSERT_EQ(Commit(), Code::kOk);
  rig_.CutPowerAndReopen();
  EXPECT_TRUE(HasIntents(machine_, "t"));
  Sweep(machine_);
  EXPECT_FALSE(HasIntents(machine_, "t"));
  EXPECT_EQ(Contents(machine_), "a=1 z=1");
}

TEST_F(Intents, TheSweeperAppliesNoCommitThatIsOnlyInMemory) {
  lease_ = 1min;
  LockBoth("1");
  machine_.failures().Arm("log-write:error:1").OrThrow();
  ASSERT_EQ(Commit(), Code::kOutcomeUnknown);
  Sweep(machine_);
  EXPECT_EQ(Contents(machine_), "");
}

TEST_F(Intents, TheSweeperUndoesWhatWasNotOnceItsLeaseIsOver) {
  LockBoth("1");
  machine_.Pass(2s);
  rig_.Reopen();
  machine_.Pass(2s);
  EXPECT_TRUE(HasIntents(machine_, "t"));
  Sweep(machine_);
  EXPECT_FALSE(HasIntents(machine_, "t"));
  EXPECT_EQ(Commit(), Code::kExpired);
  EXPECT_EQ(Contents(machine_), "");
}

// Longer than the receipt of a commit is kept.
TEST_F(Intents, ACommitIsRememberedForAsLongAsAnIntentWaits) {
  LockBoth("1");
  ASSERT_EQ(Commit(), Code::kOk);
  machine_.Close();
  machine_.clock().Advance(24h);
  machine_.Open().OrThrow();
  machine_.engine().Compact(IdOf("u"), {}).OrThrow();
  EXPECT_EQ(Contents(machine_), "a=1 z=1");
}

TEST_F(Intents, APlainReadLeavesAnOpenTransactionAloneAndAPlainWriteAbortsIt) {
  LockBoth("1");
  EXPECT_EQ(Contents(machine_), "");
  EXPECT_TRUE(HasIntents(machine_, "t"));
  rig_.table().Put("a", "f", "", "plain").OrThrow();
  EXPECT_EQ(Commit(), Code::kConflict);
  EXPECT_EQ(Contents(machine_), "a=plain");
}

TEST_F(Intents, AnImportComesAfterATransactionThatHasCommitted) {
  Lock(Mutation("a").DeleteRow()).OrThrow();
  ASSERT_EQ(Commit(), Code::kOk);
  ImportRows(machine_.engine(), "t", {{"a", {{{"f", "", 1, "imported"}}}}}).OrThrow();
  Sweep(machine_);
  EXPECT_EQ(Contents(machine_), "a=imported");
}

TEST_F(Intents, DroppingThePrimarysTableUndoesNoCommit) {
  LockBoth("1");
  ASSERT_EQ(Commit(), Code::kOk);
  ++serial_;
  Lock(Mutation("b").Put("f", "", "open")).OrThrow();
  machine_.database().DropTable("u").OrThrow();
  EXPECT_EQ(Contents(machine_), "a=1 z=1");
  Sweep(machine_);
  EXPECT_FALSE(HasIntents(machine_, "t"));
}

TEST_F(Intents, ASnapshotAndADroppedTableHaveWhatWasCommittedAndNoMore) {
  const Snapshots snapshots(machine_.database());
  for (const bool drops : {false, true}) {
    LockBoth(drops ? "2" : "1");
    ASSERT_EQ(Commit(), Code::kOk);
    ++serial_;
    Lock(Mutation("b").Put("f", "", "open")).OrThrow();
    (drops ? machine_.database().DropTable("t") : snapshots.Create("s", "t").status()).OrThrow();
    EXPECT_EQ(Commit(), Code::kConflict);
    // The primary has long forgotten both.
    Sweep(machine_);
    machine_.Pass(1h);
    (drops ? snapshots.Undrop("t") : snapshots.Restore("s")).status().OrThrow();
    EXPECT_FALSE(HasIntents(machine_, "t"));
    EXPECT_EQ(Contents(machine_), drops ? "a=2 z=2" : "a=1 z=1");
    ++serial_;
  }
}

TEST_F(Intents, ARepeatedPrewriteLocksNothingAfterItsCommit) {
  const Mutation append = Mutation("a").Append("f", "", "x");
  for (int sending = 0; sending < 2; ++sending) Lock(append).OrThrow();
  ASSERT_EQ(Commit(), Code::kOk);
  Sweep(machine_);
  Lock(append).OrThrow();
  EXPECT_FALSE(HasIntents(machine_, "t"));
  EXPECT_EQ(Contents(machine_), "a=x");
}

TEST_F(Intents, ACommitDoesNotReportARefusalThatTheLogDidNotTake) {
  machine_.database().OpenTable("u")->Put("p", "f", "", "1").OrThrow();
  rig_.Reopen();
  machine_.database().OpenTable("u")->Put("q", "f", "", "1").OrThrow();
  machine_.Pass();
  // The append cannot read its row, and meanwhile the log fails to vouch for its last sync.
  machine_.failures().Arm("log-write:error:1").OrThrow();
  StoreReads& reads = machine_.store_reads();
  reads.failing = reads.count + 1;
  reads.meanwhile = [&] {
    if (reads.count == reads.failing) machine_.Pass(20ms);
  };
  const Mutation append = Mutation("p").Append("f", "", "x");
  const std::string operations(MutationAccess::Operations(append));
  const Result<TxnReply> reply = Take({.step = TxnStep::kCommit,
                                       .items = {{IdOf("u"), "p", {}, {}, {operations}}},
                                       .is_retry = true});
  reads.meanwhile = nullptr;
  ASSERT_EQ(reply.status().code(), Code::kOk);
  EXPECT_EQ(reply->fate, TxnFate::kCommitted);
  EXPECT_TRUE(reply->outcomes.empty());
  EXPECT_EQ(Contents(machine_), "p=1x q=1");
}

TEST_F(Intents, TheirMemoryIsBounded) {
  const std::string value(1 << 20, 'v');
  Status status;
  for (int row = 0; row < 16 && status.ok(); ++row, ++serial_) {
    status = Lock(Mutation(Key(row)).Put("f", "", value));
  }
  EXPECT_EQ(status.code(), Code::kOverloaded);
  Sweep(machine_);
  EXPECT_EQ(Lock(Mutation("a").Put("f", "", value)).code(), Code::kOk);
}

TEST_F(Intents, AStampOutlastsUpkeepButNoWrite) {
  rig_.table().Put("a", "f", "", "1").OrThrow();
  const Stamp stamp = Read("a");
  rig_.table().Put("b", "f", "", "1").OrThrow();
  rig_.table().Compact().OrThrow();
  rig_.table().Split("b").OrThrow();
  EXPECT_EQ(Validate("a", stamp), Code::kOk);
  ImportRows(machine_.engine(), "t", {{"a", {{{"f", "", 1, "older"}}}}}).OrThrow();
  EXPECT_EQ(Validate("a", stamp), Code::kConflict);
}

TEST_F(Intents, AWriteThatCompactionHasErasedStillConflicts) {
  rig_.table().Put("a", "f", "", "1").OrThrow();
  const Stamp stamp = Read("a");
  rig_.table().Delete("a").OrThrow();
  rig_.table().Compact().OrThrow();
  EXPECT_EQ(Validate("a", stamp), Code::kConflict);
}

TEST_F(Intents, AReadOfAWriteThatAPowerCutHasLostConflicts) {
  rig_.table().Put("a", "f", "", "1", {Durability::kOs}).OrThrow();
  const Stamp stamp = Read("a");
  rig_.CutPowerAndReopen();
  // These take the sequences that were lost.
  for (const char* row : {"b", "c", "d"}) rig_.table().Put(row, "f", "", "1").OrThrow();
  EXPECT_EQ(Validate("a", stamp), Code::kConflict);
}

TEST_F(Intents, TheFirstTransactionAfterARestartCommits) {
  for (const bool cuts_power : {false, true}) {
    rig_.table().Put("a", "f", "", "1").OrThrow();
    cuts_power ? rig_.CutPowerAndReopen() : rig_.Reopen();
    Transaction txn = machine_.database().Begin();
    txn.Get(rig_.table(), "a").status().OrThrow();
    txn.Put(rig_.table(), "a", "f", "", "2").OrThrow();
    EXPECT_EQ(txn.Commit().code(), Code::kOk);
  }
}

// Transaction N writes N to three tablets of two tables.
TEST(Transactions, ACrashAtAnyMomentLeavesEachWholeOrAbsent) {
  Rig rig({.real_threads = true}, {.families = {{"f"}}}, {"m"});
  rig.machine.database().CreateTable("u", {.families = {{"f"}}}).status().OrThrow();
  struct Cut {
    std::shared_ptr<SimFileSystem> disk;
    int acknowledged = 0;
  };
  std::vector<Cut> cuts;
  std::mutex mutex;
  std::atomic<int> acknowledged = 0;
  const auto write = [&] {
    const std::string value = std::to_string(acknowledged + 1);
    Transaction txn = rig.machine.database().Begin();
    txn.Put(rig.machine.database().OpenTable("u").value(), "p", "f", "", value).OrThrow();
    for (const char* row : {"a", "z"}) txn.Put(rig.table(), row, "f", "", value).OrThrow();
    txn.Commit().OrThrow();
    ++acknowledged;
  };
  write();
  rig.machine.Close();
  rig.disk.Observe([&](std::string_view /*verb*/, const std::string& /*path*/) {
    const int before = acknowledged;
    const std::lock_guard lock(mutex);
    cuts.push_back({rig.disk.Clone(), before});
  });
  rig.machine.Open().OrThrow();
  write();
  rig.table().Flush().OrThrow();
  write();
  rig.table().Merge("m").OrThrow();
  write();
  rig.machine.Close();
  rig.disk.Observe(nullptr);

  const auto state_after = [](int count) { return fmt::format("a={0} z={0} p={0}", count); };
  ASSERT_GT(cuts.size(), 20);
  for (size_t i = 0; i < cuts.size(); ++i) {
    for (const Loss loss : {Loss::kNothing, Loss::kAllUnsynced, Loss::kSomeUnsynced}) {
      const std::unique_ptr<SimFileSystem> disk = cuts[i].disk->Clone();
      disk->Restart(loss, i);
      Machine machine(*disk);
      machine.Open().OrThrow();
      if (i % 2 == 0) {
        Sweep(machine);
        EXPECT_FALSE(HasIntents(machine, "t") || HasIntents(machine, "u")) << "cut " << i;
      }
      const std::string state = Contents(machine);
      const int count = cuts[i].acknowledged;
      ASSERT_TRUE(state == state_after(count) || state == state_after(count + 1))
          << "cut " << i << ", after " << count << " commits: " << state;
    }
  }
}

}  // namespace
}  // namespace stele::test
