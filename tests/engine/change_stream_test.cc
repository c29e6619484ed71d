// What a change stream gives, what it refuses, and what it costs a tablet's record.
#include "service/change_stream.h"

#include <gmock/gmock.h>

#include <thread>

#include "catalog/change_history.h"
#include "changes/follower.h"
#include "engine/change_notes.h"
#include "engine/rig.h"
#include "model/row_access.h"
#include "service/txn_request.h"
#include "support/assertions.h"
#include "support/imports.h"

namespace stele::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

const ChangeSpec kFromOldest{.since_nanos = ChangeSpec::kOldest};

TableSchema Streamed() {
  return {.families = {{.name = "f"}, {.name = "n", .kind = FamilyKind::kCounter}},
          .change_retention = 8h};
}

// All that it has for now, each as "row: change" or "start-end: change".
std::vector<std::string> Drain(ChangeReader& reader) {
  std::vector<std::string> lines;
  while (const ChangeEvent* change = reader.Next().value()) {
    const std::string rows = change->rows.start + "-" + change->rows.end;
    lines.push_back((change->row.empty() ? rows : change->row) + ": " + ChangeText(*change));
  }
  return lines;
}

class ChangeStream : public testing::Test {
 protected:
  Result<ChangeReader> Open(const ChangeSpec& spec = {}) const {
    return ChangeReader::Open(rig_.table(), spec);
  }
  std::vector<std::string> Read(const ChangeSpec& spec) const {
    ChangeReader reader = Open(spec).value();
    return Drain(reader);
  }
  void Put(const std::string& row, const std::string& value = "v",
           WriteOptions options = {}) const {
    rig_.table().Apply(Mutation(row).Put("f", "", value, 1), options).status().OrThrow();
  }
  void Flush() const { rig_.table().Flush().OrThrow(); }
  void Alter(const std::function<void(TableSchema&)>& edit) const {
    TableSchema schema = rig_.table().Schema().value();
    edit(schema);
    rig_.machine.database().AlterTable("t", schema).OrThrow();
  }
  void SetRetention(std::chrono::seconds retention) const {
    Alter([retention](TableSchema& schema) { schema.change_retention = retention; });
  }
  // Leaves only the change files, of a table whose rows are all gone.
  std::vector<std::string> ChangeFiles() {
    rig_.table().DeleteRows({}).OrThrow();
    rig_.table().Compact().OrThrow();
    machine_.engine().Settle().OrThrow();
    rig_.Collect();
    return machine_.CellFiles();
  }
  int64_t Now() { return machine_.clock().WallNanos(); }

  Rig rig_{{}, Streamed(), {"m"}};
  Machine& machine_ = rig_.machine;
};

TEST_F(ChangeStream, GivesWritesAsTheyWereApplied) {
  Put("before");
  ChangeReader reader = Open().value();
  const Table table = rig_.table();
  ASSERT_OK(table.Apply(Mutation("a").Put("f", "x", "1", 5).Add("n", "", 7, 6)));
  ASSERT_OK(table.Apply(Mutation("a").Put("f", "z", "gone", 5).DeleteRow().Put("f", "a", "2", 3)));
  ASSERT_OK(table.Apply(Mutation("a").Put("f", "a", "3", 9).DeleteColumn("f", "b", {{1, 2}})));
  ASSERT_OK(table.Apply(Mutation("a").DeleteFamily("f")));
  ASSERT_FALSE(
      table.CheckAndMutate(Condition::Equals("f", "", "no"), Mutation("a").DeleteRow()).value());
  ASSERT_OK(table.DeleteRows({"b", "c"}));
  EXPECT_THAT(Drain(reader),
              ElementsAre("a: put f:x@5=1, add n:@6=7", "a: delete row, put f:a@3=2",
                          "a: delete f:b 1..2, put f:a@9=3", "a: delete f", "b-c: delete rows"));

  machine_.Pass(1s);
  ASSERT_OK(table.Append("z", "f", "", "ab"));
  machine_.Pass(1s);
  ASSERT_OK(table.Append("z", "f", "", "cd"));
  ASSERT_NE(reader.Next().value(), nullptr);
  const ChangeEvent second = *reader.Next().value();
  EXPECT_EQ(second.commit_nanos, Now());
  EXPECT_EQ(second.cells.back().timestamp, Now());
  EXPECT_EQ(second.cells.back().value, "abcd");
}

