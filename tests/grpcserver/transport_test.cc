// The transport under a few made-up methods. tests/bigtable drives it with real clients.
#include <google/protobuf/message_lite.h>  // Or clang-tidy confuses it with a name in gtest.
#include <gtest/gtest.h>
#include <zlib.h>

#include <atomic>
#include <mutex>
#include <random>
#include <thread>

#include "base/errors.h"
#include "grpcserver/health.h"
#include "grpcserver/peer.h"
#include "grpcserver/server.h"
#include "grpcserver/wire.h"

namespace stele::test {
namespace {

using namespace std::chrono_literals;
using grpcserver::Call;
using grpcserver::Pool;

constexpr size_t kMiB = size_t{1} << 20;

void Say(Call& call, std::string_view bytes) {
  const size_t offset = call.BeginMessage();
  call.replies.Append(bytes);
  call.EndMessage(offset);
}

void WaitUntil(const std::function<bool()>& condition) {
  const Instant limit = std::chrono::steady_clock::now() + 60s;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > limit) throw std::runtime_error("waited in vain");
    std::this_thread::sleep_for(1ms);
  }
}

std::string Noise(size_t size) {
  std::mt19937 random(size);
  std::string bytes(size, 0);
  for (size_t i = 0; i < size; i += 7) bytes[i] = static_cast<char>(random());
  return bytes;
}

std::string Compressed(std::string bytes, bool is_gzip = true) {
  z_stream zlib{};
  deflateInit2(&zlib, 1, Z_DEFLATED, MAX_WBITS + (is_gzip ? 16 : 0), 8, Z_DEFAULT_STRATEGY);
  std::string out(deflateBound(&zlib, bytes.size()), 0);
  zlib.next_in = reinterpret_cast<Bytef*>(bytes.data());
  zlib.avail_in = static_cast<uInt>(bytes.size());
  zlib.next_out = reinterpret_cast<Bytef*>(out.data());
  zlib.avail_out = static_cast<uInt>(out.size());
  deflate(&zlib, Z_FINISH);
  out.resize(zlib.total_out);
  deflateEnd(&zlib);
  return out;
}

class Transport : public testing::Test {
 protected:
  struct Scan final : Call::State {
    Scan(std::atomic<size_t>& count, size_t bytes) : open(count), left(bytes) { ++open; }
    ~Scan() override { --open; }
    std::atomic<size_t>& open;
    size_t left;
  };

  // Starts the server on first use.
  std::string address() {
    if (server_ == nullptr) server_ = grpcserver::Server::Start(Methods(), options_).value();
    return server_->address();
  }

  grpcserver::Methods Methods() {
    const auto echo = [](Call& call) {
      Say(call, call.request);
      call.Finish({});
    };
    const auto fail = [](Call& call) { call.Finish(Invalid("{}", call.request)); };
    const auto tag = [](Call& call) {
      Say(call, call.Header("tag"));
      call.Finish({});
    };
    const auto block = [](Call& call) {
      Say(call, call.context.may_block ? "worker" : "network");
      call.Finish(call.context.may_block ? Status() : WouldBlock());
    };
    const auto park = [this](Call& call) {
      const std::lock_guard lock(mutex_);
      parked_.push_back(&call);
    };
    grpcserver::Methods methods{
        {"/t.T/Echo", Pool::kWrites, true, echo},
        {"/t.T/Fail", Pool::kAdmin, false, fail},
        {"/t.T/Tag", Pool::kReads, true, tag},
        {"/t.T/Block", Pool::kReads, true, block},
        {"/t.T/Park", Pool::kWrites, true, park},
        {"/t.T/Scan", Pool::kReads, false, [this](Call& call) { StepScan(call, call.step_bytes); }},
        {"/t.T/Wide", Pool::kReads, false, [this](Call& call) { StepScan(call, 4 * kMiB); }}};
    grpcserver::AddHealth([this] { return is_serving_.load(); }, methods);
    return methods;
  }

  // The request says how many bytes to send, not counting prefixes.
  void StepScan(Call& call, size_t step_bytes) {
    if (call.state == nullptr) {
      call.state = std::make_unique<Scan>(open_scans_, std::stoul(std::string(call.request)));
    }
    size_t& left = static_cast<Scan&>(*call.state).left;
    const size_t count = std::min(left, step_bytes);
    Say(call, std::string(count, 's'));
    scanned_bytes_ += count;
    left -= count;
    left == 0 ? call.Finish({}) : call.Continue();
  }

