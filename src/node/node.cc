#include "node/node.h"

#include <algorithm>
#include <thread>

#include "node/read_path.h"
#include "node/recovery.h"
#include "node/table_view.h"
#include "node/write_path.h"
#include "tablet/point_read.h"

namespace stele {
namespace {

constexpr auto kRoundPeriod = std::chrono::seconds(60);
// A program that opens, writes a little and closes never leaves the background time to compact.
constexpr uint64_t kClosingCompactionBytes = uint64_t{16} << 20;

}  // namespace

NodeThreads::NodeThreads(const Options& options) {
  const size_t total = options.background_threads != 0
                           ? options.background_threads
                           : std::min<size_t>(std::thread::hardware_concurrency() / 2, 16);
  flushes = std::max<size_t>(total / 3, 1);
  compactions = std::max(total, flushes + 1) - flushes;
}

Node::Node(const Runtime& runtime, RecordStore& records, Store& store, LogStore& logs,
           const Options& options, std::function<void()> on_garbage)
    : runtime_(runtime),
      log_store_(logs),
      budget_(options),
      files_(store, budget_.cache(), records, std::move(on_garbage)),
      environment_{runtime, records, files_, budget_.meter(), options.flush_bytes},
      logs_(runtime, records, logs, routes_),
      host_(environment_, routes_, logs_,
            [this](const auto& tablet) { compactor_.Consider(tablet); }),
      compactor_(runtime, host_, options, NodeThreads(options).compactions),
      flusher_(runtime, routes_, budget_, logs_, NodeThreads(options).flushes,
               [this](const auto& tablet) { compactor_.Consider(tablet); }),
      admission_(budget_, flusher_, compactor_) {}

Node::~Node() {
  rounds_.Close();
  compactor_.Close();
  flusher_.Close();
}

Status Node::Start() {
  STELE_RETURN_IF_ERROR(Recover(environment_, host_, log_store_, budget_));
  MakeRound();
  return {};
}

void Node::FollowAll() {
  for (const TableId table : routes_.Tables()) {
    const Status synced = host_.Sync(table, Need::kReads);
    if (synced.ok() || synced.code() == Code::kNotFound) continue;
    runtime_.warn(fmt::format("table {} was not brought up to date: {}", table, synced.message()));
  }
}

void Node::TrimLogs() {
  if (const Status trimmed = logs_.Trim(); !trimmed.ok()) {
    runtime_.warn(fmt::format("the log was not trimmed: {}", trimmed.message()));
  }
}

void Node::MakeRound() {
  FollowAll();
  TrimLogs();
  budget_.Rebalance();
  for (const std::shared_ptr<Tablet>& tablet : routes_.Tablets()) compactor_.Consider(tablet);
  rounds_.Post(
      runtime_.background_executor, [this] { MakeRound(); }, kRoundPeriod);
}

void Node::Close() {
  rounds_.Close();
  compactor_.Close();
  flusher_.Close();
  OpenLog log = logs_.End();
  FollowAll();
  const std::vector<std::shared_ptr<Tablet>> tablets = routes_.Tablets();
  // What could not be flushed is left to the log.
  if (log.id != 0 && std::ranges::count(tablets, log.id, &Tablet::log_id) > 0) {
    const Status synced = log.writer->Wait({.synced = log.writer->end()});
    if (!synced.ok()) runtime_.warn(fmt::format("the log was not synced: {}", synced.message()));
  }
  const bool has_written = std::exchange(log, {}).id != 0;
  TrimLogs();

  uint64_t allowance = kClosingCompactionBytes;
  const Tablet::Choose small = [&allowance](const TabletVersion& version) {
    std::optional<Compaction> due = DueCompaction(version);
    if (!due || due->bytes() > allowance) return std::optional<Compaction>();
    allowance -= due->bytes();
    return due;
  };
  // A failure loses nothing, and the next start tries again.
  for (const auto& tablet : tablets) {
    if (has_written) (void)tablet->Compact(small, nullptr);
  }
}

Status Node::Get(const CallContext& context, TableId table, std::span<const std::string_view> keys,
                 const ScanSpec& spec, std::span<Row> rows) {
  return GetRows(host_, context, table, keys, spec, rows);
}

void Node::Prefetch(TableId table, std::span<const std::string_view> keys) {
  PrefetchRows(host_, table, keys);
}

Result<std::unique_ptr<RowStream>> Node::Scan(TableId table, ScanSpec spec, ScanMode mode) {
  return NewTableScan(host_, table, std::move(spec), mode);
}

Result<WriteReply> Node::Write(const CallContext& context, const WriteRequest& request) {
  PendingWrite write;
  STELE_RETURN_IF_ERROR(write.Start(host_, admission_, context, request));
  return std::move(write).Wait();
}

Status Node::StartWrite(const CallContext& context, const WriteRequest& request,
                        WriteCallback done) {
  PendingWrite write;
  STELE_RETURN_IF_ERROR(write.Start(host_, admission_, context, request));
  std::move(write).Notify(std::move(done));
  return {};
}

Status Node::Follow(TableId table) {
  Status synced = host_.Sync(table, Need::kReads);
  budget_.Rebalance();
  TrimLogs();
  return synced;
}

Status Node::ForEachTablet(TableId table, KeyRange rows, const Visit& visit) {
  const CallContext context;
  while (!rows.IsEmpty()) {
    TableView view(host_, table, context, Need::kReads);
    STELE_RETURN_IF_ERROR(view.Open());
    Route route;
    while (true) {
      route = view->Of(rows.start);
      STELE_RETURN_IF_ERROR(route.damage);
      Status status = visit(route.tablet);
      if (status.ok()) break;
      if (status.code() != Code::kCancelled && status.code() != Code::kConflict) return status;
      STELE_RETURN_IF_ERROR(view.Refresh());
    }
    if (route.rows.end.empty()) break;
    rows.start = route.rows.end;
  }
  return {};
}

Result<std::vector<TabletInfo>> Node::ListTablets(TableId table) {
  const CallContext context;
  TableView view(host_, table, context, Need::kReads);
  STELE_RETURN_IF_ERROR(view.Open());
  std::vector<TabletInfo> list;
  for (const Route& route : view->routes) {
    TabletInfo& info = list.emplace_back(TabletInfo{.id = route.id, .rows = route.rows});
    if (route.tablet == nullptr) continue;
    info.node = kLocalNodeName;
    info.bytes = route.tablet->FileBytes() + route.tablet->UnflushedBytes();
    info.files = static_cast<uint32_t>(std::ranges::count_if(
        route.tablet->version()->files,
        [](const TabletFile& file) { return file.ref.group != kReceiptGroup; }));
  }
  return list;
}

Status Node::Flush(TableId table) {
  return ForEachTablet(table, {}, [this](const auto& tablet) { return flusher_.Flush(tablet); });
}

Status Node::Compact(TableId table) {
  return ForEachTablet(table, {}, [this](const std::shared_ptr<Tablet>& tablet) -> Status {
    STELE_RETURN_IF_ERROR(flusher_.Flush(tablet));
    const std::shared_ptr<const TableLayout> layout = tablet->version()->layout;
    for (const AccessGroup& group : layout->groups()) {
      const auto whole = [&group](const auto& version) {
        return FullCompaction(version, group.id);
      };
      STELE_RETURN_IF_ERROR(compactor_.Compact(tablet, whole).status());
    }
    return {};
  });
}

Status Node::CompactSome(TableId table, std::string_view row, uint64_t choice) {
  const auto some = [choice](const auto& version) { return ArbitraryCompaction(version, choice); };
  return ForEachTablet(table, KeyRange::Only(row), [&](const auto& tablet) {
    return compactor_.Compact(tablet, some).status();
  });
}

Status Node::Split(TableId table, std::string_view row) {
  STELE_RETURN_IF_ERROR(CheckRowKey(row));
  return host_.Split(table, row);
}

Status Node::Merge(TableId table, std::string_view row) {
  STELE_RETURN_IF_ERROR(CheckRowKey(row));
  return host_.Merge(table, row);
}

Status Node::Settle() {
  for (const std::shared_ptr<Tablet>& tablet : routes_.Tablets()) compactor_.Consider(tablet);
  STELE_RETURN_IF_ERROR(flusher_.Settle());
  return compactor_.Settle();
}

}  // namespace stele