TEST_F(ChangeStream, AWriteThatHasBeenGivenSurvivesAPowerCut) {
  Put("a", "given", {Durability::kAsync});
  std::string token;
  {
    ChangeReader reader = Open(kFromOldest).value();
    ASSERT_THAT(Drain(reader), SizeIs(1));
    token = reader.Token();
  }
  Put("b", "lost", {Durability::kAsync});
  rig_.CutPowerAndReopen();
  Put("c", "has its sequence");
  EXPECT_THAT(Read({.token = token}), ElementsAre("c: put f:@1=has its sequence"));
  EXPECT_FALSE(rig_.table().Get("a")->empty());
}

TEST_F(ChangeStream, ACommittedTransactionHoldsTheWatermarkUntilItsIntentsAreApplied) {
  const TableId table = machine_.engine().FindTable("t").value();
  const TxnRef txn{{1, 1}, {table, "a"}};
  const auto put = [table](const char* row) {
    const Mutation mutation = Mutation(row).Put("f", "", "v", 1);
    return TxnItem{table, row, {}, {}, {std::string(MutationAccess::Operations(mutation))}};
  };
  DataService& data = machine_.engine().data();
  ChangeReader reader = Open().value();
  ASSERT_OK(data.Transact(
      {}, {.step = TxnStep::kPrewrite, .txn = txn, .items = {put("y"), put("z")}, .lease = 5s}));
  const int64_t locked_at = Now();
  machine_.clock().Advance(1s);
  EXPECT_THAT(Drain(reader), IsEmpty());
  ASSERT_OK(data.Transact({}, {.step = TxnStep::kCommit,
                               .txn = txn,
                               .items = {put("a")},
                               .others = {{table, "y"}, {table, "z"}},
                               .since = Now()}));
  EXPECT_THAT(Drain(reader), ElementsAre("a: put f:@1=v"));
  EXPECT_EQ(reader.watermark_nanos(), locked_at);

  for (int second = 0; second < 10; ++second) machine_.Pass(1s);
  ASSERT_EQ(reader.Next().value()->row, "y");
  EXPECT_THAT(Read({.token = reader.Token()}), ElementsAre("z: put f:@1=v"));
  Drain(reader);
  EXPECT_EQ(reader.watermark_nanos(), Now());
}

TEST_F(ChangeStream, TellsOfImportsAndSchemasInTheirPlaces) {
  Put("a");
  ASSERT_OK(ImportRows(machine_.engine(), "t", {{"b", {{{"f", "", 1, "v"}}}}}));
  ASSERT_OK(rig_.table().Apply(Mutation("c").Add("n", "", 1, 1)));
  Alter([](TableSchema& schema) {
    schema.families.pop_back();
    schema.families[0].name = "renamed";
    schema.families[0].retention = Retention::MaxVersions(3);
  });
  EXPECT_THAT(Read({.since_nanos = 0, .rows = {"", "m"}}),
              ElementsAre("a: put renamed:@1=v", std::string("b-b\0: import", 12), "-m: schema"));

  const TableSchema schema = rig_.table().Schema().value();
  const ChangeRequest request{machine_.engine().FindTable("t").value(), {0, {{{"m", ""}}}}};
  const ChangeBatch batch = machine_.engine().data().ReadChanges({}, request).value();
  const SchemaStep step = SchemaStep::Decode(batch.stretches.at(0).changes.at(0).data).value();
  EXPECT_EQ(step.version, schema.version);
  EXPECT_THAT(step.rules,
              ElementsAre(testing::Pair(schema.families[0].id, Retention::MaxVersions(3))));
}

