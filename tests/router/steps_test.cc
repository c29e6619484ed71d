// Where the router sends the steps of transactions.
#include <gtest/gtest.h>

#include <algorithm>
#include <future>

#include "router/routed.h"
#include "support/assertions.h"

namespace stele::test {
namespace {

using namespace std::chrono_literals;
using State = FakeCluster::State;
using Lines = std::vector<std::string>;

TxnItem RowItem(std::string row) { return {kTable, std::move(row)}; }

// Node 1 has the rows below "g" and from "t" on, and node 2 the others. The router knows that.
class RoutingSteps : public testing::Test, protected Routed {
 protected:
  RoutingSteps() {
    Place({{"", 1}, {"g", 2}, {"t", 1}});
    Get("a").status().OrThrow();
  }

  // The steps that have reached nodes since the last call, sorted.
  Lines Sent() {
    Lines sent;
    cluster.Change([&](State& state) {
      for (const auto& [node, request] : std::exchange(state.steps, {})) {
        std::string& line = sent.emplace_back(fmt::format("node{}", node));
        for (size_t i = 0; i < request.items.size(); ++i) {
          const TxnItem& item = request.items[i];
          line += fmt::format(" {}{}", i < request.reads ? "read:" : "", item.row);
          if (item.end) line += "-" + *item.end;
          if (!request.forgotten.empty()) line += fmt::format("#{}", request.forgotten[i].serial);
        }
        if (request.is_retry) line += " again";
      }
    });
    std::ranges::sort(sent);
    return sent;
  }

