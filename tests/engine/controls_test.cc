// Settings, live limits, pauses, cancelling, and setting files aside, in an embedded database.
#include "stele/controls.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <future>

#include "engine/rig.h"
#include "model/row_access.h"
#include "service/observatory.h"
#include "service/settings.h"
#include "service/txn_request.h"
#include "support/assertions.h"
#include "support/sim_files.h"

namespace stele::test {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Steering : public testing::Test {
 protected:
  explicit Steering(const MachineOptions& options = {}) : rig_(options) {}

  Controls controls() { return Controls(machine_.database()); }
  uint64_t Files() { return rig_.table().Tablets()->front().files; }
  void AddFiles(int count) {
    for (int i = 0; i < count; ++i) {
      rig_.Fill(0, 2, 100);
      rig_.table().Flush().OrThrow();
      machine_.Pass();
    }
  }
  // Returns its path on the disk.
  std::string FlushToFile() {
    const std::vector<std::string> before = machine_.CellFiles();
    rig_.table().Flush().OrThrow();
    for (const std::string& path : machine_.CellFiles()) {
      if (std::ranges::count(before, path) == 0) return path;
    }
    return "";
  }
  void Damage(const std::string& path) {
    std::string bytes = ReadFile(rig_.disk, path);
    bytes.at(10) ^= 1;
    WriteFile(rig_.disk, path, bytes);
  }
  std::string Contents() {
    std::string text;
    for (const Result<Row>& row : rig_.table().Scan()) {
      text += fmt::format("{}={} ", row->key(), row->begin()->value);
    }
    return text;
  }

