// What each call of Database and Table does.
#include <algorithm>
#include <atomic>
#include <thread>

#include "api/api_fixture.h"

namespace stele::test {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

std::string Starts(const Table& table) {
  std::string text;
  for (const TabletInfo& tablet : *table.Tablets()) text += "|" + tablet.rows.start;
  return text;
}

// Calls `work` with 0 to `count` - 1, each on its own thread.
void Race(int count, const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(static_cast<size_t>(count));
  for (int i = 0; i < count; ++i) threads.emplace_back(work, i);
}

TEST_P(Api, NamespacesNestLikeDirectories) {
  EXPECT_ERROR(db().CreateNamespace("/shop/eu"), Code::kNotFound, "/shop");
  ASSERT_OK(db().CreateNamespace("shop"));
  ASSERT_OK(db().CreateNamespace("/shop/eu"));
  ASSERT_OK(db().CreateTable("shop/carts", UsualSchema()));
  EXPECT_ERROR(db().CreateNamespace("/shop"), Code::kAlreadyExists, "/shop");
  EXPECT_ERROR(db().CreateTable("/shop/eu", UsualSchema()), Code::kAlreadyExists, "namespace");
  EXPECT_EQ(*db().List("/"), (std::vector<ListingEntry>{{"shop", true}, {"t", false}}));
  EXPECT_EQ(*db().List("shop"), (std::vector<ListingEntry>{{"carts", false}, {"eu", true}}));
  EXPECT_ERROR(db().List("t"), Code::kNotFound, "is a table");
  EXPECT_ERROR(db().OpenTable("shop"), Code::kNotFound, "is a namespace");
  EXPECT_ERROR(db().DropNamespace("shop"), Code::kFailedPrecondition, "not empty");
  ASSERT_OK(db().DropTable("shop/carts"));
  ASSERT_OK(db().DropNamespace("shop/eu"));
  ASSERT_OK(db().DropNamespace("shop"));
  EXPECT_EQ(*db().List("/"), (std::vector<ListingEntry>{{"t", false}}));
}

TEST_P(Api, ASchemaComesBackAsItWasGiven) {
  const Retention rule = Retention::Union({Retention::MaxVersions(3), Retention::MaxAge(1h)});
  const TableSchema given{
      .families = {{.name = "z", .retention = rule, .group = "cold", .value_index = true},
                   {.name = "a", .order = VersionOrder::kOldestFirst, .attributes = {{"k", "v"}}}},
      .groups = {{.name = "cold", .block_bytes = 999, .codec = Codec::kZstd, .in_memory = true}},
      .unit = TimeUnit::kMilliseconds,
      .attributes = {{"owner", "\xff\0"s}}};
  ASSERT_OK(db().CreateTable("u", given));
  Reopen();
  TableSchema stored = *db().OpenTable("u")->Schema();
  ASSERT_EQ(stored.groups.size(), 2);
  EXPECT_EQ(stored.groups[1].name, kDefaultGroup);
  EXPECT_LT(stored.families[0].id, stored.families[1].id);
  stored.groups.pop_back();
  stored.version = stored.groups[0].id = stored.families[0].id = stored.families[1].id = 0;
  EXPECT_TRUE(stored == given);
}

TEST_P(Api, AlterAddsRenamesAndDropsFamilies) {
  ASSERT_OK(table().Apply(Mutation("r").Put("f", "q", "kept").Put("e", "q", "dropped")));
  const Result<Row> before = table().Get("r");
  const TableSchema old = *table().Schema();
  TableSchema schema = old;
  schema.families[0].name = "g";
  schema.families.erase(schema.families.begin() + 1);
  schema.families.push_back({.name = "e"});
  ASSERT_OK(db().AlterTable("t", schema));
  EXPECT_ERROR(db().AlterTable("t", old), Code::kConflict, "has changed");
  EXPECT_ERROR(table().Put("r", "f", "q", "v"), Code::kNotFound, "'f'");
  ASSERT_OK(table().Put("r", "e", "new", "v"));
  EXPECT_EQ(Text(table().Get("r")), "g:q=kept e:new=v");
  EXPECT_EQ(Text(table().Scan()), "r: g:q=kept e:new=v");
  EXPECT_EQ(Text(before), "f:q=kept e:q=dropped");
}

TEST_P(Api, LooseningRetentionBringsNothingBack) {
  const Table one = *db().CreateTable("u", {.families = {{"f", Retention::MaxVersions(1)}}});
  ASSERT_OK(one.Apply(Mutation("r").Put("f", "q", "a", 1)));
  ASSERT_OK(one.Apply(Mutation("r").Put("f", "q", "b", 2)));
  TableSchema schema = *one.Schema();
  schema.families[0].retention = {};
  ASSERT_OK(db().AlterTable("u", schema));
  ASSERT_OK(one.Apply(Mutation("r").Put("f", "q", "c", 3)));
  EXPECT_EQ(Stamped(one.Get("r", {.max_versions = kAllVersions})), "f:q@3=c f:q@2=b");
}

TEST_P(Api, DeletesOfFirstVersionsGoByTheRowAsItWas) {
  ASSERT_OK(table().Apply(Mutation("r").Put("f", "q", "a", 1).Put("f", "q", "b", 2)));
  ASSERT_OK(table().Apply(Mutation("r").Put("f", "q", "c", 3)));
  ASSERT_OK(table().Apply(Mutation("r")
                              .Put("f", "q", "d", 4)
                              .DeleteFirstVersion("f", "q")
                              .DeleteFirstVersion("f", "q")
                              .DeleteFirstVersion("f", "absent")));
  EXPECT_EQ(Stamped(table().Get("r", {.max_versions = kAllVersions})), "f:q@4=d f:q@1=a");
}

TEST_P(Api, AnAppendCanKeepTheVersionThatItRead) {
  const Timestamp ahead = kMaxTimestamp - 9;
  ASSERT_OK(table().Apply(Mutation("r").Put("f", "q", "a", ahead)));
  ASSERT_OK(table().Apply(Mutation("r").Append("f", "q", "b", NewVersion())));
  EXPECT_EQ(Stamped(table().Get("r", {.max_versions = kAllVersions})),
            fmt::format("f:q@{}=ab f:q@{}=a", ahead + 1, ahead));
}

TEST_P(Api, AHotCounterOfOneVersionCanBeDeletedAtOnce) {
  const Table one = *db().CreateTable(
      "u", {.families = {{"f", Retention::MaxVersions(1)}}, .unit = TimeUnit::kMilliseconds});
  const std::vector increments(5000, Mutation("r").Increment("f", "q", 1, NewVersion()));
  for (const Status& status : one.ApplyBatch(increments)) ASSERT_OK(status);
  EXPECT_EQ(Text(one.Get("r")), "f:q=5000");
  ASSERT_OK(one.Apply(Mutation("r").DeleteRow(Versions::UpToNow())));
  EXPECT_EQ(Text(one.Get("r")), "");
}

TEST_P(Api, AConditionCanDateAPutThatWouldOtherwiseBeHidden) {
  ASSERT_OK(table().Apply(Mutation("r").Put("f", "q", "old", kMaxTimestamp - 9)));
  Condition condition = Condition::Equals("f", "q", "old");
  const Mutation put = Mutation("r").Put("f", "q", "new");
  EXPECT_TRUE(*table().CheckAndMutate(condition, put));
  EXPECT_EQ(Text(table().Get("r")), "f:q=old");
  condition.dates_puts = true;
  EXPECT_TRUE(*table().CheckAndMutate(condition, put));
  EXPECT_EQ(Text(table().Get("r")), "f:q=new");
}

TEST_P(Api, AHandleFollowsARenameButNotADrop) {
  ASSERT_OK(table().Put("r", "f", "q", "v"));
  ASSERT_OK(db().RenameTable("t", "u"));
  EXPECT_ERROR(db().OpenTable("t"), Code::kNotFound, "/t");
  EXPECT_EQ(Text(table().Get("r")), "f:q=v");
  ASSERT_OK(db().DropTable("u"));
  EXPECT_EQ(Text(db().CreateTable("u", UsualSchema())->Get("r")), "");

  const Table& gone = table();
  const Mutation put = Mutation("r").Put("f", "q", "v");
  BufferedWriter writer = gone.NewWriter();
  ASSERT_OK(writer.Add(put));
  for (const Status& status :
       {gone.Get("r").status(), gone.GetAsync("r").get().status(), gone.Count().status(),
        Status(gone.Scan().Next()->status()), gone.Apply(put).status(), writer.Flush(),
        gone.ApplyAsync(put).get().status(), gone.ApplyBatch({&put, 1}).front(),
        gone.DeleteRows({}), gone.ApplyToRows({}, put), gone.Schema().status(),
        gone.Tablets().status(), gone.Flush(), gone.Compact(), gone.Split("m"), gone.Merge("m")}) {
    EXPECT_ERROR(status, Code::kNotFound, "does not exist");
  }
}

TEST_P(Api, MaintenanceShowsInTabletsAndCheckButNotInAnswers) {
  const Table split = *db().CreateTable("u", UsualSchema(), {"p", "g", "p"});
  EXPECT_EQ(Starts(split), "||g|p");
  for (const char* row : {"a", "z"}) {
    ASSERT_OK(table().Put(row, "f", "q", row));
    ASSERT_OK(table().Flush());
  }
  EXPECT_GT(table().Tablets()->front().bytes, 0);
  ASSERT_OK(table().Compact());
  EXPECT_EQ(table().Tablets()->front().files, 1);
  ASSERT_OK(table().Split("m"));
  ASSERT_OK(table().Split("m"));
  EXPECT_EQ(Starts(table()), "||m");
  EXPECT_EQ(Text(table().Scan()), "a: f:q=a; z: f:q=z");
  const CheckReport report = *db().Check();
  EXPECT_EQ(report.problems, std::vector<std::string>());
  EXPECT_EQ(report.tables, 2);
  EXPECT_EQ(report.tablets, 5);
  EXPECT_GT(report.bytes, 0);
}

TEST_P(Api, KeysQualifiersAndValuesAreAnyBytes) {
  const std::string bytes = "\0\xff\n\x80"s;
  ASSERT_OK(table().Apply(Mutation(bytes).Put("f", bytes, bytes).Put("f", "", "")));
  const Row row = *table().Get(bytes);
  EXPECT_EQ(row.key(), bytes);
  EXPECT_EQ(row.size(), 2);
  EXPECT_EQ(row.Find("f", bytes).value_or(Cell()).value, bytes);
  EXPECT_TRUE(row.Find("f"));
  EXPECT_FALSE(row.Find("e"));
  EXPECT_TRUE(table().Get("missing")->empty());
}

TEST_P(Api, EveryDurabilitySurvivesAnOrderlyClose) {
  ASSERT_OK(table().Put("a", "f", "q", "v", {Durability::kSync}));
  ASSERT_OK(table().Put("b", "f", "q", "v", {Durability::kOs}));
  ASSERT_OK(table().Put("c", "f", "q", "v", {Durability::kAsync}));
  EXPECT_EQ(Keys(table().Scan()), "a b c");
  Reopen();
  EXPECT_EQ(Keys(table().Scan()), "a b c");
}

TEST_P(Api, MultiGetAnswersEachKeyInOrder) {
  Fill(3000, 1000);
  ASSERT_OK(table().Split(Key(1500)));
  std::vector<std::string> keys;
  for (int i = 3500; i >= 0; --i) keys.push_back(Key(i));
  keys.push_back(Key(0));
  const std::vector<Row> rows = *table().MultiGet(keys);
  ASSERT_EQ(rows.size(), keys.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    ASSERT_EQ(rows[i].key(), keys[i]);
    ASSERT_EQ(Text(rows[i]).substr(0, 11), keys[i] < Key(3000) ? "f:q=" + keys[i] : "");
  }
  EXPECT_TRUE(table().MultiGet({})->empty());
}

TEST_P(Api, ReadsChooseVersions) {
  ASSERT_OK(table().Apply(
      Mutation("r").Put("f", "q", "a", -1).Put("f", "q", "c", 3).Put("f", "q", "b", 2)));
  EXPECT_EQ(Stamped(table().Get("r")), "f:q@3=c");
  EXPECT_EQ(Stamped(table().Get("r", {.max_versions = 2})), "f:q@3=c f:q@2=b");
  EXPECT_EQ(
      Stamped(table().Get("r", {.time = TimeRange::Through(2), .max_versions = kAllVersions})),
      "f:q@2=b f:q@-1=a");
  ASSERT_OK(table().Put("r", "f", "q", "now"));
  EXPECT_GT(table().Get("r")->begin()->timestamp, 1'600'000'000'000'000'000);

  const Table oldest =
      *db().CreateTable("u", {.families = {{.name = "f", .order = VersionOrder::kOldestFirst}}});
  ASSERT_OK(oldest.Apply(Mutation("r").Put("f", "q", "b", 2).Put("f", "q", "a", 1)));
  EXPECT_EQ(Stamped(oldest.Get("r")), "f:q@1=a");
}

TEST_P(Api, TimestampsConvertBetweenUnits) {
  ASSERT_OK(
      table().Apply(Mutation("r").Put("f", "q", "a", 2'000'001).Put("f", "q", "b", 2'000'002)));
  EXPECT_EQ(Stamped(table().Get("r", {.max_versions = 9, .unit = TimeUnit::kMilliseconds})),
            "f:q@2=b");
  ASSERT_OK(table().Apply(Mutation("r", TimeUnit::kMilliseconds).Put("f", "q", "c", 2)));
  EXPECT_EQ(Stamped(table().Get("r", {.max_versions = 9})), "f:q@2000000=c");
}

TEST_P(Api, OldCellsExpire) {
  const Table aging = *db().CreateTable("u", {.families = {{"f", Retention::MaxAge(1h)}, {"e"}}});
  ASSERT_OK(aging.Apply(Mutation("r")
                            .Put("f", "old", "v", 1)
                            .Put("f", "new", "v")
                            .PutExpiring("e", "old", "v", 1h, 1)
                            .PutExpiring("e", "new", "v", 1h)));
  EXPECT_EQ(Text(aging.Get("r")), "f:new=v e:new=v");
}

TEST_P(Api, ADeleteHidesItsScopeAndOnlyEarlierWrites) {
  const auto after = [this](const Mutation& change) {
    Mutation row("r");
    row.DeleteRow().Put("f", "a", "", 1).Put("f", "a", "", 2).Put("f", "b", "", 1);
    EXPECT_OK(table().Apply(row.Put("e", "a", "", kMaxTimestamp - 1)));
    EXPECT_OK(table().Apply(change));
    return Stamped(table().Get("r", {.max_versions = kAllVersions}));
  };
  const std::string future = fmt::format("e:a@{}=", kMaxTimestamp - 1);
  EXPECT_EQ(after(Mutation("r").DeleteColumn("f", "a")), "f:b@1= " + future);
  EXPECT_EQ(after(Mutation("r").DeleteColumn("f", "a", TimeRange::At(2))),
            "f:a@1= f:b@1= " + future);
  EXPECT_EQ(after(Mutation("r").DeleteFamily("f", TimeRange::Through(1))), "f:a@2= " + future);
  EXPECT_EQ(after(Mutation("r").DeleteRow(Versions::UpToNow())), future);
  EXPECT_EQ(after(Mutation("r").DeleteRow().Put("f", "a", "", 0)), "f:a@0=");
  ASSERT_OK(table().Delete("r"));
  EXPECT_EQ(Keys(table().Scan()), "");
}

TEST_P(Api, RangesOfRowsAreDeletedOrChangedAcrossTablets) {
  for (const char* row : {"a", "b", "c", "d", "e"}) {
    ASSERT_OK(table().Apply(Mutation(row).Put("f", "q", "1").Put("e", "q", "2")));
  }
  ASSERT_OK(table().Split("c"));
  ASSERT_OK(table().DeleteRows({"b", "d"}));
  ASSERT_OK(table().DeleteRows({"z", "a"}));
  ASSERT_OK(table().ApplyToRows({"", "e"}, Mutation("").DeleteFamily("f").Add("n", "seen", 1)));
  EXPECT_EQ(Text(table().Scan()), "a: e:q=2 n:seen=1; d: e:q=2 n:seen=1; e: f:q=1 e:q=2");
  ASSERT_OK(table().DeleteRows({}));
  EXPECT_EQ(Text(table().Scan()), "");
}

TEST_P(Api, IncrementsAndAppendsReturnTheirResults) {
  EXPECT_EQ(*table().Increment("r", "f", "i", 5), 5);
  EXPECT_EQ(*table().Increment("r", "f", "i", -7), -2);
  EXPECT_EQ(*table().Append("r", "f", "s", ""), "");
  EXPECT_EQ(*table().Append("r", "f", "s", "ab"), "ab");
  EXPECT_EQ(Text(table().Apply(
                Mutation("r").Put("e", "", "v").Append("f", "s", "c").Increment("f", "i", 3))),
            "f:i=1 f:s=abc");
  EXPECT_ERROR(table().Increment("r", "f", "s", 1), Code::kFailedPrecondition, "3 bytes, not 8");
  EXPECT_EQ(Text(table().Get("r")), "f:i=1 f:s=abc e:=v");
}

TEST_P(Api, CountersAndAggregatesFold) {
  ASSERT_OK(table().Apply(Mutation("r").Put("n", "q", EncodeInt64(10))));
  ASSERT_OK(table().Apply(Mutation("r").Add("n", "q", 5).Add("n", "q", -1)));
  EXPECT_EQ(*table().Increment("r", "n", "q", 1), 15);

  const Table stats = *db().CreateTable("u", {.families = {{"sum", {}, FamilyKind::kSum},
                                                           {"min", {}, FamilyKind::kMin},
                                                           {"max", {}, FamilyKind::kMax}}});
  for (const int64_t sample : {4, -2, 7}) {
    Mutation add("r");
    for (const char* family : {"sum", "min", "max"}) add.Add(family, "", sample, 1);
    ASSERT_OK(stats.Apply(add.Add("sum", "", 1, 2)));
  }
  EXPECT_EQ(Stamped(stats.Get("r", {.max_versions = kAllVersions})),
            "sum:@2=3 sum:@1=9 min:@1=-2 max:@1=7");
}

TEST_P(Api, CheckAndMutateTakesOneBranch) {
  const auto put = [](std::string_view value) { return Mutation("r").Put("f", "q", value); };
  EXPECT_FALSE(*table().CheckAndMutate(Condition::Exists("f", "q"), put("no")));
  EXPECT_TRUE(*table().CheckAndMutate(Condition::Absent("f", "q"), put("1")));
  EXPECT_TRUE(*table().CheckAndMutate(Condition::Equals("f", "q", "1"), put("2"), put("no")));
  EXPECT_FALSE(*table().CheckAndMutate(Condition::Equals("f", "q", "1"), put("no"), put("3")));
  EXPECT_TRUE(*table().CheckAndMutate(Condition::Exists("f", "q"), Mutation("r"), put("no")));
  EXPECT_EQ(Text(table().Get("r", {.max_versions = kAllVersions})), "f:q=3 f:q=2 f:q=1");
}

TEST_P(Api, EachMutationOfABatchHasItsOwnOutcome) {
  ASSERT_OK(table().Split("m"));
  const std::vector<Mutation> batch = {
      Mutation("z").Append("f", "q", "1"), Mutation("a").Put("f", "q", "v").Put("nope", "q", "v"),
      Mutation("b").Put("f", "q", "v"), Mutation("").Put("f", "q", "v"),
      Mutation("z").Append("f", "q", "2")};
  const std::vector<Status> outcomes = table().ApplyBatch(batch);
  ASSERT_EQ(outcomes.size(), 5);
  EXPECT_TRUE(outcomes[0].ok() && outcomes[2].ok() && outcomes[4].ok());
  EXPECT_ERROR(outcomes[1], Code::kNotFound, "'nope'");
  EXPECT_ERROR(outcomes[3], Code::kInvalidArgument, "empty");
  EXPECT_EQ(Text(table().Scan()), "b: f:q=v; z: f:q=12");
  EXPECT_TRUE(table().ApplyBatch({}).empty());
}

TEST_P(Api, ALongBatchKeepsItsOutcomesInPlace) {
  std::vector<Mutation> batch;
  batch.reserve(1000);
  for (int i = 0; i < 1000; ++i) {
    batch.push_back(
        Mutation(Key(i)).Put(i % 300 == 7 ? "nope" : "f", "q", std::string(10'000, 'v')));
  }
  const std::vector<Status> outcomes = table().ApplyBatch(batch);
  for (size_t i = 0; i < batch.size(); ++i) ASSERT_EQ(outcomes.at(i).ok(), i % 300 != 7) << i;
  EXPECT_EQ(table().Count()->rows, 996);
}

TEST_P(Api, AWriterKeepsTheOrderOfARowAndFlushesWhenItEnds) {
  std::string expected;
  {
    BufferedWriter writer = table().NewWriter({.durability = Durability::kOs, .batch_bytes = 300});
    EXPECT_OK(writer.Flush());
    Mutation mutation("");
    for (int i = 0; i < 500; ++i) {
      const std::string more(i % 100 == 50 ? 1000 : 1, static_cast<char>('a' + i % 26));
      ASSERT_OK(writer.Add(mutation.Reset("r").Append("f", "q", more)));
      expected += more;
    }
    writer = table().NewWriter();
    EXPECT_EQ(Text(table().Get("r")), "f:q=" + expected);
    ASSERT_OK(writer.Add(mutation.Reset("s").Put("f", "q", "v")));
  }
  EXPECT_EQ(Keys(table().Scan()), "r s");
}

TEST_P(Api, AWriterNamesItsFirstFailureAndStops) {
  BufferedWriter writer = table().NewWriter();
  ASSERT_OK(writer.Add(Mutation("a").Put("f", "q", "v"), 10));
  ASSERT_OK(writer.Add(Mutation("b").Put("nope", "q", "v"), 11));
  ASSERT_OK(writer.Add(Mutation("").Put("f", "q", "v"), 12));
  EXPECT_EQ(writer.failed_tag(), std::nullopt);
  EXPECT_ERROR(writer.Flush(), Code::kNotFound, "'nope'");
  EXPECT_EQ(writer.failed_tag(), 11);
  EXPECT_ERROR(writer.Add(Mutation("c").Put("f", "q", "v")), Code::kNotFound, "'nope'");
  EXPECT_ERROR(writer.Flush(), Code::kNotFound, "'nope'");
  EXPECT_EQ(Keys(table().Scan()), "a");
}

TEST_P(Api, AsynchronousCallsEachGetTheirOwnAnswer) {
  Fill(1000, 100);
  Reopen();  // So that reads have to go to the disk.
  std::vector<std::future<Result<Row>>> reads;
  std::vector<std::future<Result<Row>>> writes;
  for (int i = 0; i < 1000; ++i) {
    reads.push_back(table().GetAsync(Key(i), {.columns = {Columns::Of("f")}}));
    writes.push_back(table().ApplyAsync(Mutation(Key(500)).Increment("e", "i", 1)));
  }
  auto bad = table().ApplyAsync(Mutation("r").Put("nope", "q", "v"));
  std::vector<int64_t> counts;
  for (size_t i = 0; i < reads.size(); ++i) {
    ASSERT_EQ(Text(reads[i].get()).substr(0, 11), "f:q=" + Key(static_cast<int>(i)));
    counts.push_back(DecodeInt64(writes[i].get()->begin()->value).value_or(0));
  }
  std::ranges::sort(counts);
  for (size_t i = 0; i < counts.size(); ++i) ASSERT_EQ(counts[i], i + 1);
  EXPECT_ERROR(bad.get(), Code::kNotFound, "'nope'");
}

TEST_P(Api, ExactlyOneRacingClaimantWins) {
  constexpr int kNames = 50;
  std::vector<std::atomic<int>> winners(kNames);
  Race(6, [&](int thread) {
    const std::string claimant = std::to_string(thread);
    for (int name = 0; name < kNames; ++name) {
      if (!*table().ClaimUnique(Key(name), "f", "owner", claimant)) continue;
      ++winners[static_cast<size_t>(name)];
      EXPECT_EQ(Text(table().Get(Key(name), {.max_versions = 9})), "f:owner=" + claimant);
      EXPECT_TRUE(*table().ClaimUnique(Key(name), "f", "owner", claimant));
    }
  });
  for (const std::atomic<int>& count : winners) EXPECT_EQ(count, 1);
  ASSERT_OK(table().Delete(Key(0)));
  EXPECT_TRUE(*table().ClaimUnique(Key(0), "f", "owner", "late"));
}

TEST_P(Api, ARowStaysAtomicAmidMaintenance) {
  constexpr int kWriters = 3;
  constexpr int kRounds = 200;
  std::atomic<int> writing = kWriters;
  Race(kWriters + 2, [&](int thread) {
    if (thread < kWriters) {
      const Mutation both = Mutation("r").Increment("f", "", 1).Add("n", "", 1);
      for (int i = 0; i < kRounds; ++i) EXPECT_OK(table().Apply(both));
      --writing;
    } else if (thread == kWriters) {
      for (int i = 0; i < 20 && writing > 0; ++i) {
        EXPECT_OK(i % 2 == 0 ? table().Split(Key(i)) : table().Compact());
      }
    } else {
      while (writing > 0) {
        const Row row = *table().Get("r");
        ASSERT_EQ(row.Find("f").value_or(Cell()).value, row.Find("n").value_or(Cell()).value);
      }
    }
  });
  EXPECT_EQ(Text(table().Get("r")), "f:=600 n:=600");
}

TEST_P(Api, HandlesOutliveTheirDatabase) {
  Fill(2000, 1000);
  std::optional<Table> last = table();
  std::optional<Scanner> scanner = table().Scan({.ranges = {{"k", "l"}}});
  std::optional<BufferedWriter> writer = table().NewWriter();
  DropHandles();
  const Row got = *last->Get(Key(7));
  auto write = last->ApplyAsync(Mutation("async").Put("f", "q", "v"));
  auto read = last->GetAsync(Key(8));
  last.reset();

  size_t rows = 0;
  Row copied;
  for (const Result<Row>& row : *scanner) {
    if (rows++ == 9) copied = *row;
  }
  EXPECT_EQ(rows, 2000);
  scanner.reset();
  ASSERT_OK(writer->Add(Mutation("buffered").Put("f", "q", "v")));
  writer.reset();

  // That was the last handle, so the directory is free.
  Reopen();
  EXPECT_OK(write.get());
  EXPECT_TRUE(Text(got).starts_with("f:q=" + Key(7)));
  EXPECT_TRUE(Text(read.get()).starts_with("f:q=" + Key(8)));
  EXPECT_TRUE(Text(copied).starts_with("f:q=" + Key(9)));
  EXPECT_EQ(Keys(table().Scan({.ranges = {{"", "k"}}})), "async buffered");
}

TEST_P(Api, ClosingFinishesAsynchronousCalls) {
  Fill(200, 5000);
  Reopen();
  std::vector<std::future<Result<Row>>> calls;
  for (int i = 0; i < 200; ++i) {
    calls.push_back(table().GetAsync(Key(i)));
    calls.push_back(table().ApplyAsync(Mutation(Key(i)).Append("f", "q", "!")));
  }
  DropHandles();
  for (auto& call : calls) {
    ASSERT_EQ(call.wait_for(0s), std::future_status::ready);
    ASSERT_EQ(call.get()->size(), 1);
  }
}

TEST_P(Api, ADirectoryHasOneHolder) {
  EXPECT_ERROR(Open(directory_.path()), Code::kUnavailable, fmt::format("process {}", getpid()));
  EXPECT_OK(table().Put("r", "f", "q", "v"));
}

TEST_P(Connected, AWriteWhoseReplyIsLostAppliesOnce) {
  ASSERT_OK(table().Split("m"));
  LoseReply();
  EXPECT_EQ(*table().Increment("a", "f", "i", 1), 1);
  LoseReply();
  EXPECT_EQ(*table().Append("a", "f", "s", "x"), "x");
  LoseReply();
  EXPECT_TRUE(*table().CheckAndMutate(Condition::Absent("e", ""), Mutation("a").Put("e", "", "v")));
  LoseReply();
  const std::vector<Mutation> batch = {Mutation("a").Add("n", "", 1), Mutation("z").Add("n", "", 1),
                                       Mutation("z").Put("nope", "", "")};
  const std::vector<Status> outcomes = table().ApplyBatch(batch);
  EXPECT_TRUE(outcomes.at(0).ok() && outcomes.at(1).ok());
  EXPECT_ERROR(outcomes.at(2), Code::kNotFound, "'nope'");
  LoseReply();
  ASSERT_OK(table().ApplyToRows({}, Mutation("").Add("n", "", 10)));
  EXPECT_EQ(Text(table().Scan({.max_versions = kAllVersions})),
            "a: f:i=1 f:s=x e:=v n:=11; z: n:=11");
}

TEST_P(Connected, PipelinedWritesApplyOnceThoughTheConnectionAndTheServerGo) {
  std::vector<std::future<Result<Row>>> writes;
  for (int round = 0; round < 6; ++round) {
    LoseReply(50);
    for (int i = 0; i < 200; ++i)
      writes.push_back(table().ApplyAsync(Mutation("r").Add("n", "", 1)));
    if (round % 2 == 0) {
      ASSERT_OK(table().Split(Key(round)));
    } else {
      RestartServer();
    }
  }
  for (auto& write : writes) ASSERT_OK(write.get());
  EXPECT_EQ(Text(table().Get("r")), "n:=1200");
}

}  // namespace
}  // namespace stele::test