  static TxnRequest CommitOf(std::vector<TxnItem> items) {
    return {.step = TxnStep::kCommit, .txn = {{1, 1}, {kTable, "h"}}, .items = std::move(items)};
  }
};

TEST_F(RoutingSteps, EachNodeGetsOneRequestAndAllAreSentBeforeAnyIsAnswered) {
  cluster.Change([](State& state) { state.holds_replies = true; });
  auto reply = std::async(std::launch::async, [&] {
    return router->Transact(
        {}, {.items = {RowItem("z"), RowItem("h"), RowItem("a"), RowItem("changed")}, .reads = 2});
  });
  ASSERT_TRUE(cluster.Await([](const State& state) { return state.held.size() == 2; }));
  EXPECT_EQ(Sent(), (Lines{"node1 read:z a changed", "node2 read:h"}));
  for (const auto& answer : cluster.Seen().held) answer();
  const TxnReply whole = *reply.get();
  ASSERT_EQ(whole.outcomes.size(), 4);
  EXPECT_EQ(whole.outcomes[0].tablet, 1);
  EXPECT_EQ(whole.outcomes[1].tablet, 2);
  EXPECT_ERROR(whole.outcomes[3].status, Code::kConflict, "");
}

TEST_F(RoutingSteps, ForgottenIdsStayWithTheirPrimaries) {
  TxnRequest request{.step = TxnStep::kForget, .items = {RowItem("a"), RowItem("h"), RowItem("z")}};
  EXPECT_ERROR(router->Transact({}, request), Code::kInvalidArgument, "primary");
  request.forgotten = {{1, 7}, {1, 8}, {1, 9}};
  EXPECT_OK(router->Transact({}, request));
  EXPECT_EQ(Sent(), (Lines{"node1 a#7 z#9", "node2 h#8"}));
}

TEST_F(RoutingSteps, ARangeIsCutWhereTabletsEndAndFaresAsItsWorstPiece) {
  const Stamp stamp{.sequence = 5};
  const TxnRequest request{.step = TxnStep::kValidate,
                           .items = {{kTable, "d", "", stamp}, {kTable, "b", "h", stamp}}};
  const TxnReply reply = *router->Transact({}, request);
  EXPECT_EQ(Sent(), (Lines{"node1 d-g t- b-g", "node2 g-t g-h"}));
  EXPECT_OK(reply.outcomes[0].status);
  EXPECT_EQ(reply.outcomes[0].stamp.sequence, 5);
  EXPECT_EQ(reply.outcomes[0].tablet, 0);
  EXPECT_ERROR(reply.outcomes[1].status, Code::kConflict, "");
}

TEST_F(RoutingSteps, OnlyWhatWasTurnedAwayIsSentAgain) {
  Place({{"", 1}, {"g", 2}, {"k", 0}, {"t", 1}});
  const TxnReply reply = *router->Transact(
      {}, {.step = TxnStep::kValidate, .items = {RowItem("h"), {kTable, "i", "n", Stamp{}}}});
  EXPECT_EQ(Sent(), (Lines{"node0 k-n", "node2 h i-n", "node2 i-k"}));
  for (const TxnOutcome& outcome : reply.outcomes) EXPECT_OK(outcome.status);
}

TEST_F(RoutingSteps, AStampGoesToTheEndThatTheScanStartsFrom) {
  for (const bool reversed : {false, true}) {
    EXPECT_OK(router->Transact(
        {},
        {.step = TxnStep::kStamp, .items = {{kTable, "h", ""}}, .spec = {.reversed = reversed}}));
    EXPECT_EQ(Sent(), Lines{reversed ? "node1 h-" : "node2 h-"});
  }
}

TEST_F(RoutingSteps, ACommitThatLeavesItsTabletIsAnsweredFromTheCacheUnlessItIsARetry) {
  TxnRequest request = CommitOf({RowItem("h"), {kTable, "i", "u"}});
  const TxnReply reply = *router->Transact({}, request);
  EXPECT_EQ(reply.fate, TxnFate::kElsewhere);
  EXPECT_EQ(reply.tablet_rows, (KeyRange{"g", "t"}));
  EXPECT_EQ(Sent(), Lines{});
  request.is_retry = true;
  EXPECT_OK(router->Transact({}, request));
  EXPECT_EQ(Sent(), Lines{"node2 h i-u again"});
}

TEST_F(RoutingSteps, AfterALostReplyOnlySuccessIsAnAnswerToACommit) {
  for (const TxnFate fate : {TxnFate::kCommitted, TxnFate::kElsewhere}) {
    cluster.Change([&](State& state) {
      state.fate = fate;
      state.step_replies_to_lose = 1;
    });
    EXPECT_ERROR(router->Transact({}, CommitOf({RowItem("h")})),
                 fate == TxnFate::kCommitted ? Code::kOk : Code::kOutcomeUnknown, "");
    EXPECT_EQ(Sent(), (Lines{"node2 h", "node2 h again"}));
  }
}

TEST_F(RoutingSteps, ANodeThatStaysAwayFailsOnlyItsOwnItems) {
  cluster.Change([](State& state) { state.nodes[2].failure = {Code::kUnavailable, "it is down"}; });
  const TxnReply reply = *router->Transact(
      {.timeout = 100ms}, {.step = TxnStep::kResolve, .items = {RowItem("a"), RowItem("h")}});
  EXPECT_OK(reply.outcomes[0].status);
  EXPECT_ERROR(reply.outcomes[1].status, Code::kUnavailable, "");
  EXPECT_ERROR(router->Transact({}, {.items = {{kTable + 1, "a"}}})->outcomes[0].status,
               Code::kNotFound, "");
}

TEST_F(RoutingSteps, ClosingTheRouterCallsBackAStepInProgress) {
  cluster.Change([](State& state) { state.holds_replies = true; });
  Status status;
  EXPECT_OK(router->StartTransact({.may_block = false}, CommitOf({}),
                                  [&](const Result<TxnReply>& reply) { status = reply.status(); }));
  router.reset();
  EXPECT_ERROR(status, Code::kOutcomeUnknown, "shutting down");
  for (const auto& answer : cluster.Seen().held) answer();
}

}  // namespace
}  // namespace stele::test
