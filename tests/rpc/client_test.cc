// The client, against servers that restart, stall, refuse and misbehave.
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <thread>

#include "base/errors.h"
#include "net/address.h"
#include "rpc/protocol.h"
#include "rpc/served_fake.h"

namespace stele::test {
namespace {

using namespace std::chrono_literals;
using Client = ServedFake;

std::string ValueOf(const Result<Row>& row) {
  if (!row.ok()) return row.status().ToString();
  return row->empty() ? "nothing" : std::string(row->begin()->value);
}

// Up to `max_items` more items, as a line for each cell or error.
std::string Drain(Scanner& scanner, size_t max_items = SIZE_MAX) {
  std::string text;
  for (const Result<Row>* row = nullptr; max_items-- > 0 && (row = scanner.Next()) != nullptr;) {
    if (!row->ok()) {
      text += row->status().ToString() + "\n";
      continue;
    }
    for (const Cell& cell : **row) text += fmt::format("{} {}\n", (*row)->key(), cell.qualifier);
  }
  return text;
}

// Plays a server as far as Connect needs.
RawSocket Welcome(const RawSocket& listener) {
  RawSocket peer = listener.Accept();
  Answer(peer, "\x05stele\x01");
  Answer(peer, "");
  return peer;
}

TEST(Address, ParsesHostsAndPorts) {
  const auto parsed = [](std::string_view text) {
    std::string all;
    for (const auto& address : *net::ParseAddresses(text, rpc::kDefaultPort))
      all += address.ToString() + " ";
    return all;
  };
  EXPECT_EQ(parsed("db1"), "db1:7400 ");
  EXPECT_EQ(parsed("a:1,b:65535"), "a:1 b:65535 ");
  EXPECT_EQ(parsed("a:1, b"), "a:1 b:7400 ");
  EXPECT_EQ(parsed("::1,[::1],[::1]:9"), "[::1]:7400 [::1]:7400 [::1]:9 ");
  for (const char* bad : {"", "a,", ":1", "a:", "a:0", "a:65536", "a:-1", "a:1x", "a b", "[::1",
                          "http://a:1", "http://a"}) {
    EXPECT_ERROR(net::ParseAddresses(bad, rpc::kDefaultPort), Code::kInvalidArgument, "HOST[:PORT]")
        << bad;
  }
}

TEST(Wire, AnErrorInsideAResultKeepsItsCodeOrIsReportedAsUnknown) {
  const auto passed_on = [](Code code) {
    Buffer bytes;
    rpc::Encoder{bytes}(Status(code, "why"));
    rpc::Decoder in(bytes.view());
    auto status = in.Read<Status>();
    EXPECT_TRUE(in.Finish()) << CodeName(code);
    return status;
  };
  for (int number = 1; number <= static_cast<int>(Code::kNewerFormat); ++number) {
    const auto code = static_cast<Code>(number);
    EXPECT_ERROR(passed_on(code), code, "why");
  }
  EXPECT_ERROR(passed_on(static_cast<Code>(kCodes)), Code::kIoError, "unknown error 'why'");
  EXPECT_EQ(CodeName(Code::kWouldBlock), "would block");
  EXPECT_ERROR(passed_on(Code::kWouldBlock), Code::kIoError, "unknown error 'why'");
}

TEST_F(Client, TriesEachAddressAndNamesThoseThatFail) {
  const RawSocket first = RawSocket::Reserve();
  const RawSocket second = RawSocket::Reserve();
  EXPECT_OK(Connect(first.address() + "," + port_.address()));
  EXPECT_ERROR(Connect(first.address() + "," + second.address()), Code::kUnavailable,
               first.address() + ": Connection refused; " + second.address());
  EXPECT_ERROR(Connect(port_.address(), {.timeout = 0ms}), Code::kInvalidArgument, "timeout");
  EXPECT_OK(Connect(port_.address(), {.timeout = std::chrono::milliseconds::max()}));
}

TEST_F(Client, ThreadsShareAConnectionAndEachGetsItsOwnAnswers) {
  const Table table = OpenTable();
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&table, thread] {
      for (int i = 0; i < 300; ++i) {
        const std::string key = fmt::format("{}-{}-{}", i % 3 == 0 ? "slow" : "fast", thread, i);
        auto later = table.GetAsync(key + "-async");
        ASSERT_EQ(ValueOf(table.Get(key)), key);
        ASSERT_EQ(ValueOf(later.get()), key + "-async");
      }
    });
  }
}

