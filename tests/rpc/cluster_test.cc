// Servers that are the nodes of a FakeCluster, with the real routers, network and client.
#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <future>
#include <thread>

#include "base/errors.h"
#include "client/remote_network.h"
#include "router/fake_cluster.h"
#include "router/router.h"
#include "rpc/fake_service.h"
#include "rpc/raw_socket.h"
#include "rpc/server.h"
#include "stele/stele.h"
#include "support/assertions.h"

namespace stele::test {
namespace {

using namespace std::chrono_literals;
using rpc::Op;
using State = FakeCluster::State;

constexpr int kNodes = 3;
constexpr TableId kTable = FakeCluster::kTable;
constexpr Duration kLong = 60s;

template <typename Function>
auto InBackground(Function function) {
  return std::async(std::launch::async, std::move(function));
}

// Node 0 has the rows below "h", node 1 those below "p", and node 2 the rest.
class Cluster : public testing::Test {
 protected:
  Cluster() {
    cluster_.Change([this](State& state) {
      state.tablets = {{"", 0}, {"h", 1}, {"p", 2}};
      for (int node = 0; node < kNodes; ++node) state.nodes[node].address = address(node);
    });
    for (int node = 0; node < kNodes; ++node) {
      admin_.Change([&](auto& state) { state.nodes.push_back({.address = address(node)}); });
      Start(node);
    }
  }
  ~Cluster() override {
    admin_.Release();
    for (int node = 0; node < kNodes; ++node) Pause(node, false);
  }

  void Start(int number) {
    Node& node = nodes_[number];
    node.server.reset();
    node.router.reset();
    node.network = NewRemoteNetwork();
    node.network->SetCluster("fake");
    node.router = NewRouter(clock_, *node.network, {{address(number)}, ++routers_});
    options_.port = node.port.port();
    options_.peer = &cluster_.node(number);
    node.server = *rpc::Server::Start(*node.router, admin_, failures_, options_);
  }
  void Pause(int node, bool paused = true) {
    cluster_.Change([&](State& state) { state.nodes[node].paused = paused; });
  }
  std::string address(int node) const { return nodes_[node].port.address(); }
  Table OpenTable(int node, const ConnectOptions& options = {}) const {
    return *Connect(address(node), options)->OpenTable("t");
  }
  size_t CellsIn(const std::string& row) { return cluster_.Seen().rows[row].size(); }

  struct Node {
    const RawSocket port = RawSocket::Reserve();
    std::unique_ptr<RemoteNetwork> network;
    std::unique_ptr<Router> router;
    std::unique_ptr<rpc::Server> server;
  };

