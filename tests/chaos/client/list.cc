// Linked lists, as in HBase's BigLinkedList: each row names the one before it, so a lost write
// leaves a hole. Decoys are written beside them and deleted later, and must stay deleted.
//
//   scan ACKNOWLEDGED FOUND MISPLACED   during the run: of the links acknowledged before it began
//   deleted ROW
//   head ROW LENGTH                     the last acknowledged link of a list
//   link ROW PREVIOUS                   in the end; the first link's PREVIOUS is "-"
//   decoy ROW                           in the end
#include <array>
#include <deque>

#include "workloads.h"

namespace stele::chaos {
namespace {

using namespace std::chrono_literals;

constexpr uint64_t kLists = 3;
constexpr uint64_t kLargestBatch = 30;
constexpr size_t kLiveDecoys = 100;
constexpr size_t kPaddingBytes = 200;

// Numbers the links of all lists, and the decoys after them.
uint64_t NumberOf(uint64_t list, uint64_t index) { return index * kLists + list; }
constexpr uint64_t kFirstDecoy = uint64_t{1} << 60;

class List final : public Workload {
 public:
  explicit List(Run& run)
      : run_(run),
        // With two groups, a flush has two files to commit at once.
        table_(run.CreateTable("list",
                               {.families = {{.name = "link"}, {.name = "pad", .group = "bulk"}},
                                .groups = {{.name = "bulk", .codec = Codec::kNone}}})),
        history_(run.folder() / "list.txt") {
    for (uint64_t list = 0; list < kLists; ++list) {
      run.Spawn("list", 80ms, [this, list](Worker& worker) { Extend(worker, list); });
    }
    run.Spawn("list", 1500ms, [this](Worker& worker) { Scan(worker); });
  }

  void Finish() override {
    for (uint64_t list = 0; list < kLists; ++list) {
      const uint64_t length = lists_[list].length;
      history_.Add("head {} {}", Previous(list, length), length);
    }
    for (const Result<Row>& row : table_.Scan()) {
      if (const auto previous = row->Find("link", "previous")) {
        // Half a row is no link.
        if (row->Find("pad")) history_.Add("link {} {}", row->key(), previous->value);
      } else {
        history_.Add("decoy {}", row->key());
      }
    }
    history_.Flush();
  }

 private:
  struct State {
    std::atomic<uint64_t> length = 0;  // All of these were acknowledged.
    uint64_t decoys_tried = 0;
    std::deque<std::string> decoys;
  };

  static std::string Previous(uint64_t list, uint64_t index) {
    return index == 0 ? "-" : RowOf(NumberOf(list, index - 1));
  }

  // Links that fail are written again by the next call.
  void Extend(Worker& worker, uint64_t list) {
    State& state = lists_[list];
    const uint64_t first = state.length;
    const uint64_t links = 1 + worker.Below(kLargestBatch);
    std::vector<Mutation> batch;
    for (uint64_t index = first; index < first + links; ++index) {
      const uint64_t number = NumberOf(list, index);
      batch.emplace_back(RowOf(number))
          .Put("link", "number", EncodeInt64(static_cast<int64_t>(number)))
          .Put("link", "previous", Previous(list, index))
          .Put("pad", "", std::string(kPaddingBytes, 'p'));
    }
    const std::string decoy = RowOf(kFirstDecoy + NumberOf(list, state.decoys_tried++));
    batch.emplace_back(decoy).Put("pad", "", "decoy");
    const bool deletes = state.decoys.size() > kLiveDecoys;
    if (deletes) batch.emplace_back(state.decoys.front()).DeleteRow();

    const std::vector<Status> outcomes = worker.table().ApplyBatch(batch);
    uint64_t done = 0;
    while (done < links && run_.Outcome("link", outcomes[done]) == "ok") ++done;
    state.length += done;
    if (done > 0) run_.Count("list");
    // A put of unknown outcome could rightly arrive after its delete.
    if (outcomes[links].ok()) state.decoys.push_back(decoy);
    if (deletes && outcomes.back().ok()) {
      history_.Add("deleted {}", state.decoys.front());
      state.decoys.pop_front();
    }
  }

  void Scan(Worker& worker) {
    std::array<uint64_t, kLists> lengths{};
    uint64_t acknowledged = 0;
    for (uint64_t list = 0; list < kLists; ++list) {
      acknowledged += lengths[list] = lists_[list].length;
    }
    const ScanSpec spec{.reversed = worker.Below(2) == 0, .columns = {Columns::Of("link")}};
    uint64_t found = 0;
    uint64_t misplaced = 0;
    std::string last;
    for (const Result<Row>& row : worker.table().Scan(spec)) {
      if (run_.Outcome("scan", row.status()) != "ok") return;
      if (!last.empty() && (spec.reversed ? row->key() >= last : row->key() <= last)) ++misplaced;
      last = row->key();
      const auto cell = row->Find("link", "number");
      const auto number = static_cast<uint64_t>(cell ? DecodeInt64(cell->value).value_or(-1) : -1);
      if (number / kLists < lengths[number % kLists] && RowOf(number) == last) ++found;
    }
    history_.Add("scan {} {} {}", acknowledged, found, misplaced);
    run_.Count("scans");
  }

  Run& run_;
  const Table table_;
  History history_;
  std::array<State, kLists> lists_;
};

}  // namespace

std::unique_ptr<Workload> StartList(Run& run) { return std::make_unique<List>(run); }

}  // namespace stele::chaos