TEST_F(Client, AMultiGetMaySpanManyMessages) {
  std::vector<std::string> keys;
  keys.reserve(3000);
  for (int i = 1; i <= 3000; ++i) keys.push_back(std::to_string(i % 500 == 0 ? 1'500'000 + i : i));
  const std::vector<Row> rows = *OpenTable().MultiGet(keys);
  ASSERT_EQ(rows.size(), keys.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    ASSERT_EQ(rows[i].key(), keys[i]);
    ASSERT_EQ(std::to_string(rows[i].begin()->value.size()), keys[i]);
  }
}

TEST_F(Client, RowsKeepTheFamilyNamesOfTheirTime) {
  const Table table = OpenTable();
  const Row before = *table.Get("a");
  service_.Change([](State& state) { state.schema_version = 2; });
  EXPECT_EQ(table.Get("a")->begin()->family, "f2");
  EXPECT_EQ(table.GetAsync("a").get()->begin()->family, "f2");
  EXPECT_EQ(before.begin()->family, "f1");
}

TEST_F(Client, EveryFieldOfAScanArrives) {
  const ScanSpec spec{
      .ranges = {{"r1", "r2"}, {"x", ""}},
      .reversed = true,
      .time = {-5, kMaxTimestamp - 1},
      .max_versions = 3,
      .unit = TimeUnit::kMilliseconds,
      .row_conditions = {Filter::ValueIs("v"), Filter::WithinMetres(1.5, -2, 0.25)},
      .columns = {Columns::Only("f", "q")},
      .filter = Filter::Any({Filter::Not(Filter::RowMatches("^a")),
                             Filter::CellsBetween({"a", "f", "q"}, {"b", "g", "", true})}),
      .family_order = FamilyOrder::kByName,
      .cells_per_family = 4,
      .row_offset = 5,
      .cell_offset = 6,
      .row_limit = 7,
      .cell_limit = 8,
      .keys_only = true,
      .partial_rows = true,
      .fill_cache = false,
      .index_use = IndexUse::kAlways};
  const ScanSpec near{.ranges = {{"x", ""}},
                      .keys_only = true,
                      .nearest = Nearest{Columns::Only("f", "q"), "POINT(1 2)", 9, true}};
  ASSERT_OK(OpenTable().Count(spec));
  ASSERT_OK(OpenTable().Count(near));
  EXPECT_TRUE(service_.Seen().scans == (std::vector{spec, near}));
}

TEST_F(Client, AnUnknownDialectIsRefusedBeforeItIsSent) {
  ScanSpec spec;
  spec.sieve.dialect = static_cast<SieveProgram::Dialect>(3);
  EXPECT_ERROR(OpenTable().Count(spec), Code::kInvalidArgument, "no such dialect");
}

TEST_F(Client, ARetryHasTheTokenOfItsFirstSending) {
  ASSERT_OK(failures_.Arm("reply-send:error:1"));
  service_.Change([](State& state) {
    state.write_errors = {Fail(Code::kOverloaded, "busy"), Fail(Code::kUnavailable, "moving")};
  });
  const Table table = OpenTable();
  ASSERT_OK(table.Put("a", "f", "q", "v"));
  ASSERT_OK(table.Put("a", "f", "q", "v"));
  const auto writes = service_.Seen().writes;
  ASSERT_EQ(writes.size(), 4);
  EXPECT_TRUE(writes[0].token && !writes[0].is_retry);
  EXPECT_TRUE(writes[1].token == writes[0].token && writes[1].is_retry);
  EXPECT_TRUE(writes[2].token == writes[0].token && writes[2].is_retry);
  EXPECT_TRUE(writes[3].token != writes[0].token && !writes[3].is_retry);
}

