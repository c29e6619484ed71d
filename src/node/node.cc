#include "node/node.h"

#include <algorithm>
#include <thread>

#include "base/errors.h"
#include "node/read_path.h"
#include "node/write_path.h"

namespace stele {

NodeThreads::NodeThreads(const Options& options) {
  const size_t total = options.background_threads != 0
                           ? options.background_threads
                           : std::min<size_t>(std::thread::hardware_concurrency() / 2, 16);
  flushes = std::max<size_t>(total / 3, 1);
  compactions = std::max(total, flushes + 1) - flushes;
}

size_t SortBytes(const Options& options) {
  const NodeThreads threads(options);
  return options.memory_bytes / 8 / (threads.flushes + threads.compactions);
}

Node::Node(const Runtime& runtime, TabletHost& host, MemoryBudget& budget, const Options& options,
           std::function<void()> on_flushed, DataService* routed)
    : host_(host),
      budget_(budget),
      query_helpers_(runtime.query_helpers),
      compactor_(runtime, host, options, NodeThreads(options).compactions),
      flusher_(runtime, host.routes(), budget, NodeThreads(options).flushes,
               [this, on_flushed = std::move(on_flushed)](const auto& tablet) {
                 compactor_.Consider(tablet);
                 on_flushed();
               }),
      admission_(budget, flusher_, compactor_),
      arbiter_(routed != nullptr ? *routed : *this, *this, budget.meter()),
      sweeper_(runtime, host.routes(), routed != nullptr ? *routed : *this),
      txn_site_{host, admission_, budget, sweeper_, runtime.failures} {}

void Node::Close() {
  queries_.Close();
  sweeper_.Close();
  compactor_.Close();
  flusher_.Close();
}

Status Node::Get(const CallContext& context, TableId table, std::span<const std::string_view> keys,
                 const ScanSpec& spec, std::span<Row> rows) {
  return GetRows(host_, arbiter_, context, table, keys, spec, rows);
}

void Node::Prefetch(TableId table, std::span<const std::string_view> keys) {
  PrefetchRows(host_, table, keys);
}

Result<std::unique_ptr<RowStream>> Node::Scan(TableId table, ScanSpec spec, ScanMode mode) {
  return NewTableScan(host_, arbiter_, table, std::move(spec), mode, query_helpers_, queries_);
}

Result<WriteReply> Node::Write(const CallContext& context, const WriteRequest& request) {
  PendingWrite write;
  STELE_RETURN_IF_ERROR(write.Start(host_, admission_, arbiter_, context, request));
  return std::move(write).Wait();
}

Status Node::StartWrite(const CallContext& context, const WriteRequest& request,
                        WriteCallback done) {
  PendingWrite write;
  STELE_RETURN_IF_ERROR(write.Start(host_, admission_, arbiter_, context, request));
  std::move(write).Notify(std::move(done));
  return {};
}

Result<TxnReply> Node::Transact(const CallContext& context, const TxnRequest& request) {
  PendingTxnStep step(txn_site_);
  STELE_RETURN_IF_ERROR(step.Start(context, request));
  return std::move(step).Wait();
}

Status Node::StartTransact(const CallContext& context, const TxnRequest& request,
                           TxnCallback done) {
  PendingTxnStep step(txn_site_);
  STELE_RETURN_IF_ERROR(step.Start(context, request));
  std::move(step).Notify(std::move(done));
  return {};
}

void Node::Consider(const std::shared_ptr<Tablet>& tablet) {
  compactor_.Consider(tablet);
  if (!tablet->intents().IsEmpty()) sweeper_.Wake();
}

void Node::ConsiderAll() {
  budget_.Rebalance();
  for (const std::shared_ptr<Tablet>& tablet : host_.routes().Tablets()) Consider(tablet);
}

Status Node::CompactWhole(const std::shared_ptr<Tablet>& tablet, bool paced) {
  STELE_RETURN_IF_ERROR(flusher_.Flush(tablet));
  for (const auto layout = tablet->version()->layout; const AccessGroup& group : layout->groups()) {
    const auto whole = [&group](const auto& version) { return FullCompaction(version, group.id); };
    STELE_RETURN_IF_ERROR(compactor_.Compact(tablet, whole, paced).status());
  }
  return {};
}

Status Node::BuildIndexes(const std::shared_ptr<Tablet>& tablet) {
  for (bool rewrote = true; rewrote;) {
    STELE_ASSIGN_OR_RETURN(rewrote, compactor_.Compact(tablet, IndexingCompaction, false));
  }
  return {};
}

TabletInfo InfoOf(const Route& route) {
  TabletInfo info{.id = route.id, .rows = route.rows};
  if (route.tablet == nullptr) return info;
  info.bytes = route.tablet->FileBytes() + route.tablet->UnflushedBytes();
  info.files = static_cast<uint32_t>(
      std::ranges::count_if(route.tablet->version()->files,
                            [](const TabletFile& file) { return !file.ref.is_hidden(); }));
  return info;
}

}  // namespace stele
