// What transactions promise, within one tablet and across several.
#include <atomic>
#include <future>
#include <thread>
#include <vector>

#include "api/api_fixture.h"

namespace stele::test {
namespace {

using namespace std::chrono_literals;

// Runs `check` with the rows "a" and "z", both 1, in one tablet and then in two. Each way, it does
// so with reads that are checked at once, and with those that are checked only by Commit.
void InEachLayout(const Database& db,
                  const std::function<void(const Table&, const TransactionOptions&)>& check) {
  for (const bool split : {false, true}) {
    for (const bool consistent : {true, false}) {
      const std::string name = fmt::format("split_{}_consistent_{}", split, consistent);
      SCOPED_TRACE(name);
      const Table t = *db.CreateTable(name, {.families = {{.name = "f"}}},
                                      std::vector<std::string>(split ? 1 : 0, "m"));
      for (const char* row : {"a", "z"}) t.Put(row, "f", "", "1").OrThrow();
      check(t, {.consistent_reads = consistent});
    }
  }
}

TEST_P(Api, ATransactionsWritesShowTogetherAndOnlyAfterItCommits) {
  InEachLayout(db(), [this](const Table& t, const TransactionOptions& options) {
    Transaction txn = db().Begin(options);
    EXPECT_OK(txn.Put(t, "b", "f", "", "2"));
    EXPECT_OK(txn.Delete(t, "z"));
    EXPECT_EQ(Text(txn.Scan(t)), "a: f:=1; b: f:=2");
    EXPECT_EQ(Text(t.Scan()), "a: f:=1; z: f:=1");
    EXPECT_OK(txn.Commit());
    EXPECT_EQ(Text(t.Scan()), "a: f:=1; b: f:=2");
    EXPECT_OK(txn.Commit());
    EXPECT_ERROR(txn.Get(t, "a"), Code::kFailedPrecondition, "has committed");
  });
}

TEST_P(Api, NoUpdateIsLost) {
  InEachLayout(db(), [this](const Table& t, const TransactionOptions& options) {
    // The contested row is the loser's primary, and then it is not.
    for (const auto& [first, second] : {std::pair("a", "y"), {"y", "a"}}) {
      Transaction winner = db().Begin(options);
      Transaction loser = db().Begin(options);
      for (Transaction* txn : {&winner, &loser}) EXPECT_OK(txn->Get(t, "a"));
      EXPECT_OK(winner.Put(t, "a", "f", "", "1"));  // The value stays, and it still counts.
      EXPECT_OK(loser.Put(t, first, "f", "", "lost"));
      EXPECT_OK(loser.Put(t, second, "f", "", "lost"));
      EXPECT_OK(winner.Commit());
      EXPECT_ERROR(loser.Commit(), Code::kConflict, "");
      EXPECT_ERROR(loser.Get(t, "z"), Code::kConflict, "");
      EXPECT_EQ(Text(t.Scan()), "a: f:=1; z: f:=1");
    }
  });
}

TEST_P(Api, WriteSkewIsAConflict) {
  InEachLayout(db(), [this](const Table& t, const TransactionOptions& options) {
    Transaction one = db().Begin(options);
    Transaction two = db().Begin(options);
    for (Transaction* txn : {&one, &two}) EXPECT_OK(txn->MultiGet(t, {{"a", "z"}}));
    EXPECT_OK(one.Delete(t, "a"));
    EXPECT_OK(two.Delete(t, "z"));
    EXPECT_OK(one.Commit());
    EXPECT_ERROR(two.Commit(), Code::kConflict, "");
    EXPECT_EQ(Keys(t.Scan()), "z");
  });
}

TEST_P(Api, ReadSkewIsAConflict) {
  InEachLayout(db(), [this](const Table& t, const TransactionOptions& options) {
    Transaction getter = db().Begin(options);
    Transaction scanner = db().Begin(options);
    for (Transaction* txn : {&getter, &scanner}) EXPECT_EQ(Text(txn->Get(t, "a")), "f:=1");
    EXPECT_OK(db().Transact([&](Transaction& txn) {
      txn.Put(t, "a", "f", "", "0").OrThrow();
      return txn.Put(t, "z", "f", "", "2");
    }));
    const Code at_once = options.consistent_reads ? Code::kConflict : Code::kOk;
    EXPECT_ERROR(getter.Get(t, "z"), at_once, "");
    EXPECT_ERROR(*scanner.Scan(t, {.ranges = {{"y", ""}}}).Next(), at_once, "");
    for (Transaction* txn : {&getter, &scanner}) EXPECT_ERROR(txn->Commit(), Code::kConflict, "");
  });
}

TEST_P(Api, APhantomIsAConflict) {
  InEachLayout(db(), [this](const Table& t, const TransactionOptions& options) {
    for (const bool reversed : {false, true}) {
      Transaction one = db().Begin(options);
      Transaction two = db().Begin(options);
      for (Transaction* txn : {&one, &two}) {
        EXPECT_EQ(Keys(txn->Scan(t, {.ranges = {{"b", "y"}}, .reversed = reversed})), "");
      }
      EXPECT_OK(one.Put(t, "x", "f", "", "1"));
      EXPECT_OK(two.Put(t, "c", "f", "", "1"));
      EXPECT_OK(one.Commit());
      EXPECT_ERROR(two.Commit(), Code::kConflict, "");
      EXPECT_EQ(Keys(t.Scan()), "a x z");
      EXPECT_OK(t.Delete("x"));
    }
  });
}

TEST_P(Api, EveryKindOfPlainWriteConflicts) {
  InEachLayout(db(), [this](const Table& t, const TransactionOptions& options) {
    const std::function<Status()> writes[] = {
        [&] { return t.Put("y", "f", "another", "1"); },
        [&] { return t.Increment("y", "f", "n", 1).status(); },
        [&] { return t.ClaimUnique("y", "f", "owner", "me").status(); },
        [&] { return t.Delete("y"); },
        [&] {
          return t.DeleteRows({"x", "z"});
        },
    };
    for (const auto& write : writes) {
      Transaction txn = db().Begin(options);
      EXPECT_OK(txn.Get(t, "y", {.columns = {Columns::Only("f", "unwritten")}}));
      EXPECT_OK(txn.Delete(t, "a"));
      EXPECT_OK(write());
      EXPECT_ERROR(txn.Commit(), Code::kConflict, "");
    }
    EXPECT_EQ(Keys(t.Scan()), "a z");
  });
}

TEST_P(Api, AScanGuardsAsFarAsItWasConsumed) {
  InEachLayout(db(), [this](const Table& t, const TransactionOptions& options) {
    for (const char* row : {"c", "e", "v", "x"}) t.Put(row, "f", "", "1").OrThrow();
    const auto commit_after = [&](ScanSpec spec, const char* written) {
      Transaction txn = db().Begin(options);
      Scanner open = txn.Scan(t, std::move(spec));
      for (int i = 0; i < 2; ++i) open.Next()->status().OrThrow();
      t.Delete(written).OrThrow();
      if (!txn.Get(t, "n").ok()) return Code::kConflict;
      txn.Put(table(), "r", "f", "", "").OrThrow();
      return txn.Commit().code();
    };
    EXPECT_EQ(commit_after({}, "c0"), Code::kOk);
    EXPECT_EQ(commit_after({}, "b"), Code::kConflict);
    EXPECT_EQ(commit_after({.reversed = true}, "w"), Code::kOk);
    EXPECT_EQ(commit_after({.reversed = true}, "y"), Code::kConflict);
    EXPECT_EQ(commit_after({.ranges = {{"", "b"}, {"c", ""}}}, "b"), Code::kOk);
    EXPECT_EQ(commit_after({.row_offset = 2}, "b"), Code::kConflict);
    EXPECT_EQ(commit_after({}, "c"), Code::kConflict);
  });
}

TEST_P(Api, AnOpenScanKeepsInStepWithLaterReads) {
  Fill(3);
  Transaction txn = db().Begin();
  Scanner scan = txn.Scan(table());
  EXPECT_EQ(Text(*scan.Next()), "f:q=k000000");
  EXPECT_OK(db().Transact([&](Transaction& other) {
    other.Put(table(), Key(1), "f", "q", "new").OrThrow();
    return other.Put(table(), "z", "f", "q", "new");
  }));
  EXPECT_EQ(Text(txn.Get(table(), "z")), "f:q=new");
  EXPECT_OK(txn.Delete(table(), Key(2)));  // Too late for the scan to show it.
  EXPECT_EQ(Text(std::move(scan)), "k000001: f:q=new; k000002: f:q=k000002; z: f:q=new");
  EXPECT_OK(txn.Commit());
}

TEST_P(Api, ReadsStayGoodThroughSplitsAndMerges) {
  Fill(40);
  for (const bool disturbed : {false, true}) {
    Transaction txn = db().Begin();
    for (int i = 0; i < 20; ++i) EXPECT_OK(txn.Get(table(), Key(2 * i)));
    EXPECT_EQ(Keys(txn.Scan(table(), {.ranges = {{Key(19), Key(22)}}})), "k000019 k000020 k000021");
    EXPECT_OK(txn.Put(table(), Key(0), "f", "q", "x"));
    EXPECT_OK(txn.Put(table(), Key(38), "f", "q", "x"));
    EXPECT_OK(table().Split(Key(20)));
    EXPECT_OK(table().Put(Key(disturbed ? 30 : 31), "f", "q", "y"));
    EXPECT_ERROR(txn.Commit(), disturbed ? Code::kConflict : Code::kOk, "");
    EXPECT_OK(table().Merge(Key(20)));
  }
}

TEST_P(Api, AnIncrementInATransactionReturnsItsResultOrDoesNothing) {
  EXPECT_OK(table().Put("text", "f", "q", "abc"));
  Transaction txn = db().Begin();
  EXPECT_ERROR(txn.Increment(table(), "text", "f", "q", 1), Code::kFailedPrecondition, "3 bytes");
  EXPECT_EQ(txn.id().text, "");
  for (const char* family : {"f", "n"}) {
    EXPECT_EQ(*txn.Increment(table(), "r", family, "q", 5), 5);
    EXPECT_EQ(*txn.Increment(table(), "r", family, "q", -7), -2);
  }
  EXPECT_OK(txn.Commit());
  EXPECT_EQ(Text(table().Scan()), "r: f:q=-2 n:q=-2; text: f:q=abc");
}

TEST_P(Api, AnIncrementThatFailsForWhatARowHoldsHasReadIt) {
  EXPECT_OK(table().Put("r", "f", "q", "abc"));
  Transaction txn = db().Begin();
  EXPECT_ERROR(txn.Increment(table(), "r", "f", "q", 1), Code::kFailedPrecondition, "3 bytes");
  EXPECT_OK(txn.Put(table(), "r", "f", "q", EncodeInt64(1)));
  EXPECT_OK(table().Put("r", "f", "q", EncodeInt64(5)));
  EXPECT_ERROR(txn.Commit(), Code::kConflict, "row 'r'");
}

TEST_P(Api, ABadWriteKeepsTheWholeTransactionOut) {
  InEachLayout(db(), [this](const Table& t, const TransactionOptions& options) {
    Transaction txn = db().Begin(options);
    EXPECT_OK(txn.Delete(t, "a"));
    EXPECT_OK(txn.Put(t, "z", "nosuch", "", "2"));
    EXPECT_ERROR(txn.Commit(), Code::kNotFound, "nosuch");
    EXPECT_ERROR(txn.Commit(), Code::kNotFound, "nosuch");
    Scanner orphan = db().Begin().Scan(t);
    EXPECT_ERROR(*orphan.Next(), Code::kFailedPrecondition, "rolled back");
    Transaction next = db().Begin();
    EXPECT_EQ(Keys(next.Scan(t)), "a z");
  });
}

TEST_P(Api, ATransactionChecksItsArguments) {
  const ScratchDirectory elsewhere;
  const Table foreign = *Open(elsewhere.path())->CreateTable("t", UsualSchema());
  Transaction txn = db().Begin();
  EXPECT_ERROR(txn.Put(foreign, "r", "f", "", ""), Code::kInvalidArgument, "another Database");
  EXPECT_ERROR(*txn.Scan(foreign).Next(), Code::kInvalidArgument, "another Database");
  const ScanSpec bad{.columns = {Columns::Of("nosuch")}};
  EXPECT_ERROR(txn.Get(table(), "r", bad), Code::kNotFound, "nosuch");
  EXPECT_ERROR(txn.MultiGet(table(), {}, bad), Code::kNotFound, "nosuch");
  EXPECT_ERROR(*txn.Scan(table(), {.ranges = {{"b", "a"}}, .columns = bad.columns}).Next(),
               Code::kNotFound, "nosuch");
  EXPECT_OK(txn.Commit());
  EXPECT_ERROR(db().Begin({.lease = 0ms}).Commit(), Code::kInvalidArgument, "must be positive");
  EXPECT_OK(db().Begin({.timeout = std::chrono::milliseconds::max()}).Get(table(), "r"));
}

TEST_P(Api, ATransactionExpires) {
  Transaction txn = db().Begin({.timeout = 20ms});
  Status status;
  while (status.ok()) status = txn.Increment(table(), "r", "f", "", 1).status();
  EXPECT_ERROR(status, Code::kExpired, "timeout");
  EXPECT_ERROR(txn.Commit(), Code::kExpired, "timeout");
  EXPECT_EQ(Keys(table().Scan()), "");
}

TEST_P(Api, ATransactionOverALimitIsOver) {
  Transaction wide = db().Begin();
  const std::string quarter(kMaxTransactionBytes / 4, 'v');
  for (int i = 0; i < 3; ++i) EXPECT_OK(wide.Put(table(), Key(i), "f", "", quarter));
  EXPECT_ERROR(wide.Put(table(), "r", "f", "", quarter), Code::kInvalidArgument,
               "limit of 67108864 bytes");
  EXPECT_ERROR(wide.Commit(), Code::kInvalidArgument, "limit of 67108864 bytes");

  Transaction many = db().Begin();
  for (size_t i = 0; i < kMaxTransactionRows; ++i) {
    many.Delete(table(), Key(static_cast<int>(i))).OrThrow();
  }
  EXPECT_OK(many.Put(table(), Key(0), "f", "", "the same row"));
  EXPECT_OK(many.Get(table(), Key(1)));
  EXPECT_ERROR(many.Get(table(), "r"), Code::kInvalidArgument, "limit of 100000 rows");
  EXPECT_ERROR(many.Commit(), Code::kInvalidArgument, "limit of 100000 rows");
  EXPECT_EQ(Keys(table().Scan()), "");
}

TEST_P(Api, TransactStartsAgainOnlyAfterAConflict) {
  InEachLayout(db(), [this](const Table& t, const TransactionOptions& options) {
    int attempts = 0;
    const Status broken(Code::kCorruption, "the rows differ");
    const auto compare = [&](Transaction& txn) {
      const std::string a = Text(*txn.Get(t, "a"));
      if (++attempts == 1) {
        for (const char* row : {"a", "z"}) t.Put(row, "f", "", "2").OrThrow();
      }
      txn.Put(t, "b", "f", "", std::to_string(attempts)).OrThrow();
      return a == Text(*txn.Get(t, "z")) ? Status() : broken;
    };
    EXPECT_OK(db().Transact(compare, options));
    EXPECT_OK(t.Put("z", "f", "", "3"));
    EXPECT_ERROR(db().Transact(compare, options), Code::kCorruption, "the rows differ");
    EXPECT_EQ(attempts, 3);
    EXPECT_EQ(Text(t.Get("b")), "f:=2");
  });
  EXPECT_THROW(static_cast<void>(db().Transact([&](Transaction& txn) {
                 txn.Get(table(), "").status().OrThrow();
                 return Status();
               })),
               Error);
  const auto hopeless = [&](Transaction& txn) {
    static_cast<void>(txn.Increment(table(), "r", "f", "", 1));
    return table().Delete("r");
  };
  EXPECT_ERROR(db().Transact(hopeless, {.timeout = 50ms}), Code::kExpired, "timeout");
}

TEST_P(Api, TransactionsThatLockInOppositeOrdersAllGetThrough) {
  constexpr int kThreads = 4;
  constexpr int kEach = 10;
  EXPECT_OK(table().Split("m"));
  std::vector<std::future<void>> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.push_back(std::async(std::launch::async, [this, up = thread % 2 == 0] {
      for (int i = 0; i < kEach; ++i) {
        EXPECT_OK(db().Transact([&](Transaction& txn) {
          const int64_t first = *txn.Increment(table(), up ? "a" : "z", "f", "", 1);
          EXPECT_EQ(*txn.Increment(table(), up ? "z" : "a", "f", "", 1), first);
          return Status();
        }));
      }
    }));
  }
  threads.clear();
  EXPECT_EQ(Text(table().Scan()), "a: f:=40; z: f:=40");
}

TEST_P(Api, AnyClientCanAskWhetherATransactionCommitted) {
  Transaction done = db().Begin();
  EXPECT_OK(done.Put(table(), std::string("a\0\xff", 3), "f", "", "1"));
  const TransactionId id = done.id();
  EXPECT_OK(done.Put(table(), "A", "f", "", "1"));
  EXPECT_OK(done.Commit());
  EXPECT_EQ(done.id().text, id.text);

  Transaction open = db().Begin();
  EXPECT_OK(open.Put(table(), "b", "f", "", "1"));
  const TransactionId open_id = open.id();
  EXPECT_FALSE(*db().DidCommit(open_id));
  EXPECT_ERROR(open.Commit(), Code::kConflict, "aborted");

  for (Transaction* txn : {&done, &open}) *txn = Transaction(nullptr);
  Reopen();
  EXPECT_TRUE(*db().DidCommit(id));
  EXPECT_FALSE(*db().DidCommit(open_id));
  std::string mistyped = id.text;
  mistyped[6] = mistyped[6] == '0' ? '1' : '0';
  for (const std::string& text : {mistyped, id.text + "00", id.text.substr(1), std::string()}) {
    EXPECT_ERROR(db().DidCommit({text}), Code::kInvalidArgument, "not the id of a transaction");
  }
}

TEST_P(Connected, ATransactionWhoseReplyIsLostAppliesOnce) {
  int expected = 0;
  for (const bool split : {false, true}) {
    if (split) table().Split("m").OrThrow();
    // Across tablets these are the replies to kPrewrite and kCommit.
    for (int nth = split ? 2 : 1; nth > 0; --nth) {
      Transaction txn = db().Begin();
      EXPECT_OK(txn.Increment(table(), "a", "n", "", 1));
      EXPECT_OK(txn.Increment(table(), "z", "n", "", 1));
      LoseReply(nth);
      EXPECT_OK(txn.Commit());
      EXPECT_EQ(Text(table().Scan()), fmt::format("a: n:={0}; z: n:={0}", ++expected));
      txn = Transaction(nullptr);
      Reopen();
    }
  }
}

}  // namespace
}  // namespace stele::test