  static size_t Scanned(const Answer& answer) {
    size_t total = 0;
    for (std::string_view rest = answer.data; !rest.empty();) {
      size_t size = 0;
      for (const char byte : rest.substr(0, 5)) size = size << 8 | static_cast<uint8_t>(byte);
      EXPECT_EQ(rest.substr(5, size), std::string(size, 's'));
      total += size;
      rest = rest.substr(5 + size);
    }
    return total;
  }

  Call& Parked() {
    Call* call = nullptr;
    WaitUntil([&] {
      const std::lock_guard lock(mutex_);
      if (parked_.empty()) return false;
      call = parked_.back();
      parked_.pop_back();
      return true;
    });
    return *call;
  }

  static int32_t StartStalled(Peer& peer, const std::string& path, const Fields& changes = {}) {
    const int32_t id = peer.Start(path, "1000000000", changes);
    peer.Await([&] { return peer.answers[id].header_frames > 0; });
    return id;
  }

  grpcserver::ServerOptions options_{.network_threads = 2, .headers = {"tag"}};
  std::atomic<bool> is_serving_ = true;
  std::atomic<size_t> open_scans_ = 0;
  std::atomic<size_t> scanned_bytes_ = 0;
  std::mutex mutex_;
  std::vector<Call*> parked_;
  std::unique_ptr<grpcserver::Server> server_;
};

TEST(Wire, Timeouts) {
  using grpcserver::ParseTimeout;
  EXPECT_EQ(ParseTimeout("2H"), 2h);
  EXPECT_EQ(ParseTimeout("3M"), 3min);
  EXPECT_EQ(ParseTimeout("4S"), 4s);
  EXPECT_EQ(ParseTimeout("99999999m"), 99999999ms);
  EXPECT_EQ(ParseTimeout("6u"), 6us);
  EXPECT_EQ(ParseTimeout("0n"), 0ns);
  EXPECT_EQ(ParseTimeout("99999999H"), 365 * 24h);
  for (const char* bad : {"", "S", "1", "1s", "-1S", "+1S", "1.5S", "123456789n"}) {
    EXPECT_FALSE(ParseTimeout(bad)) << bad;
  }
}

TEST_F(Transport, RequestsOfEverySizeComeBack) {
  Peer peer(address());
  for (const size_t size : {0, 1, 16379, 65525, 65526, 65530, 65531, 2097147, 2097148, 20000000}) {
    const std::string request = Noise(size);
    Answer& answer = peer.Call("/t.T/Echo", request);
    EXPECT_TRUE(answer.data == Message(request)) << size;
    EXPECT_EQ(answer.fields, (Fields{{":status", "200"},
                                     {"content-type", "application/grpc"},
                                     {"grpc-accept-encoding", "identity,deflate,gzip"},
                                     {"grpc-status", "0"}}));
  }
}

TEST_F(Transport, ARequestMayComeInPaddedCrumbs) {
  Peer peer(address());
  const int32_t id = peer.Open("/t.T/Echo");
  const std::string message = Message(Noise(600));
  size_t& window = peer.answers[id].window;
  for (const char byte : message) {
    const std::string payload = std::string{'\xff', byte} + std::string(255, 0);
    peer.Await([&] { return window >= payload.size(); });
    peer.Send(Frame(NGHTTP2_DATA, NGHTTP2_FLAG_PADDED, id, payload));
    window -= payload.size();
  }
  peer.SendData(id, "");
  EXPECT_EQ(peer.Await(id).data, message);
}

TEST_F(Transport, AnErrorIsOneFrameWithItsMessageEncodedAndBounded) {
  Peer peer(address());
  Answer& answer = peer.Call("/t.T/Fail", " 5% of\né ");
  EXPECT_EQ(answer.header_frames, 1);
  EXPECT_EQ(answer.status(), "3");
  EXPECT_EQ(answer.fields["grpc-message"], "%205%25 of%0A%C3%A9%20");
  std::string euros;
  while (euros.size() < 30000) euros += "€";
  const std::string cut = peer.Call("/t.T/Fail", euros).fields["grpc-message"];
  EXPECT_LT(cut.size(), 4100);
  EXPECT_TRUE(cut.ends_with("%E2%82%AC..."));
}

TEST_F(Transport, AStepThatWouldBlockRunsAgainOnAWorker) {
  EXPECT_EQ(Peer(address()).Call("/t.T/Block", "").data, Message("worker"));
}

