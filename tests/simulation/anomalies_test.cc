// Each test scripts one anomaly on a quiet cluster. It expects the script to end in a conflict, and
// in the anomaly once validation is removed: within one tablet, and with a tablet for each row.
#include <gtest/gtest.h>

#include "simulation/network.h"
#include "simulation/report.h"
#include "simulation/sabotage.h"
#include "simulation/tellers.h"

namespace stele::sim {
namespace {

std::string ValueOf(const Row& row) { return std::string(row.Find("f").value_or(Cell()).value); }

// Rows a and b begin as 1, and c and d are missing.
struct Stage {
  explicit Stage(const Connection& connection)
      : database(connection.database), table(connection.tables.front()) {
    for (const char* row : {"a", "b"}) table.Put(row, "f", "", "1").OrThrow();
  }

  int Get(Transaction& transaction, std::string_view row) const {
    return std::stoi(ValueOf(*transaction.Get(table, row)));
  }
  void Put(Transaction& transaction, std::string_view row, int value) const {
    transaction.Put(table, row, "f", "", std::to_string(value)).OrThrow();
  }
  // What came of the last call, and what the table holds.
  std::string Ending(const Status& last) const {
    std::string text = last.ok() ? "ok:" : fmt::format("{}:", CodeName(last.code()));
    for (const Result<Row>& row : table.Scan()) {
      text += fmt::format(" {}={}", row->key(), ValueOf(*row));
    }
    return text;
  }

  const Database database;
  const Table table;
  Transaction first = database.Begin();
  Transaction second = database.Begin();
};

using Script = std::string (*)(Stage&);

void Play(const Plan& plan, const std::vector<std::string>& splits, Script script) {
  World& world = *new World(plan);
  ApplySabotage(world);
  for (Host& host : world.hosts) host.Start();
  const Endpoint& machine = world.NewClientMachine("client");
  Sleep(3s);
  world.transaction_tables = {*AskHost(machine, world.hosts.front(), 10s, [=](Server& server) {
    return server.member().CreateTable("/t", {.families = {{.name = "f"}}}, splits);
  })};
  Stage stage({world, machine, 10s});
  Count("ends in " + script(stage));
}

void Expect(const std::string& validated, const std::string& unvalidated, Script script) {
  for (const Sabotage sabotage : {Sabotage::kNone, Sabotage::kValidation}) {
    for (const auto& splits : {std::vector<std::string>(), {"b", "c", "d"}}) {
      Plan plan(1);
      plan.hosts = 3;
      plan.sabotage = sabotage;
      const Report report = RunApart([&] {
        Process process{.name = "script"};
        Simulate(plan.seed, process, 1min, [&] { Play(plan, splits, script); });
      });
      ASSERT_EQ(report.failure, "");
      EXPECT_EQ(report.counts.lower_bound("ends in ")->first,
                "ends in " + (sabotage == Sabotage::kNone ? validated : unvalidated))
          << "with " << splits.size() + 1 << " tablets";
    }
  }
}

// Each adds 1 to a and to b.
TEST(OnlyValidationPrevents, ALostUpdate) {
  Expect("conflict: a=2 b=2", "ok: a=2 b=2", [](Stage& stage) {
    for (Transaction* each : {&stage.first, &stage.second}) {
      for (const char* row : {"a", "b"}) stage.Put(*each, row, stage.Get(*each, row) + 1);
    }
    stage.first.Commit().OrThrow();
    // A read finishes the first, whose locks would stop the second by themselves.
    stage.Ending({});
    return stage.Ending(stage.second.Commit());
  });
}

TEST(OnlyValidationPrevents, TheLossOfAPlainWrite) {
  Expect("conflict: a=7 b=1", "ok: a=2 b=1", [](Stage& stage) {
    stage.Put(stage.first, "a", stage.Get(stage.first, "a") + 1);
    stage.table.Put("a", "f", "", "7").OrThrow();
    return stage.Ending(stage.first.Commit());
  });
}

// Each clears one row, having seen that the other is set.
TEST(OnlyValidationPrevents, WriteSkew) {
  Expect("conflict: a=0 b=1", "ok: a=0 b=0", [](Stage& stage) {
    stage.Put(stage.first, "a", 1 - stage.Get(stage.first, "b"));
    stage.Put(stage.second, "b", 1 - stage.Get(stage.second, "a"));
    stage.first.Commit().OrThrow();
    return stage.Ending(stage.second.Commit());
  });
}

// The reader sees a before a transfer, and b after it.
std::string ReadAroundTransfer(Stage& stage, bool consistent_reads) {
  Transaction reader = stage.database.Begin({.consistent_reads = consistent_reads});
  const int before = stage.Get(reader, "a");
  stage.Put(stage.first, "a", 0);
  stage.Put(stage.first, "b", 2);
  stage.first.Commit().OrThrow();
  const Result<Row> after = reader.Get(stage.table, "b");
  if (!after.ok()) return stage.Ending(after.status());
  return fmt::format("{} and {}, then {}", before, ValueOf(*after), stage.Ending(reader.Commit()));
}

TEST(OnlyValidationPrevents, ReadSkew) {
  Expect("1 and 2, then conflict: a=0 b=2", "1 and 2, then ok: a=0 b=2",
         [](Stage& stage) { return ReadAroundTransfer(stage, false); });
}

TEST(OnlyValidationPrevents, ReadSkewBeforeTheCommit) {
  Expect("conflict: a=0 b=2", "1 and 2, then ok: a=0 b=2",
         [](Stage& stage) { return ReadAroundTransfer(stage, true); });
}

// Each counts the rows, and numbers a new one.
TEST(OnlyValidationPrevents, APhantom) {
  Expect("conflict: a=1 b=1 c=3", "ok: a=1 b=1 c=3 d=3", [](Stage& stage) {
    for (const auto& [each, added] : {std::pair(&stage.first, "c"), {&stage.second, "d"}}) {
      int rows = 0;
      for (const Result<Row>& row : each->Scan(stage.table)) rows += row->empty() ? 0 : 1;
      stage.Put(*each, added, rows + 1);
    }
    stage.first.Commit().OrThrow();
    return stage.Ending(stage.second.Commit());
  });
}

}  // namespace
}  // namespace stele::sim