TEST_F(ChangeStream, HasNothingFromWhileItWasOff) {
  Put("a");
  ChangeReader reader = Open().value();
  const int64_t before = Now();
  SetRetention(0s);
  EXPECT_ERROR(reader.Next(), Code::kFailedPrecondition, "has no change stream");
  EXPECT_ERROR(Open(), Code::kFailedPrecondition, "has no change stream");
  EXPECT_THAT(ChangeFiles(), IsEmpty());
  machine_.Pass(1s);
  SetRetention(1h);
  Put("b");
  EXPECT_ERROR(reader.Next(), Code::kFailedPrecondition, "another change stream");
  EXPECT_ERROR(Open({.since_nanos = before}), Code::kExpired, "before it was turned on");
  EXPECT_THAT(Read(kFromOldest), ElementsAre("b: put f:@1=v"));
}

TEST_F(ChangeStream, AnIdleTableLosesItsChangesInTimeAndOnlyWhoeverMissedOneIsTold) {
  const std::string behind = Open()->Token();
  const int64_t start = Now();
  Put("a");
  const std::string caught_up = Open()->Token();
  // The other tablet's sequences run ahead, and then the two are one.
  for (int i = 0; i < 5; ++i) Put("z");
  const std::string left_half = Open({.token = caught_up, .rows = {"", "m"}})->Token();
  ASSERT_OK(rig_.table().Merge("m"));
  ASSERT_THAT(ChangeFiles(), SizeIs(3));
  const std::string latest = Open()->Token();

  for (int hour = 0; hour < 8; ++hour) machine_.Pass(1h);
  EXPECT_THAT(Read({.token = behind}), SizeIs(7));
  for (int hour = 0; hour < 2; ++hour) machine_.Pass(1h);
  rig_.Collect();
  EXPECT_THAT(machine_.CellFiles(), IsEmpty());
  EXPECT_ERROR(Open({.token = behind}), Code::kExpired, "keeps changes for 28800 seconds");
  EXPECT_ERROR(Open({.token = left_half}), Code::kExpired, "");  // It missed the delete.
  EXPECT_ERROR(Open({.since_nanos = start}), Code::kExpired, "");
  Put("b");
  EXPECT_THAT(Read({.token = latest}), ElementsAre("b: put f:@1=v"));
  EXPECT_THAT(Read(kFromOldest), ElementsAre("b: put f:@1=v"));

  // What was never flushed goes too.
  for (int hour = 0; hour < 12; ++hour) machine_.Pass(1h);
  EXPECT_ERROR(Open({.token = latest}), Code::kExpired, "");
}

TEST_F(ChangeStream, AQuietRangeKeepsItsOwnFloorThroughAMerge) {
  Put("a");
  const std::string quiet = Open({.rows = {"", "m"}})->Token();
  for (int i = 0; i < 5; ++i) Put("z");
  ASSERT_OK(rig_.table().Merge("m"));
  for (int hour = 0; hour < 10; ++hour) machine_.Pass(1h);
  Put("b");
  EXPECT_THAT(Read({.token = quiet}), ElementsAre("b: put f:@1=v"));
}

TEST_F(ChangeStream, ManyFlushesLeaveFewFiles) {
  SetRetention(24h * 7);
  ChangeReader reader = Open().value();
  constexpr int kFlushes = 300;
  for (int i = 0; i < kFlushes; ++i) {
    Put(Key(i));
    Flush();
    machine_.Pass(30min);
  }
  EXPECT_THAT(Drain(reader), SizeIs(kFlushes));
  EXPECT_LT(ChangeFiles().size(), 40U);
  EXPECT_THAT(machine_.TakeWarnings(), IsEmpty());
}