TEST_F(Transport, AHeaderBelongsToItsOwnCall) {
  Peer peer(address());
  EXPECT_EQ(peer.Call("/t.T/Tag", "", {{"tag", "red"}, {"other", "x"}}).data, Message("red"));
  EXPECT_EQ(peer.Call("/t.T/Tag", "").data, Message(""));
}

TEST_F(Transport, AnUnknownMethodIsAnsweredWithoutWaitingForARequest) {
  Peer peer(address());
  const int32_t id = peer.Open("/t.T/OpenTable");
  EXPECT_EQ(peer.Await(id).status(), "12");
  peer.Sync();
  EXPECT_EQ(peer.answers[id].reset, NGHTTP2_NO_ERROR);
}

TEST_F(Transport, BadCallsAreRefusedForGoodAndTheConnectionGoesOn) {
  struct Case {
    Fields changes;
    std::string body;
    std::string status;
    std::string http_status = "200";
  };
  const Fields gzip{{"grpc-encoding", "gzip"}};
  const std::string zipped = Compressed("hello");
  std::string bomb;
  for (const std::string member = Compressed(std::string(kMiB, 0));
       bomb.size() < 257 * member.size();) {
    bomb += member;
  }
  const Case cases[] = {
      {{{"content-type", "application/json"}}, Message(""), "3", "415"},
      {{{"content-type", "application/grpc-web"}}, Message(""), "3", "415"},
      {{{":method", "PUT"}}, Message(""), "3", "405"},
      {{{"grpc-timeout", "soon"}}, Message(""), "3"},
      {{{"tag", std::string(9000, 'x')}}, Message(""), "8"},
      {{}, "", "12"},
      {{}, Message("a") + Message("b"), "12"},
      {{}, Message(Noise(65530)) + Message(""), "12"},
      {{}, Message("a").substr(0, 3), "3"},
      {{}, Message("abc").substr(0, 7), "3"},
      {{}, "\2" + BigEndian(0), "3"},
      {{}, '\0' + BigEndian(256 * kMiB + 1), "8"},
      {{}, '\0' + BigEndian(UINT32_MAX), "8"},
      {{}, Message(zipped, true), "3"},
      {{{"grpc-encoding", "snappy"}}, Message(zipped, true), "12"},
      {{{"grpc-encoding", "deflate"}}, Message(zipped, true), "3"},
      {gzip, Message("", true), "3"},
      {gzip, Message(zipped.substr(0, zipped.size() - 1), true), "3"},
      {gzip, Message(zipped + "junk", true), "3"},
      {gzip, Message(bomb, true), "8"},
      {{{"content-type", "application/grpc+proto"}, {"grpc-encoding", "snappy"}}, Message(""), "0"},
  };
  Peer peer(address());
  for (const Case& test : cases) {
    const int32_t id = peer.Open("/t.T/Echo", test.changes);
    peer.SendData(id, test.body);
    EXPECT_EQ(peer.Await(id).status(), test.status) << &test - cases;
    EXPECT_EQ(peer.answers[id].fields[":status"], test.http_status) << &test - cases;
  }
  EXPECT_EQ(peer.Await(peer.Open("/t.T/Echo", {}, true)).status(), "12");
}

TEST_F(Transport, CompressedRequestsAreInflated) {
  Peer peer(address());
  for (const size_t size : {0, 100, 65535, 65536, 131072, 3000000}) {
    for (const bool is_gzip : {true, false}) {
      const std::string request = Noise(size);
      const Fields encoding{{"grpc-encoding", is_gzip ? "gzip" : "deflate"}};
      EXPECT_TRUE(peer.Call("/t.T/Echo", Compressed(request, is_gzip), encoding).data ==
                  Message(request))
          << size;
    }
  }
}

TEST_F(Transport, GarbageEndsOnlyItsOwnConnection) {
  Peer bystander(address());
  for (const std::string& garbage :
       {Frame(NGHTTP2_DATA, 0, 0, "x"), Frame(NGHTTP2_PING, 0, 0, "short"),
        Frame(NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS, 99, "\xff\xff\xff\xff\xff\xff\xff"),
        Frame(NGHTTP2_WINDOW_UPDATE, 0, 0, BigEndian(0)), std::string(100, '\xff')}) {
    Peer peer(address(), 10);
    StartStalled(peer, "/t.T/Scan");
    peer.Send(garbage);
    peer.AwaitClose();
    EXPECT_TRUE(peer.goaway);
    WaitUntil([&] { return open_scans_ == 0; });
    EXPECT_EQ(bystander.Call("/t.T/Echo", "x").status(), "0");
  }
}