  Rig rig_;
  Machine& machine_ = rig_.machine;
};

TEST_F(Steering, SettingsChangeTogetherOrNotAtAllAndLast) {
  {
    Settings& settings = *machine_.engine().settings();
    std::vector<size_t> seen;
    auto watch = settings.Watch([&seen](const SettingMap& now) { seen.push_back(now.size()); });
    ASSERT_OK(settings.Change({{"a/1", "\xff", 0}, {"a/2", "", 0}}));
    const uint64_t revision = settings.Current()->at("a/1").revision;
    EXPECT_ERROR(settings.Change({{"b/1", "x"}, {"a/1", "y", 0}}), Code::kConflict, "a/1");
    EXPECT_ERROR(settings.Change({{"b/1", "x"}, {"b/1"}}), Code::kInvalidArgument, "twice");
    ASSERT_OK(settings.Change({{"a/2", std::nullopt, revision}}));
    watch.reset();
    ASSERT_OK(settings.Change({{"a0", "outside"}}));
    EXPECT_THAT(seen, ElementsAre(0, 2, 1));
  }
  rig_.CutPowerAndReopen();
  const auto settings = machine_.engine().settings()->Current();
  EXPECT_EQ(std::ranges::distance(SettingsUnder(*settings, "a/")), 1);
  EXPECT_EQ(settings->at("a/1").value, "\xff");
  EXPECT_OK(machine_.Check());
}

TEST_F(Steering, LimitsActOnOpenTabletsAndAfterARestart) {
  rig_.Fill(0, 100, 1000);
  machine_.Pass();
  EXPECT_EQ(Files(), 0);
  ASSERT_OK(controls().SetLimit("flush-size", "64k"));
  rig_.Fill(100, 101, 1000);
  machine_.Pass();
  EXPECT_EQ(Files(), 1);

  rig_.Fill(0, 15, 100'000);
  ASSERT_OK(controls().Pause(Upkeep::kSplitting));
  ASSERT_OK(controls().SetLimit("split_size", "1M"));
  ASSERT_OK(machine_.engine().Settle());
  EXPECT_EQ(rig_.table().Tablets()->size(), 1);
  ASSERT_OK(controls().Resume(Upkeep::kSplitting));
  machine_.Pass();
  EXPECT_EQ(rig_.table().Tablets()->size(), 2);

  const Vitals usual = machine_.engine().observatory().ReadVitals();
  ASSERT_OK(controls().SetLimit("memtable-size", "2M"));
  ASSERT_OK(controls().SetLimit("cache-size", "1 MiB"));
  rig_.CutPowerAndReopen();
  EXPECT_EQ(machine_.engine().observatory().ReadVitals().memtable_limit, 2 << 20);
  EXPECT_EQ(machine_.engine().observatory().ReadVitals().cache_capacity, 1 << 20);
  ASSERT_OK(controls().ResetLimit("memtable-size"));
  EXPECT_EQ(machine_.engine().observatory().ReadVitals().memtable_limit, usual.memtable_limit);
}

TEST_F(Steering, APauseOfCompactionLastsButGivesWayToACloggedTablet) {
  ASSERT_OK(controls().Pause(Upkeep::kCompaction, "t"));
  AddFiles(10);
  rig_.Reopen();
  machine_.Pass(2min);
  EXPECT_EQ(Files(), 10);
  EXPECT_THAT(machine_.database().Describe()->pauses,
              ElementsAre(PauseInfo{Upkeep::kCompaction, "/t"}));
  AddFiles(29);
  EXPECT_EQ(Files(), 39);
  AddFiles(2);
  EXPECT_LT(Files(), 39);

  ASSERT_OK(rig_.table().Compact());
  AddFiles(7);
  EXPECT_EQ(Files(), 8);
  ASSERT_OK(controls().Resume(Upkeep::kCompaction, "t"));
  machine_.Pass();
  EXPECT_LT(Files(), 4);
}

TEST_F(Steering, AScanThatFindsNothingIsListedAndCancelled) {
  std::vector<Mutation> rows;
  rows.reserve(2000);
  for (int i = 0; i < 2000; ++i) rows.push_back(Mutation(Key(i)).Put("f", "", "x"));
  for (const Status& status : rig_.table().ApplyBatch(rows)) ASSERT_OK(status);
  const TableId table = machine_.engine().FindTable("t").value();
  const ScanSpec nothing{.filter = {.kind = Filter::Kind::kValueMatches, .text = "y"}};
  const auto open = [&] {
    return machine_.engine().data().Scan(table, nothing, ScanMode::kRows).value();
  };
  const CallContext hasty{.principal = "ann", .may_block = false};
  RowBatch batch;
  // So many new rows are sorted only by a scan that may wait.
  ASSERT_EQ(open()->Next(hasty, batch).code(), Code::kWouldBlock);
  ASSERT_OK(open()->Next({}, batch));
  const auto scan = open();
  ASSERT_OK(scan->Next(hasty, batch));
  ASSERT_TRUE(batch.rows.empty() && !batch.last);
  machine_.Pass(3s);

  const std::vector<RequestInfo> running = controls().Requests()->requests;
  ASSERT_EQ(running.size(), 1);
  const RequestInfo& request = running.front();
  EXPECT_THAT((std::array{request.kind, request.table, request.principal}),
              ElementsAre("query", "/t", "ann"));
  EXPECT_EQ(request.age.count(), 3000);
  EXPECT_ERROR(controls().Cancel(request.id + 1), Code::kNotFound, "not running");
  ASSERT_OK(controls().Cancel(request.id));
  EXPECT_ERROR(scan->Next(hasty, batch), Code::kCancelled, "an operator");
  EXPECT_THAT(controls().Requests()->requests, IsEmpty());
}

TEST_F(Steering, ASlowScanReportsBackWhileItsTabletsClockStandsStill) {
  rig_.Fill(0, 2000, 100, Durability::kAsync);
  rig_.Reopen();
  ManualClock& clock = machine_.clock();
  clock.SetWallNanos(kStartNanos / 2);
  machine_.store_reads().meanwhile = [&clock] { clock.Advance(1s); };
  const TableId table = machine_.engine().FindTable("t").value();
  const ScanSpec nothing{.filter = {.kind = Filter::Kind::kValueMatches, .text = "^none$"}};
  const auto scan = machine_.engine().data().Scan(table, nothing, ScanMode::kRows).value();
  RowBatch batch;
  ASSERT_OK(scan->Next({}, batch));
  EXPECT_FALSE(batch.last);
}

class ThreadedSteering : public Steering {
 protected:
  ThreadedSteering() : Steering({.real_threads = true}) {}
};

TEST_F(ThreadedSteering, ACompactionAndACheckAreCancelledAndLoseNothing) {
  rig_.Fill(0, 600, 1000, Durability::kAsync);
  const std::function<Status()> compact = [this] { return rig_.table().Compact(); };
  const std::function<Status()> check = [this] { return machine_.Check(); };
  for (const auto& work : {compact, check}) {
    auto outcome = std::async(std::launch::async, [&work] {
      Status status;
      while (status.ok()) status = work();
      return status;
    });
    while (outcome.wait_for(0s) != std::future_status::ready) {
      for (const auto running = controls().Requests();
           const RequestInfo& request : running->requests) {
        (void)controls().Cancel(request.id);
      }
    }
    EXPECT_ERROR(outcome.get(), Code::kCancelled, "an operator");
  }
  EXPECT_OK(HoldsRows(machine_, 0, 600, 1000));
}

TEST_F(Steering, AFileIsSetAsideInEveryTabletAndKeptUntilItIsReleased) {
  for (const char* row : {"a", "c", "x"}) ASSERT_OK(rig_.table().Put(row, "f", "", "old"));
  FlushToFile();
  ASSERT_OK(rig_.table().Put("c", "f", "", "new"));
  ASSERT_OK(rig_.table().Put("p", "f", "", "only"));
  const std::string path = FlushToFile();
  ASSERT_OK(rig_.table().Split("m"));
  EXPECT_ERROR(controls().SetAside(path), Code::kFailedPrecondition, "is sound");
  EXPECT_ERROR(controls().SetAside("catalog.db", {.force = true}), Code::kNotFound, "refers to");
  Damage(path);
  rig_.Reopen();
  ASSERT_OK(rig_.table().Put("z", "f", "", "logged"));

  const SetAsideReport report = controls().SetAside(path, {.dry_run = true}).value();
  ASSERT_EQ(report.affected.size(), 2);
  EXPECT_EQ(report.affected[0].rows, (KeyRange{"c", "m"}));
  EXPECT_EQ(report.affected[1].rows, (KeyRange{"m", KeyRange::After("p")}));
  EXPECT_THAT(report.affected[1].families, ElementsAre("f"));
  EXPECT_THAT(report.consequences, Contains(HasSubstr("can return")));
  EXPECT_ERROR(rig_.table().Get("c"), Code::kCorruption, report.file);

  ASSERT_OK(controls().SetAside(path));
  EXPECT_EQ(Contents(), "a=old c=old x=old z=logged ");
  EXPECT_ERROR(controls().SetAside(path), Code::kAlreadyExists, "already");
  rig_.CutPowerAndReopen();
  EXPECT_EQ(Contents(), "a=old c=old x=old z=logged ");
  rig_.Collect();
  EXPECT_THAT(machine_.CellFiles(), Contains(path));
  EXPECT_OK(machine_.Check());
  EXPECT_THAT(controls().FilesSetAside()->at(0).report, HasSubstr("from 'm' through 'p', in f"));

  ASSERT_OK(controls().Release(path));
  EXPECT_THAT(machine_.engine().Check()->notes, ElementsAre(HasSubstr("the collector will take")));
  EXPECT_THAT(rig_.Collect(), ElementsAre(report.file));
  EXPECT_THAT(machine_.engine().Check()->notes, IsEmpty());
}

TEST_F(Steering, ATabletThatCouldNotOpenComesBackWithItsLog) {
  const TableId table = machine_.engine().FindTable("t").value();
  const std::string operations(MutationAccess::Operations(Mutation("a").Put("f", "", "locked")));
  const TxnRequest lock{.step = TxnStep::kPrewrite,
                        .txn = {{1, 1}, {table, "p"}},
                        .items = {{table, "a", {}, {}, {operations}}},
                        .lease = 1min};
  ASSERT_OK(machine_.engine().data().Transact({}, lock));
  const std::string intents = FlushToFile();
  ASSERT_OK(rig_.table().Put("b", "f", "", "logged"));
  machine_.Crash(Loss::kNothing);
  Damage(intents);
  ASSERT_OK(machine_.Open());
  ASSERT_OK(machine_.database().CreateTable("u", {.families = {{"f"}}})->Put("r", "f", "", "v"));
  EXPECT_ERROR(rig_.table().Get("b"), Code::kCorruption, "cannot be opened");

  EXPECT_THAT(controls().SetAside(intents)->consequences, ElementsAre(HasSubstr("Transactions")));
  ASSERT_OK(rig_.table().Put("c", "f", "", "later"));
  EXPECT_EQ(Contents(), "b=logged c=later ");
  rig_.CutPowerAndReopen();
  EXPECT_EQ(Contents(), "b=logged c=later ");
}

TEST_F(Steering, SettingAsideCanBeFinishedAfterACommitFails) {
  for (int nth = 1; nth <= 3; ++nth) {
    SCOPED_TRACE(nth);
    ASSERT_OK(rig_.table().Put("lost", "f", "", "v"));
    const std::string path = FlushToFile();
    Damage(path);
    ASSERT_OK(rig_.table().Put("kept", "f", "", std::to_string(nth)));
    ASSERT_OK(machine_.failures().Arm(fmt::format("catalog-commit:error:{}", nth)));
    const Status first = controls().SetAside(path).status();
    machine_.Crash(Loss::kNothing);
    ASSERT_OK(machine_.Open());
    const Code again = controls().SetAside(path).status().code();
    EXPECT_TRUE(again == Code::kAlreadyExists || (again == Code::kOk && !first.ok()));
    EXPECT_EQ(Contents(), fmt::format("kept={} ", nth));
    ASSERT_OK(rig_.table().Compact());
    EXPECT_THAT(machine_.CellFiles(), Contains(path));
  }
}

}  // namespace
}  // namespace stele::test
