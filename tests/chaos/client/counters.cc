// Counters of both kinds: "read" is incremented and returns its value, and "blind" is added to in
// batches. The mutation that adds 1 also puts a mark of its own in the row, so in the end the marks
// tell which of those with unknown outcomes applied, and one that applied twice shows in the total.
//
//   add ROW COUNTER MARK OUTCOME RETURNED   RETURNED is "-" if there is none
//   mark ROW COUNTER MARK                   in the end
//   total ROW COUNTER VALUE                 in the end
#include "workloads.h"

namespace stele::chaos {
namespace {

using namespace std::chrono_literals;

constexpr uint64_t kRows = 16;
constexpr uint64_t kLargestBatch = 6;
constexpr int kWorkersOfEachKind = 3;

int64_t ValueOf(const std::optional<Cell>& cell) {
  return cell ? DecodeInt64(cell->value).value_or(-1) : 0;
}

class Counters final : public Workload {
 public:
  explicit Counters(Run& run)
      : run_(run),
        table_(run.CreateTable(
            "counters", {.families = {{.name = "read", .retention = Retention::MaxVersions(1)},
                                      {.name = "blind", .kind = FamilyKind::kCounter},
                                      {.name = "marks"}}})),
        history_(run.folder() / "counters.txt") {
    for (int i = 0; i < kWorkersOfEachKind; ++i) {
      run.Spawn("counters", 40ms, [this](Worker& worker) { Increment(worker); });
      run.Spawn("counters", 100ms, [this](Worker& worker) { AddBlindly(worker); });
    }
  }

  void Finish() override {
    for (const Result<Row>& row : table_.Scan()) {
      for (const Cell& cell : *row) {
        if (cell.family == "marks") {
          history_.Add("mark {} {} {}", row->key(), cell.value, cell.qualifier);
        } else {
          history_.Add("total {} {} {}", row->key(), cell.family, ValueOf(cell));
        }
      }
    }
    history_.Flush();
  }

 private:
  void Increment(Worker& worker) {
    const std::string mark = worker.Unique();
    Mutation mutation(RowOf(worker.Below(kRows)));
    mutation.Increment("read", "", 1).Put("marks", mark, "read");
    const Result<Row> result = worker.table().Apply(mutation);
    history_.Add("add {} read {} {} {}", mutation.row(), mark,
                 run_.Outcome("increment", result.status()),
                 result.ok() ? std::to_string(ValueOf(result->Find("read"))) : "-");
    if (result.ok()) run_.Count("counters");
  }

  void AddBlindly(Worker& worker) {
    std::vector<std::string> marks(1 + worker.Below(kLargestBatch));
    std::vector<Mutation> batch;
    for (std::string& mark : marks) {
      mark = worker.Unique();
      batch.emplace_back(RowOf(worker.Below(kRows)))
          .Add("blind", "", 1)
          .Put("marks", mark, "blind");
    }
    const std::vector<Status> outcomes = worker.table().ApplyBatch(batch);
    for (size_t i = 0; i < batch.size(); ++i) {
      history_.Add("add {} blind {} {} -", batch[i].row(), marks[i],
                   run_.Outcome("add", outcomes[i]));
      if (outcomes[i].ok()) run_.Count("counters");
    }
  }

  Run& run_;
  const Table table_;
  History history_;
};

}  // namespace

std::unique_ptr<Workload> StartCounters(Run& run) { return std::make_unique<Counters>(run); }

}  // namespace stele::chaos