  SystemClock clock_;
  FakeCluster cluster_{kNodes};
  FakeService admin_;
  FailurePoints failures_;
  rpc::ServerOptions options_;
  uint64_t routers_ = 0;
  std::array<Node, kNodes> nodes_;
  const std::unique_ptr<RemoteNetwork> network_ = NewRemoteNetwork();
};

TEST_F(Cluster, EachCallOfAPeerArrivesWhole) {
  const auto peer = network_->Reach(address(1));
  const std::vector<Location> found = *peer->Locate(kTable, std::nullopt, kLong);
  ASSERT_EQ(found.size(), 3);
  EXPECT_TRUE(found[1].rows == (KeyRange{"h", "p"}) && found[1].address == address(1));
  EXPECT_ERROR(peer->Locate(2, "a", kLong), Code::kNotFound, "no such table");
  EXPECT_EQ(*peer->PinnedFiles(7, kLong), std::vector<std::string>{"file of 7"});
  EXPECT_EQ(peer->HostedTablets(7, 8, kLong)->at(0).bytes, 8);
  TabletOrder order{TabletOrder::Kind::kWarm, 1, 2, 3, "row", 4};
  ASSERT_OK(peer->Operate(order, Duration::max()));
  EXPECT_TRUE(rpc::Fields(cluster_.Seen().orders.at(0)) == rpc::Fields(order));

  const std::string_view elsewhere = "a";
  Row row;
  EXPECT_ERROR(peer->hosted().Get({}, kTable, {&elsewhere, 1}, {}, {&row, 1}), Code::kUnavailable,
               "not here");
  EXPECT_EQ(cluster_.Seen().nodes[1].data_calls, 1);
  EXPECT_ERROR(network_->Reach("no good")->PinnedFiles(1, kLong), Code::kUnavailable,
               "HOST[:PORT]");
}

TEST_F(Cluster, AStepArrivesWhole) {
  TxnRequest sent{.step = TxnStep::kValidate,
                  .txn = {{1, 2}, {3, "primary"}},
                  .items = {{kTable, "i", "j", Stamp{4, 5, -6}, {"x", ""}}, {kTable, "changed"}},
                  .spec = {.row_limit = 7},
                  .reads = 1,
                  .lease = 8ns,
                  .others = {{9, "other"}},
                  .since = -10,
                  .fate = TxnFate::kExpired,
                  .forgotten = {{11, 12}},
                  .durability = Durability::kOs,
                  .is_retry = true};
  const TxnReply reply = *network_->Reach(address(1))->hosted().Transact({}, sent);
  ASSERT_EQ(reply.outcomes.size(), 2);
  EXPECT_EQ(reply.outcomes[0].tablet, 1);
  EXPECT_ERROR(reply.outcomes[1].status, Code::kUnavailable, "not here");

  const auto fields = [](const TxnRequest& r) {
    const TxnItem& item = r.items.at(0);
    return std::tuple(r.step, r.txn.id, r.txn.primary, r.items.size(), item.table, item.row,
                      item.end, item.read->sequence, item.read->epoch, item.read->clock_nanos,
                      item.mutations, r.spec, r.reads, r.lease, r.others, r.since, r.fate,
                      r.forgotten, r.durability, r.is_retry);
  };
  EXPECT_TRUE(fields(cluster_.Seen().steps.at(0).second) == fields(sent));
}

TEST_F(Cluster, ACommitReachesItsPrimaryWhetherOrNotTheClientRoutes) {
  for (const bool route : {false, true}) {
    const Database db = *Connect(address(0), {.route = route});
    Transaction txn = db.Begin();
    EXPECT_OK(txn.Delete(*db.OpenTable("t"), "q"));
    EXPECT_OK(txn.Commit());
    cluster_.Change([](State& state) {
      EXPECT_EQ(state.steps.size(), 1);
      EXPECT_EQ(std::exchange(state.steps, {}).at(0).first, 2);
    });
  }
}

// Here a read that waits for a paused node stands for one that waits to learn a transaction's fate.
TEST_F(Cluster, ReadsThatFillAConnectionDoNotHoldUpADecision) {
  const auto peer = network_->Reach(address(1));
  Pause(1);
  std::vector<std::future<Status>> reads(8);
  for (auto& read : reads) {
    read = InBackground([&] {
      const std::string_view key = "i";
      Row row;
      return peer->hosted().Get({}, kTable, {&key, 1}, {}, {&row, 1});
    });
  }
  // The server expects 2 MiB of each, and lets a connection have 8.
  ASSERT_TRUE(cluster_.Await([](const State& state) { return state.nodes[1].waiting == 4; }));
  auto decision =
      InBackground([&] { return peer->hosted().Transact({}, {.step = TxnStep::kDecide}); });
  EXPECT_TRUE(cluster_.Await([](const State& state) { return state.nodes[1].waiting == 5; }));
  Pause(1, false);
  EXPECT_OK(decision.get());
  for (auto& read : reads) EXPECT_OK(read.get());
}

TEST_F(Cluster, ANetworkRefusesAServerThatIsNotANodeOrHasAnotherVersion) {
  const auto alone = *rpc::Server::Start(admin_, admin_, failures_, {.port = 0});
  EXPECT_ERROR(network_->Reach(alone->address())->PinnedFiles(1, kLong), Code::kUnavailable,
               "not a node of a cluster");

  const RawSocket listener = RawSocket::Reserve();
  listener.Listen();
  auto files =
      InBackground([&] { return network_->Reach(listener.address())->PinnedFiles(1, kLong); });
  const RawSocket newer = listener.Accept();
  Answer(newer, "\x05stele\x09\x01");
  EXPECT_ERROR(files.get(), Code::kUnavailable, "version 9 of the protocol, not 1");
}

TEST_F(Cluster, NothingIsSentToANodeOfAnotherCluster) {
  const Table direct = OpenTable(0, {.timeout = 1s});
  cluster_.Change([](State& state) {
    state.nodes[1].cluster = "other";
    state.nodes[2].cluster = "";
  });
  EXPECT_ERROR(direct.Put("k", "f", "q", "v"), Code::kUnavailable, "database 'other', not 'fake'");
  EXPECT_ERROR(nodes_[0].network->Reach(address(1))->PinnedFiles(1, kLong), Code::kUnavailable,
               "database 'other', not 'fake'");
  EXPECT_ERROR(network_->Reach(address(2))->PinnedFiles(1, kLong), Code::kUnavailable,
               "not joined");
  EXPECT_TRUE(cluster_.Seen().rows.empty());
}

TEST_F(Cluster, AClientThatDoesNotRouteRefusesASingleServerAtItsNodesAddress) {
  const Table table = OpenTable(0, {.timeout = 500ms, .route = false});
  Node& node = nodes_[0];
  node.server.reset();
  node.server = *rpc::Server::Start(admin_, admin_, failures_,
                                    {.port = node.port.port(), .database_id = "alone"});
  EXPECT_ERROR(table.Put("a", "f", "q", "v"), Code::kFailedPrecondition,
               "database 'alone', not 'fake'");
  EXPECT_TRUE(admin_.Seen().writes.empty());
}

TEST_F(Cluster, BothKindsOfClientSeeOneTableAmidTurmoil) {
  cluster_.Change([](State& state) { state.turmoil = 5; });
  std::vector<std::string> keys;
  std::vector<Mutation> batch;
  batch.reserve(100);
  for (int i = 0; i < 100; ++i) {
    batch.push_back(Mutation(keys.emplace_back(fmt::format("r{:02}", i))).Put("f", "q", "v"));
  }
  size_t rounds = 0;
  for (const bool route : {true, false, true, false}) {
    const Table table = OpenTable(0, {.route = route});
    for (int round = 0; round < 5; ++round) {
      for (const Status& outcome : table.ApplyBatch(batch)) ASSERT_OK(outcome);
      cluster_.DeliverLateWrites();
      ++rounds;
      for (const Row& row : *table.MultiGet(keys)) ASSERT_EQ(row.size(), rounds);
      ASSERT_EQ(table.GetAsync("r50").get()->size(), rounds);
      ASSERT_EQ(table.Count({.row_offset = 70})->cells, 30 * rounds);
      std::vector<std::string> scanned;
      for (const auto& row : table.Scan({.reversed = true, .row_offset = 60, .row_limit = 30})) {
        scanned.emplace(scanned.begin(), row->key());
      }
      ASSERT_EQ(scanned, std::vector(keys.begin() + 10, keys.begin() + 40));
    }
  }
}

TEST_F(Cluster, OnlyAClientThatRoutesOutlivesTheNodeThatItWasGiven) {
  const Table direct = OpenTable(0);
  const Table relayed = OpenTable(0, {.timeout = 1s, .route = false});
  const Database database = *Connect(address(0));
  nodes_[0].server.reset();
  EXPECT_OK(direct.Put("z", "f", "q", "v"));
  EXPECT_OK(database.CreateNamespace("n"));
  EXPECT_ERROR(relayed.Get("z"), Code::kUnavailable, "cannot connect to " + address(0));
}

TEST_F(Cluster, ARollingRestartFailsNoRequest) {
  const Database database = *Connect(address(0));
  const Table table = *database.OpenTable("t");
  std::atomic<bool> stop = false;
  const auto keep_writing = [&](const std::string& row) {
    return InBackground([&, row] {
      size_t count = 0;
      for (; !stop && count < 3000; ++count) {
        EXPECT_OK(table.ApplyAsync(Mutation(row + std::to_string(count)).DeleteRow()).get());
        EXPECT_EQ(table.Get(row + std::to_string(count))->size(), 1);
        EXPECT_OK(database.OpenTable("t"));
      }
      return count;
    });
  };
  std::array writers = {keep_writing("a"), keep_writing("k"), keep_writing("z")};
  for (int turn = 0; turn < 2 * kNodes; ++turn) {
    const int node = turn % kNodes;
    size_t rows = 0;
    cluster_.Change([&](State& state) {
      for (auto& [start, owner] : state.tablets)
        owner = owner == node ? (node + 1) % kNodes : owner;
      rows = state.rows.size();
    });
    Start(node);
    EXPECT_TRUE(cluster_.Await([&](const State& state) {
      return state.rows.size() >= std::min<size_t>(rows + 20, 9000);
    }));
  }
  stop = true;
  size_t written = 0;
  for (auto& writer : writers) written += writer.get();
  EXPECT_EQ(cluster_.Seen().rows.size(), written);
}

TEST_F(Cluster, AStoppingNodeSaysThatItRanNothingMore) {
  const RawSocket peer = RawSocket::ConnectTo(nodes_[0].port.port());
  std::string hello = Request(rpc::kNoCall, Op::kHello, rpc::Hello());
  hello[rpc::kHeaderBytes] = rpc::kPulseFlag;
  peer.Send(hello);
  EXPECT_EQ(rpc::Frame(peer.ExpectFrame()).payload(), "\x05stele\x01\x01\004fake");
  nodes_[0].server.reset();
  const std::string last_word = peer.ExpectFrame();
  EXPECT_ERROR(rpc::Frame(last_word).status(), Code::kUnavailable, "stopping");

  // So a client sends even a change to the catalog again.
  const RawSocket listener = RawSocket::Reserve();
  listener.Listen();
  auto created = InBackground([&] {
    return Connect(listener.address() + "," + address(1), {.route = false})->CreateNamespace("n");
  });
  const RawSocket stopping = listener.Accept();
  Answer(stopping, "\x05stele\x01\x01");
  Answer(stopping, "");
  EXPECT_EQ(rpc::Frame(stopping.ExpectFrame()).op(), Op::kCreateNamespace);
  stopping.Send(last_word);
  EXPECT_OK(created.get());
}

TEST_F(Cluster, CallsToASilentNodeFailLongBeforeTheirTimeout) {
  const RawSocket listener = RawSocket::Reserve();
  listener.Listen();
  const auto peer = network_->Reach(listener.address());
  const RowWrite row{"a", "1"};
  const auto write = [&] {
    return peer->hosted().Write({.timeout = 1h}, {.table = kTable, .rows = {&row, 1}});
  };
  auto first = InBackground(write);
  const RawSocket silent = listener.Accept();
  Answer(silent, "\x05stele\x01\x01");
  EXPECT_ERROR(first.get(), Code::kOutcomeUnknown, "no answer for 1500 ms");
  // This one has the same cause, so it did not wait for a new connection to time out.
  EXPECT_ERROR(write(), Code::kUnavailable, "no answer for 1500 ms");
}

TEST_F(Cluster, ANodeThatIsTooBusyToReadIsNotTakenForSilent) {
  cluster_.Change([](State& state) { state.holds_replies = true; });
  const auto peer = network_->Reach(address(0));
  const std::string big(4 << 20, 'v');
  const RowWrite row{"a", big};
  std::vector<std::future<Result<WriteReply>>> writes;
  for (uint64_t serial = 1; serial <= 4; ++serial) {
    writes.push_back(InBackground([&, serial] {
      return peer->hosted().Write({}, {.table = kTable, .rows = {&row, 1}, .token = {1, serial}});
    }));
  }
  EXPECT_EQ(writes[0].wait_for(2s), std::future_status::timeout);
  std::vector<std::function<void()>> held;
  cluster_.Change([&](State& state) {
    state.holds_replies = false;
    held.swap(state.held);
  });
  EXPECT_LT(held.size(), writes.size());
  for (const auto& answer : held) answer();
  for (auto& write : writes) EXPECT_OK(write.get());
}

TEST_F(Cluster, RoutedCallsThatWaitLeaveRoomForHostedOnes) {
  options_.memory_bytes = 1 << 20;
  Start(0);
  const Table relayed = OpenTable(0, {.route = false});
  const Table direct = OpenTable(0);
  ASSERT_OK(relayed.Get("a"));
  Pause(1);
  // These take every thread for routed reads, and then more than all the memory.
  std::vector<Table> readers;
  std::vector<std::future<Result<Row>>> waiting;
  for (int i = 0; i < 20; ++i) {
    const Table& table = readers.emplace_back(OpenTable(0, {.route = false}));
    for (int call = 0; call < 4; ++call) waiting.push_back(table.GetAsync("k"));
  }
  const Mutation big = Mutation("k").Put("f", "q", std::string(2 << 20, 'v'));
  waiting.push_back(relayed.ApplyAsync(big));
  EXPECT_TRUE(cluster_.Await([](const State& state) { return state.nodes[1].waiting > 0; }));
  EXPECT_OK(direct.Put("a", "f", "q", std::string(2 << 20, 'v')));
  EXPECT_EQ(direct.Count({.ranges = {{"a", "b"}}})->rows, 1);
  Pause(1, false);
  for (auto& call : waiting) EXPECT_OK(call.get());
  EXPECT_EQ(CellsIn("k"), 1);
}

TEST_F(Cluster, MovesThatWaitLeaveRoomForTheWarmingThatTheyWaitFor) {
  Pause(0);
  const auto peer = network_->Reach(address(0));
  std::vector<std::future<Status>> moves(20);
  for (auto& move : moves) {
    move = InBackground([&] { return peer->Operate({.kind = TabletOrder::Kind::kMove}, kLong); });
  }
  EXPECT_TRUE(cluster_.Await([](const State& state) { return state.nodes[0].waiting >= 16; }));
  EXPECT_OK(peer->Operate({.kind = TabletOrder::Kind::kWarm}, kLong));
  EXPECT_OK(peer->PinnedFiles(1, kLong));
  Pause(0, false);
  for (auto& move : moves) EXPECT_OK(move.get());
}

TEST_F(Cluster, ALostReplyRepeatsOnlyTheAdminCallsThatAreSafeToRepeat) {
  for (const bool is_safe : {true, false}) {
    const RawSocket listener = RawSocket::Reserve();
    listener.Listen();
    auto outcome = InBackground([&] {
      const Database database = *Connect(listener.address() + "," + address(1));
      return is_safe ? database.OpenTable("t").status() : database.CreateNamespace("n");
    });
    const RawSocket first = listener.Accept();
    for (const char* result : {"\x05stele\x01\x01", "", ""}) Answer(first, result);
    {
      const RawSocket dying = listener.Accept();
      Answer(dying, "\x05stele\x01\x01");
      dying.ExpectFrame();
    }
    EXPECT_ERROR(outcome.get(), is_safe ? Code::kOk : Code::kOutcomeUnknown, "");
  }
}

}  // namespace
}  // namespace stele::test
