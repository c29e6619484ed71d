// Which steps a transaction takes, and what it does when something comes between two of them.
#include <condition_variable>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "api/api_fixture.h"
#include "client/client_access.h"
#include "client/local_backend.h"
#include "service/txn_request.h"
#include "support/plain_relay.h"
#include "txn/client.h"

namespace stele::test {
namespace {

using namespace std::chrono_literals;

// Notes the steps that pass through it, and lets a test come between.
class Tap final : public PlainRelay {
 public:
  using Send = std::function<Result<TxnReply>()>;
  using Meddler = std::function<Result<TxnReply>(const Send&)>;

  using PlainRelay::PlainRelay;

  // The steps since the last call, but for kForget, each with its number of items.
  std::string Steps() { return std::exchange(steps_, {}); }
  size_t items() const { return items_; }
  size_t forgotten() const { return forgotten_; }
  // In place of the next such step.
  void On(TxnStep step, Meddler meddler) {
    meddlers_[static_cast<size_t>(step)] = std::move(meddler);
  }
  void Before(TxnStep step, std::function<void()> action) {
    On(step, [action = std::move(action)](const Send& send) {
      action();
      return send();
    });
  }
  void Lose(TxnStep step, bool arrives) {
    On(step, [arrives](const Send& send) {
      if (arrives) send().status().OrThrow();
      return Status(Code::kOutcomeUnknown, "lost");
    });
  }

  Result<TxnReply> Transact(const CallContext& context, const TxnRequest& request) override {
    if (request.step == TxnStep::kForget) {
      forgotten_ += request.items.size();
      return data().Transact(context, request);
    }
    constexpr const char* kNames[] = {"read",   "stamp",  "prewrite", "validate",
                                      "commit", "decide", "resolve"};
    const auto step = static_cast<size_t>(request.step);
    steps_ += fmt::format("{}{}{}", steps_.empty() ? "" : " ", kNames[step], request.items.size());
    items_ += request.items.size();
    const Send send = [&] { return data().Transact(context, request); };
    const Meddler meddler = std::exchange(meddlers_[step], nullptr);
    return meddler ? meddler(send) : send();
  }

 private:
  std::string steps_;
  size_t items_ = 0;
  std::atomic<size_t> forgotten_ = 0;
  std::array<Meddler, 7> meddlers_;
};

// The table has two tablets, which meet at "m". `other_` is a client that goes round the tap.
class TransactionSteps : public testing::Test {
 protected:
  // Adds 1 to each row, having read it.
  Transaction Bump(std::initializer_list<const char*> rows,
                   const TransactionOptions& options = {}) {
    Transaction txn = db_.Begin(options);
    for (const char* row : rows) txn.Increment(table_, row, "f", "", 1).status().OrThrow();
    return txn;
  }
  Status CommitByOther(const char* read, const char* written) const {
    Transaction txn = other_.Begin();
    const Table table = *other_.OpenTable("t");
    if (Status status = txn.Get(table, read).status(); !status.ok()) return status;
    txn.Put(table, written, "f", "", "other").OrThrow();
    return txn.Commit();
  }
  std::string Contents() const { return Text(table_.Scan()); }
  // Whether the log has been written exactly `count` times while `action` ran.
  bool WritesLog(int count, const std::function<void()>& action) const {
    directory_->failures().Arm(fmt::format("log-write:error:{}", count + 1)).OrThrow();
    action();
    return !directory_->failures().Reach(FailurePoint::kLogWrite).ok();
  }

