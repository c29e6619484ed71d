// The server, as a peer that writes its own frames sees it.
#include <random>
#include <set>
#include <thread>

#include "rpc/served_fake.h"

namespace stele::test {
namespace {

using namespace std::chrono_literals;
using rpc::Frame;
using rpc::Op;

constexpr TableId kServedTable = 1;
constexpr uint64_t kNoNames = 0;

std::string Get(uint64_t call_id, const std::string& key, const ScanSpec& spec = {}) {
  return Request(call_id, Op::kGet, kServedTable, kNoNames, std::vector{key}, spec);
}

std::string Write(uint64_t call_id, std::string_view row) {
  return Request(call_id, Op::kWrite, kServedTable, kNoNames, Durability::kSync,
                 WriteToken{7, call_id}, std::optional<Condition>(), std::string_view(),
                 std::optional<KeyRange>(), std::vector<RowWrite>{{row, "\xff"}});
}

std::string OpenScan(uint64_t call_id) {
  return Request(call_id, Op::kScanOpen, kServedTable, kNoNames, ScanMode::kRows, ScanSpec());
}

class Server : public ServedFake {
 protected:
  RawSocket Dial() const { return RawSocket::ConnectTo(port_.port()); }
  RawSocket Greeted(const rpc::Hello& hello = {}) const {
    RawSocket peer = Dial();
    peer.Send(Request(rpc::kNoCall, Op::kHello, hello));
    peer.ReceiveStatus().OrThrow();
    return peer;
  }
  static Status Ask(const RawSocket& peer, std::string_view request) {
    peer.Send(request);
    return peer.ReceiveStatus();
  }
  static uint64_t NextId(const RawSocket& peer) { return Frame(peer.ExpectFrame()).call_id(); }
};

TEST_F(Server, SpeaksTheBytesThatTheDocsShow) {
  using namespace std::string_literals;
  const RawSocket peer = Dial();
  peer.Send(
      "\x1d\0\0\0"
      "\0\0\0\0\0\0\0\0"
      "\x01"
      "\0"
      "\xe8\x03\0\0"
      "\x05stele"
      "\x01\0\0\0\0"s);
  EXPECT_EQ(peer.ExpectFrame(),
            "\x1a\0\0\0"
            "\0\0\0\0\0\0\0\0"
            "\0"
            "\x05stele\x01\0\x04ours"s);
  peer.Send(
      "\x1e\0\0\0"
      "\x09\0\0\0\0\0\0\0"
      "\x03"
      "\0"
      "\xe8\x03\0\0"
      "\x01\0\x01\x07missing\0"s);
  EXPECT_EQ(peer.ExpectFrame(),
            "\x0f\0\0\0"
            "\x09\0\0\0\0\0\0\0"
            "\0"
            "\0\0"s);
}

TEST_F(Server, RefusesAPeerThatDoesNotGreetOrHasAnotherVersion) {
  const RawSocket rude = Dial();
  EXPECT_ERROR(Ask(rude, Get(1, "a")), Code::kInvalidArgument, "starts with a hello");
  EXPECT_FALSE(rude.ReceiveFrame());

  const RawSocket newer = Dial();
  EXPECT_ERROR(Ask(newer, Request(0, Op::kHello, rpc::Hello{.version = 2})), Code::kUnimplemented,
               "version 1 of the protocol, not 2");
  EXPECT_FALSE(newer.ReceiveFrame());

  EXPECT_ERROR(Ask(Dial(), "GET / HTTP/1.1\r\n\r\n"), Code::kInvalidArgument, "native protocol");
  EXPECT_EQ(service_.Seen().gets, 0);
}

TEST_F(Server, PassesOverWhatFollowsAHelloButRefusesOneThatIsCutShort) {
  const RawSocket later = Dial();
  EXPECT_OK(Ask(later, Request(0, Op::kHello, rpc::Hello(), std::string_view("more"))));
  EXPECT_OK(Ask(later, Get(1, "a")));

  EXPECT_ERROR(Ask(Dial(), Request(0, Op::kHello, rpc::kMagic, rpc::kVersion)),
               Code::kInvalidArgument, "malformed");
}

TEST_F(Server, AnswersACallThatArrivesByteByByte) {
  const RawSocket peer = Greeted();
  for (const char byte : Get(5, "apple")) peer.Send({&byte, 1});
  EXPECT_NE(peer.ExpectFrame().find("apple"), std::string::npos);
}

TEST_F(Server, CallsThatWaitDoNotHoldUpLaterOnes) {
  Stall();
  HoldWrites();
  const RawSocket peer = Greeted();
  peer.Send(Get(1, "slow") + Write(2, "slow") + Write(3, "held") +
            Request(4, Op::kCompact, kServedTable, KeyRange()) + Get(5, "cached"));
  EXPECT_EQ(NextId(peer), 5);
  ASSERT_TRUE(service_.Await([](const State& s) { return s.blocked == 3 && s.held.size() == 1; }));
  service_.Release();
  EXPECT_EQ((std::set{NextId(peer), NextId(peer), NextId(peer), NextId(peer)}),
            (std::set<uint64_t>{1, 2, 3, 4}));
}

TEST_F(Server, AGetDoesNotQueueBehindScans) {
  constexpr size_t kWorkers = 16;
  Stall();
  std::vector<RawSocket> scanners;
  while (scanners.size() < 2 * kWorkers) {
    const RawSocket& peer = scanners.emplace_back(Greeted());
    Ask(peer, OpenScan(1)).OrThrow();
    peer.Send(Request(2, Op::kScanNext, uint64_t{1}, kNoNames));
  }
  ASSERT_TRUE(service_.Await([](const State& s) { return s.blocked == kWorkers; }));
  const RawSocket reader = Greeted();
  reader.Send(Get(1, "slow"));
  EXPECT_TRUE(service_.Await([](const State& s) { return s.blocked == kWorkers + 1; }));
  service_.Release();
  EXPECT_TRUE(reader.ReceiveStatus().ok());
}

TEST_F(Server, PrefetchesEachRunOfPipelinedReadsOfWholeRowsOfOneTable) {
  using Keys = std::vector<std::string>;
  std::string requests;
  uint64_t calls = 0;
  const auto add_gets = [&](size_t count) {
    Keys keys;
    for (size_t i = 0; i < count; ++i) {
      requests += Get(calls + 1, keys.emplace_back("k" + std::to_string(calls)));
      ++calls;
    }
    return keys;
  };
  std::vector<Keys> expected{add_gets(kMaxPrefetchRows), add_gets(kMinPrefetchRows)};
  requests += Write(++calls, "w");
  add_gets(kMinPrefetchRows - 1);
  requests += Get(++calls, "part", {.columns = {Columns::Of("f1")}});
  expected.push_back(add_gets(kMinPrefetchRows + 1));
  requests += Request(++calls, Op::kGet, kServedTable + 1, kNoNames, Keys{"other"}, ScanSpec());

  const RawSocket peer = Greeted();
  peer.Send(requests);
  for (uint64_t i = 0; i < calls; ++i) ASSERT_OK(peer.ReceiveStatus());
  EXPECT_EQ(service_.Seen().prefetches, expected);
}

TEST_F(Server, AnUnknownCallFailsAlone) {
  const RawSocket peer = Greeted();
  EXPECT_ERROR(Ask(peer, Request(1, static_cast<Op>(200))), Code::kUnimplemented, "number 200");
  EXPECT_OK(Ask(peer, Get(2, "a")));
}

TEST_F(Server, RefusesAnUnknownFlagAndWhatOnlyAClusterHas) {
  std::string flagged = Get(1, "a");
  flagged[rpc::kHeaderBytes] = 16;
  EXPECT_ERROR(Ask(Greeted(), flagged), Code::kUnimplemented, "flag");
  EXPECT_ERROR(Ask(Greeted(), Request(1, Op::kPinnedFiles, 1)), Code::kFailedPrecondition,
               "not a node of a cluster");
}

TEST_F(Server, AMalformedRequestClosesOnlyItsConnection) {
  const RawSocket bystander = Greeted();
  ScanSpec deep;
  for (size_t i = 0; i < kMaxFilterDepth; ++i) deep.filter = Filter::Not(std::move(deep.filter));
  const std::vector<std::string> too_many(rpc::kMaxKeysPerGet + 1, "a");
  for (const std::string& request :
       {Request(1, Op::kGet, kServedTable), Request(1, Op::kWrite, kServedTable),
        Request(1, Op::kPing, 1), Request(1, Op::kTransact, 8),
        Request(1, Op::kTransact, 0, kNoNames, TxnRef(), rpc::kMaxRowsPerWrite + 1),
        Request(1, Op::kScanOpen, kServedTable, kNoNames, 9, ScanSpec()),
        Request(1, Op::kList, 100), Get(1, "a", deep),
        Request(1, Op::kGet, kServedTable, kNoNames, too_many, ScanSpec())}) {
    const RawSocket peer = Greeted();
    EXPECT_ERROR(Ask(peer, request), Code::kInvalidArgument, "malformed");
    EXPECT_FALSE(peer.ReceiveFrame());
    EXPECT_OK(Ask(bystander, Get(1, "a")));
  }
}

TEST_F(Server, RefusesAnImpossibleSizeWithoutWaitingForTheFrame) {
  for (const size_t size : {size_t{0}, rpc::kHeaderBytes - 1, rpc::kMaxFrameBytes + 1}) {
    std::string start;
    PutFixed(start, static_cast<uint32_t>(size));
    const RawSocket peer = Greeted();
    EXPECT_ERROR(Ask(peer, start), Code::kInvalidArgument, "not " + std::to_string(size));
    EXPECT_FALSE(peer.ReceiveFrame());
  }
}

TEST_F(Server, AnswersEveryDamagedRequest) {
  const ScanSpec spec{.ranges = {{"a", "b"}},
                      .row_conditions = {Filter::ValueIs("x")},
                      .columns = {Columns::Of("f")},
                      .filter = Filter::Any({Filter::CellsBetween({"a"}, {"b"})})};
  const TableSchema schema{.families = {{.name = "f", .retention = Retention::MaxVersions(2)}}};
  const std::vector<std::string> requests = {
      Get(1, "key", spec), Write(1, "key"), Request(1, Op::kScanNext, 1, kNoNames),
      Request(1, Op::kScanOpen, kServedTable, kNoNames, ScanMode::kRows, spec),
      Request(1, Op::kCreateTable, std::string_view("t"), schema, std::vector<std::string>{"m"})};
  std::mt19937 random(1);
  for (int round = 0; round < 1000; ++round) {
    std::string request = requests[random() % requests.size()];
    const size_t tag_offset = rpc::kHeaderBytes - 1;
    for (auto left = 1 + random() % 3; left > 0; --left) {
      request[tag_offset + random() % (request.size() - tag_offset)] = static_cast<char>(random());
    }
    const RawSocket peer = Greeted();
    peer.Send(request);
    ASSERT_EQ(NextId(peer), 1) << "round " << round;
  }
}

TEST_F(Server, StopsServingAPeerThatDoesNotTakeItsReplies) {
  constexpr size_t kCalls = 200;
  const RawSocket peer = Greeted();
  std::string requests;
  for (size_t id = 1; id <= kCalls; ++id) requests += Get(id, "1000000");
  peer.Send(requests);
  // The one network thread has had many turns by the time these are answered.
  const RawSocket other = Greeted();
  for (size_t id = 1; id <= kCalls; ++id) ASSERT_OK(Ask(other, Request(id, Op::kPing)));
  EXPECT_LT(service_.Seen().gets, kCalls / 4);
  for (size_t id = 1; id <= kCalls; ++id) ASSERT_EQ(NextId(peer), id);
}

TEST_F(Server, BoundsTheCallsThatOnePeerHasInProgress) {
  constexpr size_t kCalls = 3000;
  HoldWrites();
  const RawSocket peer = Greeted();
  std::string requests;
  for (size_t id = 1; id <= kCalls; ++id) requests += Write(id, "a");
  const std::jthread sending([&] { peer.Send(requests); });
  EXPECT_TRUE(service_.Await([](const State& state) { return state.held.size() >= 2048; }));
  EXPECT_OK(Ask(Greeted(), Request(1, Op::kPing)));
  EXPECT_EQ(service_.Seen().held.size(), 2048);
  service_.Release();
  for (size_t i = 0; i < kCalls; ++i) ASSERT_OK(peer.ReceiveStatus());
}

TEST_F(Server, TakesRequestsBiggerThanItsWholeBudget) {
  options_.memory_bytes = 1 << 20;
  Restart();
  const std::string request = Write(1, std::string(5 << 20, 'k'));
  std::vector<std::future<Status>> outcomes(4);
  for (auto& outcome : outcomes) {
    outcome = std::async(std::launch::async, [&] { return Ask(Greeted(), request); });
  }
  for (auto& outcome : outcomes) EXPECT_OK(outcome.get());
}

TEST_F(Server, DropsAPeerThatStallsButNotOneThatIsIdle) {
  options_.stall_timeout = 200ms;
  Restart();
  const RawSocket idle = Greeted();
  const RawSocket mute = Dial();
  const RawSocket halting = Greeted();
  halting.Send(Get(1, "a").substr(0, 10));
  EXPECT_FALSE(mute.ReceiveFrame());
  EXPECT_FALSE(halting.ReceiveFrame());
  EXPECT_OK(Ask(idle, Get(1, "a")));
}

TEST_F(Server, LimitsConnections) {
  options_.max_connections = 1;
  Restart();
  const RawSocket first = Greeted();
  EXPECT_ERROR(Ask(Dial(), Request(0, Op::kHello, rpc::Hello())), Code::kOverloaded, "limit of 1");
  EXPECT_OK(Ask(first, Get(1, "a")));
}

TEST_F(Server, LimitsScansAndFreesThemWithTheirConnection) {
  options_.max_scans = 4;
  Restart();
  {
    const RawSocket peer = Greeted();
    EXPECT_OK(Ask(peer, OpenScan(1)));
    EXPECT_OK(Ask(peer, OpenScan(2)));
    EXPECT_ERROR(Ask(peer, OpenScan(3)), Code::kOverloaded, "too many scans");
    EXPECT_OK(Ask(peer, Request(4, Op::kScanClose, 1)));
    EXPECT_OK(Ask(peer, OpenScan(5)));
    EXPECT_EQ(service_.Seen().open_streams, 2);
  }
  EXPECT_TRUE(service_.Await([](const State& state) { return state.open_streams == 0; }));
}

TEST_F(Server, AWriteNeverRunsBesideOrAfterItsRetry) {
  HoldWrites();
  const RawSocket old_peer = Greeted({.client = 7, .connection = 1});
  const RawSocket new_peer = Greeted({.client = 7, .connection = 2});
  old_peer.Send(Write(1, "a"));
  ASSERT_TRUE(service_.Await([](const State& state) { return state.held.size() == 1; }));
  EXPECT_ERROR(Ask(new_peer, Write(1, "a")), Code::kUnavailable, "still running");
  service_.Release();
  EXPECT_OK(old_peer.ReceiveStatus());
  EXPECT_OK(Ask(new_peer, Write(2, "a")));
  EXPECT_ERROR(Ask(old_peer, Write(2, "a")), Code::kUnavailable, "newer connection");
  EXPECT_EQ(service_.Seen().writes.size(), 2);
}

TEST_F(Server, AnswersAPeerThatHasFinishedSending) {
  const RawSocket peer = Greeted();
  peer.Send(Get(1, "slow") + Get(2, "slow"));
  peer.EndSending();
  EXPECT_OK(peer.ReceiveStatus());
  EXPECT_OK(peer.ReceiveStatus());
  EXPECT_FALSE(peer.ReceiveFrame());
}

TEST_F(Server, AnswersTheCallsInProgressBeforeItStops) {
  HoldWrites();
  const RawSocket idle = Greeted();
  const RawSocket busy = Greeted();
  busy.Send(Write(1, "a"));
  ASSERT_TRUE(service_.Await([](const State& state) { return state.held.size() == 1; }));
  const std::jthread stopping([this] { server_.reset(); });
  EXPECT_FALSE(idle.ReceiveFrame());
  service_.Release();
  EXPECT_OK(busy.ReceiveStatus());
}

TEST_F(Server, SaysWhyItCannotListen) {
  EXPECT_ERROR(rpc::Server::Start(service_, service_, failures_, options_), Code::kUnavailable,
               "already in use");
}

}  // namespace
}  // namespace stele::test