TEST_F(Client, DoesNotRetryALastingError) {
  service_.Change([](State& state) { state.write_errors = {Fail(Code::kIoError, "disk full")}; });
  EXPECT_ERROR(OpenTable().Put("a", "f", "q", "v"), Code::kIoError, "disk full");
  EXPECT_EQ(service_.Seen().writes.size(), 1);
}

TEST_F(Client, ATimeoutSaysWhetherAWriteMayHaveHappened) {
  const Table table = OpenTable({.timeout = 500ms});
  Stall();
  auto read = table.GetAsync("slow");
  EXPECT_ERROR(table.Put("slow", "f", "q", "v"), Code::kOutcomeUnknown, "may have been applied");
  EXPECT_ERROR(read.get(), Code::kDeadlineExceeded, "500 ms");
  service_.Release();
  EXPECT_EQ(ValueOf(table.Get("a")), "a");

  server_.reset();
  EXPECT_ERROR(table.Put("a", "f", "q", "v"), Code::kUnavailable, "cannot connect");
}

TEST_F(Client, MaintenanceMayOutlastTheTimeout) {
  const Table table = OpenTable({.timeout = 500ms});
  Stall();
  auto compaction = std::async(std::launch::async, [&] { return table.Compact(); });
  EXPECT_TRUE(service_.Await([](const State& state) { return state.blocked == 1; }));
  EXPECT_ERROR(table.Get("slow"), Code::kDeadlineExceeded, "");
  service_.Release();
  EXPECT_OK(compaction.get());
}

TEST_F(Client, CallsWaitForAServerToComeBack) {
  const Table table = OpenTable();
  server_.reset();
  auto read = table.GetAsync("a");
  auto write = table.ApplyAsync(Mutation("a").Put("f", "q", "v"));
  EXPECT_EQ(read.wait_for(50ms), std::future_status::timeout);
  Restart();
  EXPECT_EQ(ValueOf(read.get()), "a");
  EXPECT_OK(write.get());
}

TEST_F(Client, NothingIsSentToAServerOfAnotherDatabase) {
  const auto other =
      *rpc::Server::Start(service_, service_, failures_, {.port = 0, .database_id = "theirs"});
  const Table table =
      *Connect(port_.address() + "," + other->address(), {.timeout = 500ms})->OpenTable("t");
  const Table alone = OpenTable({.timeout = 500ms});
  options_.database_id = "theirs";
  Restart();
  EXPECT_ERROR(table.Put("a", "f", "q", "v"), Code::kFailedPrecondition,
               "database 'theirs', not 'ours'");
  options_.database_id = "";
  Restart();
  EXPECT_ERROR(alone.Put("a", "f", "q", "v"), Code::kUnavailable, "not joined");
  EXPECT_TRUE(service_.Seen().writes.empty());
}

TEST_F(Client, ClosingFinishesTheCallsInProgress) {
  auto write = OpenTable().ApplyAsync(Mutation("slow").Put("f", "q", "v"));
  ASSERT_EQ(write.wait_for(0s), std::future_status::ready);
  EXPECT_OK(write.get());
}

TEST_F(Client, AWriterSendsOneBatchAtATimeAndStopsAtAFailure) {
  BufferedWriter writer = OpenTable().NewWriter({.batch_bytes = 1000});
  service_.Change([](State& state) {
    state.write_errors = {{}, Fail(Code::kIoError, "disk full")};
  });
  const Mutation third = Mutation("a").Put("f", "q", std::string(400, 'v'));
  uint64_t tag = 0;
  while (tag < 100 && writer.Add(third, tag).ok()) ++tag;
  EXPECT_ERROR(writer.Flush(), Code::kIoError, "disk full");
  EXPECT_EQ(writer.failed_tag(), 3);
  const auto writes = service_.Seen().writes;
  ASSERT_EQ(writes.size(), 2);
  EXPECT_EQ(writes[0].rows, 3);
  EXPECT_EQ(writes[0].priority, Priority::kBulk);
}