TEST_F(Transport, ADeadlineEndsACallInEveryPhase) {
  Peer peer(address(), 0);
  const Fields soon{{"grpc-timeout", "500m"}};
  EXPECT_EQ(peer.Call("/t.T/Echo", "", {{"grpc-timeout", "0n"}}).status(), "4");
  const int32_t unsent = peer.Open("/t.T/Echo", soon);
  const int32_t away = peer.Start("/t.T/Park", "", soon);
  const int32_t unread = peer.Start("/t.T/Scan", "1000000000", soon);
  const int32_t half_read = peer.Start("/t.T/Scan", "1000000000", soon);
  peer.Grant(half_read, 10);
  Call& call = Parked();
  EXPECT_LE(call.context.timeout, 500ms);
  for (const int32_t id : {unsent, away, unread}) EXPECT_EQ(peer.Await(id).status(), "4") << id;
  EXPECT_EQ(peer.Await(half_read).reset, NGHTTP2_CANCEL);
  EXPECT_TRUE(call.is_cancelled());
  Say(call, "late");
  call.Finish({});
  WaitUntil([&] { return open_scans_ == 0; });
  peer.Sync();
  EXPECT_EQ(peer.answers[away].data, "");
}

TEST_F(Transport, AStepThatIsAwayOutlivesItsStreamAndItsConnection) {
  for (const bool disconnects : {false, true}) {
    auto peer = std::make_unique<Peer>(address());
    const int32_t id = peer->Start("/t.T/Park", "request");
    Call& call = Parked();
    EXPECT_FALSE(call.is_cancelled());
    disconnects ? peer.reset() : peer->Cancel(id);
    WaitUntil([&] { return call.is_cancelled(); });
    EXPECT_EQ(Peer(address()).Call("/t.T/Echo", "another").status(), "0");
    EXPECT_EQ(call.request, "request");
    call.Continue();
  }
  server_.reset();
  EXPECT_TRUE(parked_.empty());
}

TEST_F(Transport, ThousandsOfCancelsAndPingsAreNoOffence) {
  Peer peer(address(), 100);
  for (int i = 0; i < 5000; ++i) {
    peer.Cancel(peer.Start("/t.T/Scan", "100"));
    if (i % 500 == 0) peer.Sync();
  }
  std::string pings;
  for (int i = 0; i < 5000; ++i) pings += Frame(NGHTTP2_PING, 0, 0, "12345678");
  peer.Send(pings);
  peer.Await(
      [&peer, before = peer.pings_answered] { return peer.pings_answered == before + 5000; });
  EXPECT_EQ(peer.Call("/t.T/Echo", "x").status(), "0");
  EXPECT_FALSE(peer.goaway);
  WaitUntil([&] { return open_scans_ == 0; });
}

TEST_F(Transport, ASlowReaderHoldsTwoStepsBlocksNobodyAndIsKept) {
  options_.stall_timeout = 1s;
  Peer peer(address(), 100);
  const int32_t slow = peer.Start("/t.T/Scan", "30000000");
  WaitUntil([&] { return scanned_bytes_ == 2 * kMiB; });
  // Seeing this time out shows that the reader has been still for as long.
  EXPECT_EQ(peer.Await(peer.Open("/t.T/Echo")).status(), "14");
  peer.Sync();
  EXPECT_FALSE(peer.answers[slow].reset);
  EXPECT_EQ(peer.Call("/t.T/Echo", "x").data, Message("x"));
  EXPECT_EQ(scanned_bytes_, 2 * kMiB);
  peer.Grant(slow, 3 * kMiB);
  WaitUntil([&] { return scanned_bytes_ > 2 * kMiB; });
}

TEST_F(Transport, AFullSocketHoldsAScanBackUntilItIsRead) {
  Peer peer(address());
  const int32_t id = peer.Start("/t.T/Scan", "60000000");
  WaitUntil([&] { return scanned_bytes_ >= 2 * kMiB; });
  EXPECT_EQ(Peer(address()).Call("/t.T/Scan", "3000000").status(), "0");
  EXPECT_LT(scanned_bytes_, 40 * kMiB);
  EXPECT_EQ(peer.Await(id).status(), "0");
  EXPECT_EQ(Scanned(peer.answers[id]), 60000000);
}

