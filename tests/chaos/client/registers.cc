// Registers that several workers read, write, and compare and set. No value is written twice, and
// "-" stands for none. Calls that were refused are left out, so one that did apply is a violation.
//
//   WORKER START END ROW read VALUE
//   WORKER START END ROW write VALUE ok|unknown
//   WORKER START END ROW cas EXPECTED VALUE true|false|unknown
#include <array>

#include "workloads.h"

namespace stele::chaos {
namespace {

using namespace std::chrono_literals;

constexpr uint64_t kLiveRegisters = 8;
// The check of a long history takes too long, so each register soon gives way to a new one.
constexpr uint64_t kCallsPerRegister = 300;
constexpr int kWriters = 4;
// These never meet a seal, so only its lease stops a former owner from answering them.
constexpr int kReaders = 3;

class Registers final : public Workload {
 public:
  explicit Registers(Run& run)
      : run_(run),
        table_(run.CreateTable(
            "registers", {.families = {{.name = "r", .retention = Retention::MaxVersions(1)}}})),
        history_(run.folder() / "registers.txt") {
    for (int i = 0; i < kWriters; ++i) {
      run.Spawn("registers", 25ms, [this](Worker& worker) { Change(worker); });
    }
    for (int i = 0; i < kReaders; ++i) {
      run.Spawn("registers", 25ms, [this](Worker& worker) {
        (void)Read(worker.table(), worker.id(), Choose(worker));
      });
    }
  }

  void Finish() override {
    for (uint64_t slot = 0; slot < kLiveRegisters; ++slot) {
      for (uint64_t calls = 0; calls < calls_[slot]; calls += kCallsPerRegister) {
        Read(table_, /*worker=*/0, RegisterAt(slot, calls)).status().OrThrow();
      }
    }
    history_.Flush();
  }

 private:
  static std::string RegisterAt(uint64_t slot, uint64_t calls) {
    return RowOf(calls / kCallsPerRegister * kLiveRegisters + slot);
  }
  std::string Choose(Worker& worker) {
    const uint64_t slot = worker.Below(kLiveRegisters);
    return RegisterAt(slot, calls_[slot]++);
  }

  Result<std::string> Read(const Table& table, uint64_t worker, const std::string& row) {
    const int64_t start = Now();
    const Result<Row> found = table.Get(row);
    if (run_.Outcome("read", found.status()) != "ok") return found.status();
    const auto cell = found->Find("r");
    std::string value(cell ? cell->value : "-");
    history_.Add("{} {} {} {} read {}", worker, start, Now(), row, value);
    return value;
  }

  void Change(Worker& worker) {
    const std::string row = Choose(worker);
    if (worker.Below(2) == 0) return Write(worker, row);
    const Result<std::string> seen = Read(worker.table(), worker.id(), row);
    if (!seen.ok()) return;
    CompareAndSet(worker, row, *seen);
    // Unless the first was lost, this one must find another value.
    if (worker.Below(4) == 0) CompareAndSet(worker, row, *seen);
  }

  void Write(Worker& worker, const std::string& row) {
    const std::string value = worker.Unique();
    const int64_t start = Now();
    const std::string_view outcome = run_.Outcome("write", worker.table().Put(row, "r", "", value));
    if (outcome == "refused") return;
    history_.Add("{} {} {} {} write {} {}", worker.id(), start, Now(), row, value, outcome);
    if (outcome == "ok") run_.Count("registers");
  }

  void CompareAndSet(Worker& worker, const std::string& row, const std::string& expected) {
    const std::string value = worker.Unique();
    const int64_t start = Now();
    const Result<bool> held = worker.table().CheckAndMutate(
        expected == "-" ? Condition::Absent("r", "") : Condition::Equals("r", "", expected),
        Mutation(row).Put("r", "", value));
    std::string_view outcome = run_.Outcome("cas", held.status());
    if (outcome == "refused") return;
    if (held.ok()) outcome = *held ? "true" : "false";
    history_.Add("{} {} {} {} cas {} {} {}", worker.id(), start, Now(), row, expected, value,
                 outcome);
  }

  Run& run_;
  const Table table_;
  History history_;
  std::array<std::atomic<uint64_t>, kLiveRegisters> calls_{};
};

}  // namespace

std::unique_ptr<Workload> StartRegisters(Run& run) { return std::make_unique<Registers>(run); }

}  // namespace stele::chaos