TEST_F(Client, ALongBatchGoesInPartsAndStopsAtAnUnknownOutcome) {
  service_.Change([](State& state) {
    state.write_errors = {{}, Fail(Code::kOutcomeUnknown, "sync")};
  });
  const std::vector<Mutation> batch(3, Mutation("a").Put("f", "q", std::string(3 << 20, 'v')));
  const std::vector<Status> outcomes = OpenTable().ApplyBatch(batch);
  ASSERT_EQ(outcomes.size(), 3);
  EXPECT_OK(outcomes[0]);
  EXPECT_ERROR(outcomes[1], Code::kOutcomeUnknown, "sync");
  EXPECT_ERROR(outcomes[2], Code::kCancelled, "not sent");
}

TEST_F(Client, AScanGivesTheSameRowsThoughItsServerKeepsRestarting) {
  const Table table = OpenTable();
  const std::vector<KeyRange> ranges = {{"r170", ""}, {"r105", "r130"}, {"r120", "r140"}};
  for (const bool reversed : {false, true}) {
    for (ScanSpec spec : std::vector<ScanSpec>{{},
                                               {.ranges = ranges},
                                               {.ranges = {{"r100", KeyRange::After("r113")}}},
                                               {.row_offset = 9, .row_limit = 50},
                                               {.row_limit = 14},
                                               {.cell_offset = 4, .cell_limit = 100},
                                               {.cell_limit = 42}}) {
      spec.reversed = reversed;
      Scanner undisturbed = table.Scan(spec);
      const std::string expected = Drain(undisturbed);
      Scanner scanner = table.Scan(spec);
      std::string got;
      for (std::string more; !(more = Drain(scanner, 5)).empty(); Restart()) got += more;
      EXPECT_EQ(got, expected);
    }
  }
  // Each of the 14 cases opens two scans, and the rest are resumptions.
  EXPECT_GT(service_.Seen().scans.size(), 50);
}

TEST_F(Client, AScanDoesNotResumeInsideARow) {
  Scanner scanner = OpenTable().Scan({.partial_rows = true});
  EXPECT_EQ(Drain(scanner, 1), "r100 a\n");
  Restart();
  const std::string rest = Drain(scanner);
  EXPECT_NE(rest.find("broke off in the middle of row 'r10"), std::string::npos) << rest;
  EXPECT_EQ(scanner.Next(), nullptr);
}

TEST_F(Client, ACountStartsOverAfterALostConnection) {
  const RawSocket listener = RawSocket::Reserve();
  listener.Listen();
  auto counts = std::async(std::launch::async,
                           [&] { return Connect(listener.address())->OpenTable("t")->Count(); });
  using namespace std::string_view_literals;
  {
    const RawSocket peer = Welcome(listener);
    Answer(peer, "\x01");
    Answer(peer, "\0\0\x05\x06\0\0\0\0\0"sv);  // Not the last batch; 5 rows and 6 cells.
  }
  const RawSocket peer = listener.Accept();
  Answer(peer, "\x05stele\x01");
  Answer(peer, "\0\0\x05\x06\0\0\0\0\0"sv);
  Answer(peer, "\x01\0\x02\x03\0\0\0\0\0"sv);
  const Table::Counts total = *counts.get();
  EXPECT_EQ(total.rows, 7);
  EXPECT_EQ(total.cells, 9);
}

TEST_F(Client, AnIdleScanExpiresOnTheServerAndGoesOnWhenRead) {
  options_.scan_idle_timeout = 100ms;
  Restart();
  const Table table = OpenTable();
  Scanner undisturbed = table.Scan();
  const std::string expected = Drain(undisturbed);
  Scanner scanner = table.Scan();
  const std::string first = Drain(scanner, 1);
  ASSERT_TRUE(service_.Await([](const State& state) { return state.open_streams == 0; }));
  EXPECT_EQ(first + Drain(scanner), expected);
}