TEST_F(Transport, StalledScansStayNearTheBudgetWhileOthersGoOn) {
  options_.memory_bytes = 8 * kMiB;
  Peer stalled(address(), 0);
  for (int i = 0; i < 60; ++i)
    EXPECT_FALSE(stalled.answers[StartStalled(stalled, "/t.T/Scan")].has_ended);
  EXPECT_LT(scanned_bytes_, 10 * kMiB);
  Peer healthy(address());
  EXPECT_EQ(Scanned(healthy.Call("/t.T/Scan", "5000000")), 5000000);
  EXPECT_EQ(healthy.Call("/t.T/Echo", Noise(5 * kMiB)).status(), "0");
}

TEST_F(Transport, PastTheBudgetOnlyBigReadsAreRefused) {
  options_.memory_bytes = kMiB;
  Peer healthy(address());
  {
    Peer stalled(address(), 0);
    while (stalled.answers[StartStalled(stalled, "/t.T/Wide")].status() != "14") {
      ASSERT_LE(open_scans_, 9);
    }
    EXPECT_EQ(healthy.Call("/t.T/Scan", "60000").status(), "14");
    EXPECT_EQ(healthy.Call("/t.T/Scan", "1000").status(), "0");
    EXPECT_EQ(healthy.Call("/t.T/Echo", Noise(kMiB)).status(), "0");
  }
  WaitUntil([&] { return healthy.Call("/t.T/Scan", "60000").status() == "0"; });
}

TEST_F(Transport, AtTheLimitOnScansOneThatStandsStillMakesWay) {
  options_.max_scans = 1;
  options_.stall_timeout = 1s;
  Peer stalled(address(), 10);
  const int32_t id = StartStalled(stalled, "/t.T/Scan");
  Peer healthy(address());
  EXPECT_EQ(healthy.Call("/t.T/Scan", "2000000").status(), "14");
  EXPECT_EQ(stalled.Await(id).reset, NGHTTP2_REFUSED_STREAM);
  EXPECT_EQ(healthy.Call("/t.T/Scan", "2000000").status(), "0");
}

TEST_F(Transport, BigRequestsWaitForMemoryAndSmallOnesDoNot) {
  options_.memory_bytes = kMiB;
  Peer first(address());
  first.Start("/t.T/Park", Noise(3 * kMiB));
  Call& holder = Parked();

  Peer second(address());
  const std::string message = Message(Noise(kMiB));
  const int32_t plain = second.Open("/t.T/Echo");
  const std::string_view rest = second.Offer(plain, message);
  const int32_t zipped =
      second.Start("/t.T/Echo", Compressed(std::string(kMiB, 'z')), {{"grpc-encoding", "gzip"}});
  EXPECT_EQ(second.Call("/t.T/Echo", Noise(60000)).status(), "0");
  second.Sync();
  EXPECT_EQ(second.answers[plain].window, 0);
  EXPECT_FALSE(second.answers[zipped].has_ended);

  holder.Finish({});
  second.SendData(plain, rest);
  EXPECT_TRUE(second.Await(plain).data == message);
  EXPECT_TRUE(second.Await(zipped).data == Message(std::string(kMiB, 'z')));
}

TEST_F(Transport, HalfReceivedRequestsCannotWaitForEachOther) {
  options_.memory_bytes = 10 * kMiB;
  Peer peer(address());
  const std::string message = Message(Noise(5 * kMiB));
  std::map<int32_t, std::string_view> unsent;
  for (int i = 0; i < 8; ++i) unsent[peer.Open("/t.T/Echo")] = message;
  const auto can_send = [&](const auto& entry) {
    return !entry.second.empty() && peer.answers[entry.first].window > 0;
  };
  while (std::ranges::any_of(unsent, [](const auto& entry) { return !entry.second.empty(); })) {
    peer.Await([&] { return std::ranges::any_of(unsent, can_send); });
    for (auto& entry : unsent) {
      if (can_send(entry)) entry.second = peer.Offer(entry.first, entry.second);
    }
  }
  for (const auto& entry : unsent) EXPECT_TRUE(peer.Await(entry.first).data == message);
}

