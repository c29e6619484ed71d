// A split, merge or move counts only if the list of tablets shows it afterwards.
#include <algorithm>

#include "workloads.h"

namespace stele::chaos {
namespace {

using namespace std::chrono_literals;

constexpr size_t kFewestTablets = 3;
constexpr size_t kMostTablets = 10;

// The owner of the tablet that starts at `row`, or "none" if no tablet does.
Result<std::string> OwnerAt(const Table& table, const std::string& row) {
  const Result<std::vector<TabletInfo>> tablets = table.Tablets();
  if (!tablets.ok()) return tablets.status();
  const auto found = std::ranges::find(*tablets, row, [](const auto& t) { return t.rows.start; });
  return found == tablets->end() ? "none" : found->node;
}

void Split(Run& run, Worker& worker) {
  const std::string row = RowOf(worker.Below(UINT64_MAX));
  if (run.Outcome("split", worker.table().Split(row)) != "ok") return;
  const Result<std::string> owner = OwnerAt(worker.table(), row);
  if (owner.ok() && *owner != "none") run.Count("splits");
}

void Merge(Run& run, Worker& worker, const std::string& row) {
  if (run.Outcome("merge", worker.table().Merge(row)) != "ok") return;
  const Result<std::string> owner = OwnerAt(worker.table(), row);
  if (owner.ok() && *owner == "none") run.Count("merges");
}

void Move(Run& run, Worker& worker, const TabletInfo& tablet) {
  const Result<ClusterInfo> cluster = worker.database().Describe();
  if (run.Outcome("describe", cluster.status()) != "ok" || cluster->nodes.empty()) return;
  const std::string& target = cluster->nodes[worker.Below(cluster->nodes.size())].address;
  if (target == tablet.node) return;
  const Status moved = worker.table().Move(tablet.rows.start, target);
  // The target may have gone, or be leaving.
  if (moved.code() == Code::kNotFound || moved.code() == Code::kFailedPrecondition) return;
  if (run.Outcome("move", moved) != "ok") return;
  const Result<std::string> owner = OwnerAt(worker.table(), tablet.rows.start);
  if (owner.ok() && *owner == target) run.Count("moves");
}

void Reshape(Run& run, Worker& worker) {
  const Result<std::vector<TabletInfo>> tablets = worker.table().Tablets();
  if (run.Outcome("tablets", tablets.status()) != "ok") return;
  const size_t count = tablets->size();
  const uint64_t choice = worker.Below(10);
  if (choice < 5) {
    if (count <= kFewestTablets + worker.Below(kMostTablets - kFewestTablets)) {
      Split(run, worker);
    } else {
      Merge(run, worker, (*tablets)[1 + worker.Below(count - 1)].rows.start);
    }
  } else if (choice < 8) {
    Move(run, worker, (*tablets)[worker.Below(count)]);
  } else if (choice == 8) {
    if (run.Outcome("flush", worker.table().Flush()) == "ok") run.Count("flushes");
  } else if (run.Outcome("compact", worker.table().Compact()) == "ok") {
    run.Count("compactions");
  }
}

}  // namespace

void StartReshaping(Run& run, const std::string& table) {
  run.Spawn(table, 500ms, [&run](Worker& worker) { Reshape(run, worker); });
}

}  // namespace stele::chaos
