#include "hbase/compactions.h"

#include <utility>

namespace stele::hbase {
namespace {

constexpr Duration kQuiet = std::chrono::milliseconds(200);

}  // namespace

void Compactions::Request(TableId table) {
  const std::lock_guard lock(mutex_);
  Entry& entry = tables_[table];
  ++entry.requests;
  if (!std::exchange(entry.state.is_busy, true)) Schedule(table, entry.requests);
}

Compactions::State Compactions::StateOf(TableId table) {
  const std::lock_guard lock(mutex_);
  const auto found = tables_.find(table);
  return found == tables_.end() ? State() : found->second.state;
}

Status Compactions::TakeFailure(TableId table) {
  const std::lock_guard lock(mutex_);
  const auto found = tables_.find(table);
  return found == tables_.end() ? Status() : std::exchange(found->second.failure, {});
}

void Compactions::Schedule(TableId table, uint64_t requests) {
  tasks_.Post(
      pool_, [this, table, requests] { CompactIfQuiet(table, requests); }, kQuiet);
}

void Compactions::CompactIfQuiet(TableId table, uint64_t requests) {
  std::unique_lock lock(mutex_);
  Entry& entry = tables_[table];
  if (entry.requests == requests) {
    lock.unlock();
    const Status status = admin_.Compact(table);
    lock.lock();
    entry.failure = status.WithContext("the table's last major compaction failed");
    if (status.ok()) entry.state.finished_millis = clock_.WallNanos() / 1'000'000;
  }
  entry.state.is_busy = entry.requests != requests;
  if (entry.state.is_busy) Schedule(table, entry.requests);
}

}  // namespace stele::hbase