TEST_F(ChangeStream, BigFilesAreRewrittenOnlyOnceTheyAreMany) {
  const std::string value = Noise(1, 300'000);
  auto flush_until = [&, count = 0](int end) mutable {
    for (; count < end; ++count) {
      Put("a", value);
      Flush();
    }
  };
  flush_until(90);
  EXPECT_THAT(ChangeFiles(), SizeIs(92));  // Each tablet has one with its delete.
  flush_until(96);
  EXPECT_THAT(ChangeFiles(), SizeIs(69));
  EXPECT_THAT(Read(kFromOldest), SizeIs(100));
}

TEST_F(ChangeStream, SeeksWithoutReadingWhatComesBefore) {
  ChangeReader early = Open().value();
  constexpr int kRows = 4000;
  int64_t late = 0;
  for (int i = 0; i < kRows; ++i) {
    machine_.clock().Advance(1ms);
    if (i == kRows - 2) late = Now();
    Put(Key(i), Noise(i, 1000), {Durability::kAsync});
  }
  Flush();
  const uint64_t before = machine_.store_reads().bytes;
  EXPECT_THAT(Read({.since_nanos = late}), SizeIs(2));
  EXPECT_LT(machine_.store_reads().bytes - before, kRows * 1000U / 3);

  ChangeReader bounded = Open({.token = early.Token(), .until_nanos = late - 1}).value();
  EXPECT_THAT(Drain(bounded), SizeIs(kRows - 2));
  EXPECT_TRUE(bounded.done());
  EXPECT_THAT(Read({.token = bounded.Token()}), SizeIs(2));
}

TEST_F(ChangeStream, ABusyTabletDoesNotStarveTheOthers) {
  ChangeReader reader = Open().value();
  for (int i = 0; i < 8; ++i) Put("a", Noise(i, 600'000));
  for (int i = 0; i < 8; ++i) Put("z", Noise(i, 600'000));
  const std::string first = reader.Next().value()->row;
  EXPECT_NE(reader.Next().value()->row, first);
}

TEST_F(ChangeStream, ACallThatIsOutOfTimeGivesWhatItHas) {
  Put("a", "early");
  machine_.Pass(1s);
  const int64_t start = Now();
  for (const char* row : {"a", "z", "a", "z"}) {
    Put(row);
    Flush();
  }
  const CallContext hurried{.timeout = 0s};
  Follower follower(machine_.engine().data(), machine_.engine().FindTable("t").value());
  ASSERT_OK(follower.Seek(hurried, {}, start));
  for (int file = 0; file < 4; ++file) {
    ASSERT_OK(follower.Fetch(hurried));
    EXPECT_EQ(ChangeText(*follower.Take().value()), "put f:@1=v");
    EXPECT_EQ(follower.Take().value(), nullptr);
  }
}

TEST_F(ChangeStream, ADamagedFileFailsOnlyTheReadsThatNeedItAndStillExpires) {
  const std::string before = Open()->Token();
  Put("a");
  const std::string file = ChangeFiles().front();
  const std::string after = Open()->Token();
  ASSERT_OK(rig_.disk.Open(file, OpenMode::kWrite, false).value()->Write(3, "damage"));
  for (int i = 0; i < 40; ++i) {
    Put("b");
    Flush();
    machine_.Pass(1s);
  }
  EXPECT_ERROR(Open({.token = before}), Code::kCorruption, file.substr(file.rfind('/')));
  EXPECT_THAT(Read({.token = after}), SizeIs(40));
  EXPECT_THAT(machine_.TakeWarnings(), SizeIs(1));
  EXPECT_LT(ChangeFiles().size(), 20U);
  for (int hour = 0; hour < 10; ++hour) machine_.Pass(1h);
  EXPECT_ERROR(Open({.token = before}), Code::kExpired, "");
}

TEST_F(ChangeStream, GoesOnAfterTheLogFails) {
  ChangeReader reader = Open().value();
  Put("a");
  Put("b", "v", {Durability::kAsync});
  ASSERT_OK(machine_.failures().Arm("log-sync:error:1"));
  EXPECT_THAT(Drain(reader), ElementsAre("a: put f:@1=v", "b: put f:@1=v"));
  EXPECT_FALSE(rig_.table().Get("b")->empty());
}

TEST_F(ChangeStream, RefusesBadInput) {
  for (const std::chrono::seconds retention : {-1s, 24s * 3600 * 366}) {
    EXPECT_ERROR(machine_.database().CreateTable("u", {.change_retention = retention}),
                 Code::kInvalidArgument, "1 second to 365 days");
  }
  EXPECT_ERROR(Open({.rows = {"b", "a"}}), Code::kInvalidArgument, "is empty");
  const std::string token = Open({.rows = {"a", "b"}})->Token();
  EXPECT_ERROR(Open({.token = token, .rows = {"c", ""}}), Code::kInvalidArgument,
               "none of the rows");
  for (size_t size = 1; size < token.size(); ++size) {
    EXPECT_ERROR(Open({.token = token.substr(0, size)}), Code::kInvalidArgument, "not a token");
  }
  const Table twin = machine_.database().CreateTable("twin", *rig_.table().Schema()).value();
  EXPECT_ERROR(ChangeReader::Open(twin, {.token = token}), Code::kFailedPrecondition, "another");

  ChangePosition ahead = ChangePosition::OfToken(token).value();
  ahead.Raise({}, 1000);
  EXPECT_ERROR(Open({.token = ahead.Token()}), Code::kFailedPrecondition, "ahead");
  const ChangeRequest overlapping{1, {0, {{{"a", "c"}}, {{"b", "d"}}}}};
  EXPECT_ERROR(machine_.engine().data().ReadChanges({}, overlapping), Code::kInvalidArgument,
               "out of order");

  ChangeReader reader = Open().value();
  ASSERT_OK(machine_.database().DropTable("t"));
  EXPECT_ERROR(reader.Next(), Code::kNotFound, "");
}

TEST(ChangeHistory, ALossWaitsForTheLogBeforeItTakesASequence) {
  const TableSchema schema{.change_stream_id = 7};
  TabletRecord tablet{.changes = {.stream = 7}, .flushed_sequence = 10, .log = 3};
  NoteLostRows(tablet, {"b", "c"});
  EXPECT_EQ(tablet.flushed_sequence, 10U);
  ASSERT_FALSE(HasChangeStreamOf(schema, tablet));
  AdoptChangeStream(schema, tablet);
  EXPECT_TRUE(HasChangeStreamOf(schema, tablet));
  EXPECT_EQ(tablet.changes.files.at(0).rows, (KeyRange{"b", "c"}));
  EXPECT_EQ(tablet.changes.files.at(0).last_sequence, 11U);
}

TEST(ChangeHistory, ManyMergesLeaveFewFloors) {
  ChangeHistory joined;
  for (int i = 0; i < 1000; ++i) {
    const ChangeFloor floor{{Key(i), Key(i + 1)}, static_cast<Sequence>(i + 1)};
    joined = JoinHistories(joined, {.floors = {floor}});
  }
  EXPECT_LE(joined.floors.size(), 32U);
}

TEST(ChangeStreamThreads, AReaderKeepsUpWithWritersThroughFlushesSplitsAndMerges) {
  MachineOptions options{.real_threads = true};
  options.engine.flush_bytes = 32 << 10;
  Rig rig(options, Streamed());
  const Table table = rig.table();
  ChangeReader reader = ChangeReader::Open(table).value();
  constexpr int kWriters = 3;
  constexpr int kWrites = 2000;
  std::vector<std::jthread> writers;
  writers.reserve(kWriters);
  for (int writer = 0; writer < kWriters; ++writer) {
    writers.emplace_back([&table, writer] {
      for (int i = 0; i < kWrites; ++i) {
        EXPECT_OK(table.Increment(Key(i % 5), "f", "", 1, {Durability::kAsync}));
        if (i % 200 == 0) {
          EXPECT_OK(writer == 0 ? table.Merge(Key(2)) : table.Split(Key(2)));
        }
      }
    });
  }
  std::map<std::string, int64_t> counts;
  for (int left = kWriters * kWrites; left > 0; --left) {
    const int64_t watermark = reader.watermark_nanos();
    const ChangeEvent* change = reader.Next(10min).value();
    ASSERT_NE(change, nullptr);
    ASSERT_EQ(DecodeInt64(change->cells.back().value), ++counts[change->row]);
    ASSERT_GE(change->commit_nanos, watermark);
  }
}

TEST(ChangeToken, OfALaterFormatIsRefusedAsSuch) {
  // The byte 2, "later", and their checksum.
  EXPECT_ERROR(ChangePosition::OfToken("AmxhdGVy3CxhGQ"), Code::kNewerFormat, "token has format 2");
}

}  // namespace
}  // namespace stele::test
