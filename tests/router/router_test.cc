// What the router does about each kind of trouble, and what it costs when there is none.
#include <gtest/gtest.h>

#include <atomic>
#include <future>
#include <thread>

#include "router/routed.h"
#include "router/scan_cursor.h"
#include "support/assertions.h"

namespace stele::test {
namespace {

using namespace std::chrono_literals;
using State = FakeCluster::State;
using Values = std::vector<std::string>;

constexpr CallContext kBrief{.timeout = 1s};
constexpr CallContext kHasty{.may_block = false};

size_t Locates(const State& state) {
  size_t total = 0;
  for (const auto& node : state.nodes) total += node.locates;
  return total;
}

// Rows below "m" are on node 1, and the others on node 2. The router knows that.
class Routing : public testing::Test, protected Routed {
 protected:
  Routing() {
    Place({{"", 1}, {"m", 2}});
    Get("a").status().OrThrow();
  }
  ~Routing() override {
    cluster.Change([](State& state) {
      for (auto& node : state.nodes) node.paused = false;
    });
  }

  void Break(int node, const Status& failure) {
    cluster.Change([&](State& state) { state.nodes[node].failure = failure; });
  }
  void Pause(int node, bool paused = true) {
    cluster.Change([&](State& state) { state.nodes[node].paused = paused; });
  }
};

TEST_F(Routing, ACachedRowGoesStraightToItsOwnerUncopied) {
  const size_t locates = Locates(cluster.Seen());
  const std::vector<RowWrite> rows = {{"x", "1"}, {"y", "2"}};
  ASSERT_OK(Write(rows));
  EXPECT_EQ(cluster.Seen().last_rows, rows.data());
  EXPECT_EQ(ValuesOf(*Get("y", kHasty)), Values{"2"});
  EXPECT_EQ(cluster.Seen().nodes[2].data_calls, 2);
  EXPECT_EQ(Locates(cluster.Seen()), locates);
}

TEST_F(Routing, AHastyCallNeverWaitsForALookupOrASecondNode) {
  const std::vector<RowWrite> apart = {{"a", "1"}, {"z", "2"}};
  const auto unexpected = [](const Result<WriteReply>& /*reply*/) { ADD_FAILURE(); };
  EXPECT_ERROR(router->StartWrite(kHasty, {.table = kTable, .rows = apart}, unexpected),
               Code::kWouldBlock, "");
  EXPECT_ERROR(router->StartWrite(kHasty, {.table = 2, .rows = apart}, unexpected),
               Code::kWouldBlock, "");
  Place({{"", 0}});
  EXPECT_ERROR(Get("a", kHasty), Code::kWouldBlock, "");
  RowBatch batch;
  EXPECT_ERROR((*router->Scan(2, {}, ScanMode::kRows))->Next(kHasty, batch), Code::kWouldBlock, "");
  EXPECT_TRUE(cluster.Seen().rows.empty());
}

TEST_F(Routing, ThePartsOfACallRunTogether) {
  Pause(1);
  Pause(2);
  const std::vector<std::string_view> keys = {"a", "z"};
  std::vector<Row> rows(2);
  auto read =
      std::async(std::launch::async, [&] { return router->Get({}, kTable, keys, {}, rows); });
  EXPECT_TRUE(cluster.Await([](const State& state) {
    return state.nodes[1].waiting == 1 && state.nodes[2].waiting == 1;
  }));
  Pause(1, false);
  Pause(2, false);
  EXPECT_OK(read.get());

  Pause(1);
  auto write = std::async(std::launch::async, [&] { return Write({{"a", "1"}, {"z", "2"}}); });
  EXPECT_TRUE(cluster.Await([](const State& state) { return state.nodes[1].waiting == 1; }));
  EXPECT_EQ(cluster.Seen().rows.count("z"), 1);
  Pause(1, false);
  EXPECT_OK(write.get());
}

TEST_F(Routing, AWriteThatWasOnlyRefusedIsNotMarkedAsARetry) {
  Place({{"", 0}});
  ASSERT_OK(Write({{"a", "1"}}));
  EXPECT_EQ(cluster.Seen().retries, 0);
}

TEST_F(Routing, RunningOutOfTimeGivesTheLastCause) {
  Break(1, Fail(Code::kUnavailable, "etcd is out of reach"));
  EXPECT_ERROR(Get("a", kBrief), Code::kUnavailable, "etcd is out of reach");
  EXPECT_ERROR(Write({{"a", "1"}}, kBrief), Code::kUnavailable, "etcd is out of reach");
  const WriteReply reply = *Write({{"z", "1"}, {"a", "2"}}, kBrief);
  EXPECT_OK(reply.outcomes.at(0).status);
  EXPECT_ERROR(reply.outcomes.at(1).status, Code::kUnavailable, "etcd is out of reach");
}

TEST_F(Routing, AWriteInDoubtNeverFailsAsIfNothingWasWritten) {
  for (const Code code : {Code::kUnavailable, Code::kIoError}) {
    Break(1, {});
    cluster.Change([](State& state) {
      state.nodes[1].loses_replies = true;
      state.rows.clear();
    });
    auto write = std::async(std::launch::async, [&] {
      return Write({{"a", "1"}}, {.timeout = 2s});
    });
    ASSERT_TRUE(cluster.Await([](const State& state) { return state.rows.contains("a"); }));
    Break(1, Fail(code, "the store is failing"));
    EXPECT_ERROR(write.get(), Code::kOutcomeUnknown, "the store is failing");
    EXPECT_EQ(cluster.Seen().rows.at("a"), Values{"1"});
  }
}

TEST_F(Routing, ARangeDeleteThatGotPartWayIsNotARefusal) {
  Break(2, Fail(Code::kIoError, "disk full"));
  const KeyRange all;
  EXPECT_ERROR(router->Write({}, {.table = kTable, .delete_rows = &all}), Code::kOutcomeUnknown,
               "only some of the rows were deleted: disk full");
  const KeyRange overlong{"a", std::string(40000, 'z')};
  const size_t calls = cluster.Seen().nodes[1].data_calls;
  EXPECT_ERROR(router->Write({}, {.table = kTable, .delete_rows = &overlong}),
               Code::kInvalidArgument, "bound");
  EXPECT_EQ(cluster.Seen().nodes[1].data_calls, calls);
}

TEST_F(Routing, ALastingErrorIsNotRetried) {
  Break(2, Fail(Code::kCorruption, "a bad block"));
  EXPECT_ERROR(Get("z"), Code::kCorruption, "a bad block");
  EXPECT_ERROR(Write({{"z", "1"}}), Code::kCorruption, "a bad block");
  EXPECT_EQ(cluster.Seen().nodes[2].data_calls, 2);
}

TEST_F(Routing, AnUnknownTableIsNotFoundEvenByAnEmptyCall) {
  EXPECT_ERROR(router->Get({}, 2, {}, {}, {}), Code::kNotFound, "no such table");
  EXPECT_ERROR(router->Write({}, {.table = 2}), Code::kNotFound, "no such table");
  RowBatch batch;
  EXPECT_ERROR((*router->Scan(2, {.ranges = {{"b", "a"}}}, ScanMode::kRows))->Next({}, batch),
               Code::kNotFound, "no such table");
}

TEST_F(Routing, WaitsForATabletToGetAnOwner) {
  Place({{"", FakeCluster::kNobody}});
  EXPECT_ERROR(Get("a", kBrief), Code::kUnavailable, "no node is known to serve");
  auto write = std::async(std::launch::async, [&] { return Write({{"a", "1"}}); });
  const size_t locates = Locates(cluster.Seen());
  ASSERT_TRUE(cluster.Await([&](const State& state) { return Locates(state) > locates + 2; }));
  Place({{"", 0}});
  EXPECT_OK(write.get());
}

TEST_F(Routing, AsksOtherNodesWhenOneIsDeadPausedOrOutOfDate) {
  Break(0, Fail(Code::kUnavailable, "connection refused"));
  Place({{"", 2}});
  EXPECT_OK(Get("a"));

  cluster.Change([](State& state) {
    state.nodes[2].view = state.tablets;
    state.tablets = {{"", 1}};
  });
  EXPECT_OK(Get("a"));

  Routed fresh(1, {"node2", "node1"});
  fresh.cluster.Change([](State& state) { state.nodes[2].paused = true; });
  EXPECT_OK(fresh.Get("a"));
  EXPECT_EQ(fresh.cluster.Seen().nodes[2].waiting, 1);
  fresh.cluster.Change([](State& state) { state.nodes[2].paused = false; });
}

TEST(Locating, ManyCallsShareOneLookup) {
  constexpr size_t kWrites = 500;
  Routed routed;
  routed.cluster.Change([](State& state) { state.nodes[0].paused = true; });
  std::atomic<size_t> written = 0;
  const RowWrite row{"a", "1"};
  // None of them holds this thread, or any other.
  for (size_t i = 0; i < kWrites; ++i) {
    ASSERT_OK(routed.router->StartWrite({}, {.table = kTable, .rows = {&row, 1}},
                                        [&](const Result<WriteReply>& reply) {
                                          written += reply.ok() ? 1 : 0;
                                          routed.cluster.Change([](State& /*state*/) {});
                                        }));
  }
  routed.cluster.Change([](State& state) { state.nodes[0].paused = false; });
  ASSERT_TRUE(routed.cluster.Await([&](const State& /*state*/) { return written == kWrites; }));
  const State state = routed.cluster.Seen();
  EXPECT_EQ(state.rows.at("a").size(), kWrites);
  EXPECT_EQ(state.most_locating, 1);
  EXPECT_LT(Locates(state), kWrites / 10);
}

TEST(Locating, SaysWhyNoNodeAnswers) {
  Routed routed(1, {"node0", "node1"});
  routed.cluster.Change([](State& state) {
    state.nodes[0].failure = Fail(Code::kUnavailable, "etcd is out of reach");
    state.nodes[1].paused = true;
  });
  EXPECT_ERROR(routed.Get("a", kBrief), Code::kUnavailable, "etcd is out of reach");
  routed.cluster.Change([](State& state) { state.nodes[1].paused = false; });
}

TEST_F(Routing, AScanDoesNotResumeInsideARow) {
  ASSERT_OK(Write({{"a", "1"}, {"a", "2"}}));
  const auto stream = *router->Scan(kTable, {.partial_rows = true}, ScanMode::kRows);
  RowBatch batch;
  ASSERT_OK(stream->Next({}, batch));
  ASSERT_TRUE(batch.rows.back().partial);
  Place({{"", 0}});
  EXPECT_ERROR(stream->Next({}, batch), Code::kUnavailable, "in the middle of row 'a'");
}

// The keys, and then any error.
std::string Query(Router& router, ScanSpec spec = {}) {
  spec.row_conditions = {Filter::ValueIs("1")};
  const auto stream = *router.Scan(kTable, std::move(spec), ScanMode::kRows);
  std::string keys;
  for (RowBatch batch; !batch.last;) {
    if (const Status status = stream->Next({}, batch); !status.ok()) {
      return keys + std::string(status.message());
    }
    for (const RowBatch::Item& row : batch.rows) keys += std::string(row.key) + " ";
  }
  return keys;
}

TEST_F(Routing, AQueryAsksAllOwnersAtOnceThoughNoneIsCached) {
  ASSERT_OK(Write({{"a", "1"}, {"z", "1"}}));
  const auto fresh = NewRouter(clock, cluster, {{"node0"}, 2});
  Pause(1);
  Pause(2);
  auto keys = std::async(std::launch::async, [&] { return Query(*fresh); });
  EXPECT_TRUE(cluster.Await([](const State& state) {
    return state.nodes[1].waiting >= 1 && state.nodes[2].waiting >= 1;
  }));
  Pause(2, false);
  Pause(1, false);
  EXPECT_EQ(keys.get(), "a z ");
}

TEST_F(Routing, AQueryMeetsALaterTabletsFailureOnlyInItsTurn) {
  ASSERT_OK(Write({{"a", "1"}, {"z", "1"}}));
  Break(2, Corruption("damaged"));
  EXPECT_EQ(Query(*router, {.row_limit = 1}), "a ");
  EXPECT_EQ(Query(*router), "a damaged");
  EXPECT_EQ(Query(*router, {.reversed = true}), "damaged");
}

TEST_F(Routing, ADroppedQueryStopsTryingAgain) {
  Break(2, Fail(Code::kUnavailable, "moving"));
  const size_t locates = Locates(cluster.Seen());
  auto stream = *router->Scan(kTable, {}, ScanMode::kCount);
  RowBatch batch;
  ASSERT_OK(stream->Next({.timeout = 24h}, batch));
  ASSERT_TRUE(cluster.Await([&](const State& state) { return Locates(state) > locates; }));
  stream.reset();
  router.reset();
}

TEST(ScanCursor, KeepsTheReportsOfTabletsThatItWillNotRepeat) {
  router::ScanCursor cursor({.nearest = Nearest()});
  cursor.Begin({});
  RowBatch batch{.rows = {{"b", "cells"}, {"h", "cells"}},
                 .reports = {{1, {"", "g"}}, {2, {"g", "m"}}, {3, {"m", "t"}}}};
  cursor.Record(batch);
  EXPECT_TRUE(batch.reports.empty());
  EXPECT_EQ(cursor.Begin({}).ranges.at(0).start, KeyRange::After("h"));
  batch = {.last = true, .reports = {{2, {"g", "m"}}, {3, {"m", "t"}}, {4, {"t", ""}}}};
  cursor.Record(batch);
  std::vector<uint64_t> tablets;
  tablets.reserve(batch.reports.size());
  for (const TabletReport& report : batch.reports) tablets.push_back(report.tablet);
  EXPECT_EQ(tablets, (std::vector<uint64_t>{1, 2, 3, 4}));
}

TEST_F(Routing, DestroyingItCallsBackTheWritesInProgress) {
  Break(1, Fail(Code::kUnavailable, "moving"));
  cluster.Change([](State& state) { state.holds_replies = true; });
  std::vector<Status> outcomes;
  for (const RowWrite row : {RowWrite{"z", "sent"}, {"a", "refused"}}) {
    ASSERT_OK(router->StartWrite(
        {}, {.table = kTable, .rows = {&row, 1}},
        [&](const Result<WriteReply>& reply) { outcomes.push_back(reply.status()); }));
  }
  router.reset();
  ASSERT_EQ(outcomes.size(), 2);
  EXPECT_ERROR(outcomes[0], Code::kOutcomeUnknown, "shutting down");
  EXPECT_NE(outcomes[1].message().find("shutting down"), std::string::npos);
  for (const auto& answer : cluster.Seen().held) answer();
  EXPECT_EQ(outcomes.size(), 2);
}

}  // namespace
}  // namespace stele::test