TEST_F(Client, AScanFetchesOneBatchAheadAndIsClosedWhenDropped) {
  const Table table = OpenTable();
  {
    Scanner scanner = table.Scan();
    EXPECT_NE(scanner.Next(), nullptr);
    EXPECT_TRUE(service_.Await([](const State& state) { return state.batches == 2; }));
  }
  EXPECT_TRUE(service_.Await([](const State& state) { return state.open_streams == 0; }));
  EXPECT_EQ(service_.Seen().batches, 2);
}

TEST_F(Client, NeverRepeatsAChangeToTheCatalog) {
  const RawSocket listener = RawSocket::Reserve();
  listener.Listen();
  auto dropped =
      std::async(std::launch::async, [&] { return Connect(listener.address())->DropTable("t"); });
  EXPECT_EQ(rpc::Frame(Welcome(listener).ExpectFrame()).op(), rpc::Op::kDropTable);
  EXPECT_ERROR(dropped.get(), Code::kOutcomeUnknown, "lost the connection");
}

TEST_F(Client, RecognisesAPeerThatIsNotStele) {
  const RawSocket listener = RawSocket::Reserve();
  listener.Listen();
  auto database = std::async(std::launch::async, [&] { return Connect(listener.address()); });
  const RawSocket peer = listener.Accept();
  peer.Send("HTTP/1.1 400 Bad Request\r\n\r\n");
  EXPECT_ERROR(database.get(), Code::kUnavailable, "does not speak Stele's native protocol");
  EXPECT_ERROR(Connect(listener.address(), {.timeout = 100ms}), Code::kUnavailable, "no answer");
}

// The sanitizers end a process that runs out of memory.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST_F(Client, AReplyThatIsTooBigForMemoryFailsItsCallAndNotTheNext) {
  const RawSocket listener = RawSocket::Reserve();
  listener.Listen();
  const auto client = std::async(std::launch::async, [&] {
    const Database db = *Connect(listener.address());
    EXPECT_ERROR(db.DropTable("t"), Code::kOutcomeUnknown, "no memory for a reply");
    EXPECT_OK(db.DropTable("u"));
  });
  const RawSocket peer = Welcome(listener);
  EXPECT_EQ(rpc::Frame(peer.ExpectFrame()).op(), rpc::Op::kDropTable);
  std::string part(size_t{1} << 20, 'x');
  StoreFixed(part.data(), static_cast<uint32_t>(rpc::kMaxFrameBytes));

  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_AS, &usual), 0);
  const rlimit tight{pages * static_cast<rlim_t>(getpagesize()) + rpc::kMaxFrameBytes / 2,
                     usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_AS, &tight), 0);
  for (size_t sent = 0; sent < rpc::kMaxFrameBytes; sent += part.size()) peer.Send(part);
  ASSERT_EQ(setrlimit(RLIMIT_AS, &usual), 0);

  const RawSocket again = Welcome(listener);  // Its second answer is to the next call.
  client.wait();
}
#endif

TEST_F(Client, AMalformedReplyIsAnError) {
  const RawSocket listener = RawSocket::Reserve();
  listener.Listen();
  const auto client = std::async(std::launch::async, [&] {
    const Table table = *Connect(listener.address())->OpenTable("t");
    EXPECT_ERROR(table.Get("a"), Code::kCorruption, "malformed");
    EXPECT_ERROR(table.Put("a", "f", "q", "v"), Code::kOutcomeUnknown, "malformed");
    EXPECT_ERROR(table.Tablets(), Code::kCorruption, "malformed");
  });
  using namespace std::string_view_literals;
  const RawSocket peer = Welcome(listener);
  Answer(peer, "\x01");
  Answer(peer, "");
  Answer(peer, "\x09\0\x01\0\0\0"sv);  // The outcome of a tenth row.
  Answer(peer, "\x7f");
  client.wait();
}

}  // namespace
}  // namespace stele::test