TEST_F(Transport, ARequestThatStopsComingGivesItsMemoryBack) {
  options_.memory_bytes = kMiB;
  options_.stall_timeout = 1s;
  Peer idler(address());
  const int32_t id = idler.Open("/t.T/Echo");
  idler.SendData(id, '\0' + BigEndian(256 * kMiB), false);
  idler.Sync();
  EXPECT_LE(idler.answers[id].window, 2 * kMiB);
  EXPECT_EQ(Peer(address()).Call("/t.T/Echo", Noise(kMiB)).status(), "0");
  EXPECT_EQ(idler.Await(id).status(), "14");
}

TEST_F(Transport, WhatCannotBeMadeToWaitIsRefusedPastOneConnectionsWorth) {
  options_.memory_bytes = kMiB;
  const auto begin = [](Peer& peer) {
    const int32_t id = peer.Open("/t.T/Echo");
    peer.SendData(id, '\0' + BigEndian(kMiB), false);
    return id;
  };
  Peer second(address());
  {
    Peer first(address());
    for (int i = 0; i < 1024; ++i) begin(first);
    first.Sync();
    for (const auto& [id, answer] : first.answers) EXPECT_FALSE(answer.has_ended) << id;
    const int32_t last = begin(second);
    EXPECT_EQ(second.Await(begin(second)).status(), "14");
    EXPECT_EQ(second.Call("/t.T/Echo", "tiny").status(), "0");
    second.Cancel(last);
  }
  WaitUntil([&] { return second.Call("/t.T/Echo", Noise(kMiB)).status() == "0"; });
}

TEST_F(Transport, ConnectionsPastTheLimitAreToldWhy) {
  options_.max_connections = 1;
  Peer first(address());
  first.Sync();
  Peer second(address());
  second.AwaitClose();
  EXPECT_TRUE(second.goaway.value_or("").ends_with("limit of 1 connections"));
  EXPECT_EQ(first.Call("/t.T/Echo", "").status(), "0");
}

TEST_F(Transport, StoppingFinishesStepsAndEndsTheRest) {
  Peer idle(address());
  Peer deaf(address(), 10);
  Peer peer(address(), 10);
  idle.Sync();
  StartStalled(deaf, "/t.T/Scan");
  const int32_t away = peer.Start("/t.T/Park", "");
  const int32_t unsent = peer.Open("/t.T/Echo");
  const int32_t watch = peer.Start("/grpc.health.v1.Health/Watch", "");
  const int32_t scan = StartStalled(peer, "/t.T/Scan");
  Call& call = Parked();
  const std::jthread stopper([this] { server_.reset(); });
  idle.AwaitClose();
  EXPECT_EQ(idle.goaway, BigEndian(0) + BigEndian(NGHTTP2_NO_ERROR));
  peer.Await([&] { return peer.goaway.has_value(); });
  EXPECT_EQ(peer.goaway, BigEndian(static_cast<uint32_t>(scan)) + BigEndian(NGHTTP2_NO_ERROR));
  peer.Grant(scan, Peer::kWideOpen);
  Say(call, "done");
  call.Finish({});
  peer.AwaitClose();
  EXPECT_EQ(peer.answers[away].data, Message("done"));
  EXPECT_EQ(peer.answers[away].status(), "0");
  for (const int32_t id : {unsent, watch, scan}) EXPECT_EQ(peer.answers[id].status(), "14") << id;
  EXPECT_GE(Scanned(peer.answers[scan]), kMiB);
  deaf.AwaitClose();
}

TEST_F(Transport, HealthFollowsTheServer) {
  const std::string check = "/grpc.health.v1.Health/Check";
  const std::string watch = "/grpc.health.v1.Health/Watch";
  const std::string serving = Message("\x08\1");
  const std::string not_serving = Message("\x08\2");
  Peer peer(address());
  EXPECT_EQ(peer.Call(check, "").data, serving);
  EXPECT_EQ(peer.Call(check, "\n\3t.T").data, serving);
  EXPECT_EQ(peer.Call(check, "\n\3t.U").status(), "5");
  EXPECT_EQ(peer.Call(check, "\n\3t").status(), "3");
  const Answer& unknown = peer.answers[peer.Start(watch, "\n\3t.U")];
  const Answer& known = peer.answers[peer.Start(watch, "")];
  peer.Await([&] { return known.data == serving; });
  is_serving_ = false;
  EXPECT_EQ(peer.Call(check, "").data, not_serving);
  peer.Await([&] { return known.data == serving + not_serving; });
  EXPECT_EQ(unknown.data, Message("\x08\3"));
  EXPECT_FALSE(unknown.has_ended);
}

}  // namespace
}  // namespace stele::test