  const ScratchDirectory scratch_;
  const std::unique_ptr<Directory> directory_ =
      *Directory::Open(scratch_.path(), {}, [](std::string_view text) { ADD_FAILURE() << text; });
  Engine& engine_ = directory_->engine();
  Tap tap_{engine_.data()};
  const Database db_{NewLocalBackend(tap_, engine_, 60s, nullptr)};
  const Database other_{NewLocalBackend(engine_.data(), engine_, 60s, nullptr)};
  const Table table_ = *db_.CreateTable("t", {.families = {{.name = "f"}}}, {"m"});
};

TEST_F(TransactionSteps, WithinATabletTheCommitIsOneStepAndOneLogWrite) {
  EXPECT_OK(table_.Put("c", "f", "", "c"));
  Transaction txn = Bump({"a", "b"});
  EXPECT_EQ(tap_.Steps(), "read1 read2");
  EXPECT_OK(txn.Delete(table_, "c"));
  EXPECT_TRUE(WritesLog(1, [&] { EXPECT_OK(txn.Commit()); }));
  EXPECT_EQ(tap_.Steps(), "commit3");
  EXPECT_EQ(Contents(), "a: f:=1; b: f:=1");
}

TEST_F(TransactionSteps, ReadingWritesNothing) {
  EXPECT_OK(table_.Put("c", "f", "", "c"));
  for (const bool consistent : {true, false}) {
    EXPECT_TRUE(WritesLog(0, [&] {
      Transaction txn = db_.Begin({.consistent_reads = consistent});
      EXPECT_OK(txn.Get(table_, "z"));
      EXPECT_EQ(Keys(txn.Scan(table_)), "c");
      tap_.Steps();
      EXPECT_OK(txn.Commit());
      EXPECT_EQ(tap_.Steps(), consistent ? "" : "validate3");
    }));
  }
}

TEST_F(TransactionSteps, ManyReadsOfQuietTabletsAreNotQuadratic) {
  constexpr int kReads = 500;
  Transaction txn = db_.Begin();
  for (int i = 0; i < kReads; ++i) EXPECT_OK(txn.Get(table_, (i % 2 == 0 ? "a" : "z") + Key(i)));
  EXPECT_LT(tap_.items(), 3 * kReads);
  // The one span that stands for its tablet is not the one that changes.
  EXPECT_OK(table_.Delete("z" + Key(301)));
  EXPECT_ERROR(txn.Get(table_, "a"), Code::kConflict, "z" + Key(301));
}

// The scan passes over an intent, which then commits while its tablet stays as it was.
TEST_F(TransactionSteps, AQuietTabletDoesNotVouchForARangeThatWasNeverChecked) {
  const Table table = *other_.OpenTable("t");
  Transaction reader = other_.Begin({.consistent_reads = false});
  tap_.Before(TxnStep::kCommit, [&] {
    for (int i = 0; i < 20; ++i) EXPECT_OK(reader.Get(table, "n" + Key(i)));
    EXPECT_EQ(Keys(reader.Scan(table, {.ranges = {{"y", ""}}})), "");
  });
  tap_.Lose(TxnStep::kResolve, false);
  EXPECT_OK(Bump({"a", "z"}, {.lease = 1min}).Commit());
  EXPECT_EQ(Text(reader.Get(table, "a")), "f:=1");
  EXPECT_ERROR(reader.Commit(), Code::kConflict, "");
}

TEST_F(TransactionSteps, APrimaryThatWasReadIsNotLocked) {
  EXPECT_OK(Bump({"a", "z"}, {.consistent_reads = false}).Commit());
  EXPECT_EQ(tap_.Steps(), "read1 read1 prewrite1 commit1 resolve1");

  Transaction blind = db_.Begin();
  for (const char* row : {"a", "z"}) EXPECT_OK(blind.Delete(table_, row));
  EXPECT_OK(blind.Commit());
  EXPECT_EQ(tap_.Steps(), "commit2 prewrite2 commit0 resolve1");
}

// It reads "z" and writes "a". The other reads "a" and writes "z", just after "z" was validated.
TEST_F(TransactionSteps, APrimaryIsLockedWhileAnotherTabletIsValidated) {
  Transaction txn = Bump({"a"}, {.lease = 1min});
  EXPECT_OK(txn.Get(table_, "z"));
  tap_.Steps();
  tap_.Before(TxnStep::kCommit,
              [&] { EXPECT_ERROR(CommitByOther("a", "z"), Code::kConflict, ""); });
  EXPECT_OK(txn.Commit());
  EXPECT_EQ(tap_.Steps(), "prewrite1 validate1 commit0");
  EXPECT_EQ(Contents(), "a: f:=1");
}

TEST_F(TransactionSteps, ThePrimarysTabletSplitsDuringTheCommit) {
  Transaction txn = Bump({"a", "c", "z"});
  tap_.Steps();
  tap_.Before(TxnStep::kCommit, [&] { EXPECT_OK(table_.Split("b")); });
  EXPECT_OK(txn.Commit());
  EXPECT_EQ(tap_.Steps(), "prewrite1 commit2 prewrite2 commit0 resolve2");
  EXPECT_EQ(Contents(), "a: f:=1; c: f:=1; z: f:=1");
}

TEST_F(TransactionSteps, AFailedCommitLeavesNoLock) {
  Transaction txn = Bump({"a", "z"}, {.lease = 1min});
  EXPECT_OK(table_.Delete("a"));
  EXPECT_ERROR(txn.Commit(), Code::kConflict, "");
  tap_.Steps();
  EXPECT_OK(Bump({"z"}).Commit());
  EXPECT_EQ(tap_.Steps(), "read1 commit1");
}

TEST_F(TransactionSteps, WhoeverMeetsAnOverdueLockEndsItsTransaction) {
  Transaction txn = Bump({"a", "z"}, {.lease = 1ms});
  tap_.Before(TxnStep::kCommit, [&] {
    while (!CommitByOther("z", "z").ok()) {
    }
  });
  EXPECT_ERROR(txn.Commit(), Code::kExpired, "");
  EXPECT_EQ(Contents(), "z: f:=other");
}

TEST_F(TransactionSteps, WhoeverMeetsACommittedLockAppliesIt) {
  for (int i = 1; i <= 2; ++i) {
    Transaction txn = Bump({"a", "z"}, {.lease = 1min});
    tap_.Lose(TxnStep::kResolve, false);
    EXPECT_OK(txn.Commit());
  }
  Transaction txn = db_.Begin();
  EXPECT_EQ(Text(txn.Scan(table_)), "a: f:=2; z: f:=2");
}

TEST_F(TransactionSteps, TheOutcomeOfALostCommitIsFoundOut) {
  for (const char* second : {"b", "z"}) {
    tap_.Lose(TxnStep::kCommit, false);
    EXPECT_ERROR(Bump({"a", second}).Commit(), Code::kConflict, "aborted");
    tap_.Lose(TxnStep::kCommit, true);
    EXPECT_OK(Bump({"a", second}).Commit());
  }
  tap_.Lose(TxnStep::kPrewrite, true);
  EXPECT_ERROR(Bump({"a", "z"}).Commit(), Code::kUnavailable, "did not commit");
  EXPECT_EQ(Contents(), "a: f:=2; b: f:=1; z: f:=1");
}

TEST_F(TransactionSteps, AnOutcomeThatCannotBeLearntCanBeAskedForLater) {
  for (const bool arrives : {false, true}) {
    Transaction txn = Bump({"a", "z"}, {.lease = 1min});
    tap_.Lose(TxnStep::kCommit, arrives);
    tap_.Lose(TxnStep::kDecide, false);
    EXPECT_ERROR(txn.Commit(), Code::kOutcomeUnknown, txn.id().text);
    EXPECT_EQ(*other_.DidCommit(txn.id()), arrives);
    EXPECT_EQ(Contents(), arrives ? "a: f:=1; z: f:=1" : "");
  }
}

// By then, the abort with which DidCommit answered someone might have been forgotten.
TEST_F(TransactionSteps, ATransactionCannotCommitLongAfterGivingOutItsId) {
  ManualClock clock(0);
  ManualExecutor executor(clock);
  const auto client = txn::NewClient(tap_, clock, executor, {.id = 1});
  const TableId table = ClientAccess::HandleOf(table_)->id();
  const auto named = client->Begin({.timeout = 2h});
  const auto unnamed = client->Begin({.timeout = 2h});
  EXPECT_OK(named->Apply(table, Mutation("a").Put("f", "", "named")));
  EXPECT_OK(unnamed->Apply(table, Mutation("b").Put("f", "", "unnamed")));
  const std::string id = named->id();
  clock.Advance(kMaxPrewriteTime);
  EXPECT_EQ(named->id(), id);
  EXPECT_ERROR(named->Commit(), Code::kExpired, "its id");
  EXPECT_OK(unnamed->Commit());
  EXPECT_EQ(Contents(), "b: f:=unnamed");
}

TEST_F(TransactionSteps, AnyExceptionAfterMixedReadsStartsItAgain) {
  int attempts = 0;
  const auto body = [&](Transaction& txn) -> Status {
    txn.Get(table_, "a").status().OrThrow();
    if (++attempts == 1) table_.Put("a", "f", "", "1").OrThrow();
    txn.Get(table_, "z").status().OrThrow();
    throw std::out_of_range("no such account");
  };
  EXPECT_THROW(static_cast<void>(db_.Transact(body, {.consistent_reads = false})),
               std::out_of_range);
  EXPECT_EQ(attempts, 2);
}

TEST_F(TransactionSteps, AConflictNamesTheRowOfAScanOfOne) {
  Transaction txn = Bump({"a"});
  EXPECT_EQ(Keys(txn.Scan(table_, {.ranges = {KeyRange::Only("b")}})), "");
  EXPECT_OK(table_.Put("b", "f", "", "1"));
  EXPECT_EQ(txn.Commit().message(), "row 'b' has been written since the transaction read it");
}

TEST_F(TransactionSteps, ClosingFinishesTheCleanUp) {
  {
    const Database db(NewLocalBackend(tap_, engine_, 60s, nullptr));
    const Table table = *db.OpenTable("t");
    for (int i = 0; i < 3; ++i) {
      EXPECT_OK(db.Transact([&](Transaction& txn) {
        txn.Delete(table, "a").OrThrow();
        return txn.Delete(table, "z");
      }));
    }
  }
  EXPECT_EQ(tap_.forgotten(), 3);
}

}  // namespace
}  // namespace stele::test
