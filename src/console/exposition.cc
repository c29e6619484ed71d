#include "console/exposition.h"

#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <fstream>

#include "console/prometheus_text.h"
#include "http/json_reply.h"
#include "service/pauses.h"

namespace stele::console {
namespace {

using metrics::Meters;
using metrics::Work;
using Page = PrometheusText;
using Labels = Page::Labels;

metrics::Distribution TimesOf(const metrics::WorkMeter& meter) {
  metrics::Distribution times;
  meter.times.AddTo(times);
  return times;
}

void AddProcess(Page& page, int64_t started_nanos) {
  page.Gauge("stele_build_info", "Always 1.", 1, {{"version", STELE_VERSION}});
  page.Gauge("process_start_time_seconds", "When it began to serve, since 1970.",
             started_nanos / 1'000'000'000);
  page.Counter("process_cpu_seconds_total", "User and system time.",
               static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  if (long all = 0, resident = 0; std::ifstream("/proc/self/statm") >> all >> resident) {
    page.Gauge("process_resident_memory_bytes", "Resident memory.", resident * getpagesize());
  }
}

void AddRequests(Page& page, Meters& meters) {
  for (size_t i = 0; i < metrics::kOperations; ++i) {
    const metrics::RequestTotals totals = meters.Of(static_cast<metrics::Operation>(i)).Read();
    const Labels labels = {{"operation", std::string(metrics::kOperationNames[i])}};
    page.Counter("stele_requests_total", "Requests to this node's tablets.", totals.requests,
                 labels);
    for (size_t code = 1; code < kCodes; ++code) {
      const auto kind = static_cast<Code>(code);
      page.Counter("stele_request_errors_total", "Requests that failed, in whole or in part.",
                   totals.errors[code], {labels[0], {"code", http::CodeLabel(kind)}});
    }
    page.Histogram("stele_request_seconds", "How long requests took here. Sampled under load.",
                   totals.times, labels);
    page.Counter("stele_rows_total", "Rows of requests.", totals.rows, labels);
    page.Counter("stele_row_bytes_total", "Keys and encoded cells of those.", totals.bytes, labels);
  }
  page.Counter("stele_slow_requests_total", "Timed requests that took --slow-request or longer.",
               meters.slow_requests.value());
  page.Counter("stele_transaction_commits_total", "Transactions whose commit was decided here.",
               meters.commits.value());
}

void AddMemoryAndLog(Page& page, Meters& meters, const Vitals& vitals) {
  page.Gauge("stele_memtable_bytes", "Writes that are not yet flushed.", vitals.memtable_bytes);
  page.Gauge("stele_memtable_limit_bytes", "Where writes stop.", vitals.memtable_limit);
  page.Gauge("stele_cache_bytes", "Held by the block cache.", vitals.cache_bytes);
  page.Gauge("stele_cache_capacity_bytes", "What memtables leave to it.", vitals.cache_capacity);
  page.Counter("stele_cache_hits_total", "Data blocks found in it.", meters.cache_hits.value());
  page.Counter("stele_cache_misses_total", "Data blocks that requests read for lack of them.",
               meters.cache_misses.value());

  const metrics::WorkMeter& syncs = meters.Of(Work::kLogSync);
  page.Counter("stele_log_written_bytes_total", "Written to the log.", meters.log_bytes.value());
  page.Gauge("stele_log_bytes", "The log that a recovery would read.", vitals.log_bytes);
  page.Histogram("stele_log_sync_seconds", "Syncs of the log, or puts of its objects.",
                 TimesOf(syncs));
  page.Counter("stele_log_errors_total", "Failed writes, syncs and puts.", syncs.failures.value());
}

void AddUpkeep(Page& page, Meters& meters, const Vitals& vitals) {
  const std::vector<metrics::RunningJob> running = meters.RunningJobs();
  for (const auto& [work, name] :
       {std::pair{Work::kFlush, "flush"}, {Work::kCompaction, "compaction"}}) {
    const Labels labels = {{"kind", name}};
    const metrics::WorkMeter& meter = meters.Of(work);
    page.Histogram("stele_job_seconds", "Flushes and compactions.", TimesOf(meter), labels);
    page.Counter("stele_job_errors_total", "Those that failed.", meter.failures.value(), labels);
    page.Counter("stele_job_input_bytes_total", "The memtables or files that they have replaced.",
                 meter.bytes.value(), labels);
    page.Gauge("stele_jobs_running", "Those under way.",
               std::ranges::count(running, work, &metrics::RunningJob::work), labels);
  }
  page.Gauge("stele_compaction_debt_bytes", "The inputs of the compaction due next in each tablet.",
             vitals.debt_bytes);
  page.Gauge("stele_clogged_tablets", "Tablets whose writes wait for compaction.",
             vitals.clogged_tablets);
  for (const auto& [work, name] : {std::pair{Work::kDelay, "delay"},
                                   {Work::kMemoryStall, "memory"},
                                   {Work::kFilesStall, "files"}}) {
    const metrics::Distribution times = TimesOf(meters.Of(work));
    page.Counter("stele_stalls_total", "Writes held back.", times.Size(), {{"cause", name}});
    page.Counter("stele_stall_seconds_total", "For how long.",
                 static_cast<double>(times.total_nanos) / 1e9, {{"cause", name}});
  }
}

void AddStore(Page& page, Meters& meters, const Vitals& vitals) {
  for (const auto& [work, name] : {std::pair{Work::kStoreOpen, "open"},
                                   {Work::kStoreRead, "read"},
                                   {Work::kStoreWrite, "write"},
                                   {Work::kStoreList, "list"},
                                   {Work::kStoreDelete, "delete"}}) {
    const Labels labels = {{"operation", name}};
    const metrics::WorkMeter& meter = meters.Of(work);
    page.Histogram("stele_store_request_seconds", "Requests to the store of cell files.",
                   TimesOf(meter), labels);
    page.Counter("stele_store_errors_total", "Those that failed.", meter.failures.value(), labels);
    if (work != Work::kStoreRead && work != Work::kStoreWrite) continue;
    page.Counter("stele_store_bytes_total", "Read and written.", meter.bytes.value(), labels);
  }
  page.Gauge("stele_store_trouble", "1 if the node reports trouble with a store.",
             vitals.has_store_trouble);
}

void AddOwnTablets(Page& page, const Vitals& vitals, const Survey* survey) {
  std::map<TableId, const std::string*> paths;
  if (survey != nullptr) {
    for (const Survey::Table& table : survey->tables) paths[table.id] = &table.path;
  }
  const int64_t now = SystemClock().WallNanos();
  const auto add = [&page, now](const Vitals::Share& share, const Labels& labels) {
    page.Gauge("stele_tablets", "Tablets that this node has open.", share.tablets, labels);
    page.Gauge("stele_tablet_bytes", "In their files and memtables.", share.bytes, labels);
    if (!share.replica_as_of_nanos) return;
    page.Gauge("stele_replica_lag_seconds", "How far behind its source the last of them is.",
               static_cast<double>(now - std::min(now, *share.replica_as_of_nanos)) / 1e9, labels);
  };
  Vitals::Share others{.replica_as_of_nanos = now};
  for (size_t labelled = 0; const auto& [id, share] : vitals.tables) {
    if (paths.contains(id) && ++labelled <= kMaxLabelledTables) {
      // The id keeps apart two names that read the same once escaped.
      add(share, {{"table", *paths[id]}, {"table_id", std::to_string(id)}});
    } else {
      others.tablets += share.tablets;
      others.bytes += share.bytes;
      others.replica_as_of_nanos = std::min(others.replica_as_of_nanos.value_or(now),
                                            share.replica_as_of_nanos.value_or(now));
    }
  }
  add(others, {{"table", "other"}, {"table_id", "0"}});
  page.Gauge("stele_tablets_with_intents", "Those with rows that a transaction has locked.",
             vitals.tablets_with_intents);
}

void AddCluster(Page& page, const Survey& survey) {
  const ClusterInfo& cluster = survey.cluster;
  for (const auto& [state, name] : {std::pair{NodeState::kServing, "serving"},
                                    {NodeState::kDraining, "draining"},
                                    {NodeState::kSilent, "silent"}}) {
    page.Gauge("stele_cluster_nodes", "Members.",
               std::ranges::count(cluster.nodes, state, &NodeInfo::state), {{"state", name}});
  }
  page.Gauge("stele_cluster_tables", "Tables.", cluster.tables);
  page.Gauge("stele_cluster_tablets", "Tablets.", cluster.tablets);
  page.Gauge("stele_cluster_unserved_tablets", "Those that no live node serves in full.",
             cluster.unserved_tablets);
  page.Gauge("stele_cluster_hot_spots", "Busy tablets that no split can relieve.",
             cluster.hot_spots.size());
  for (size_t i = 0; i < kUpkeepNames.size(); ++i) {
    page.Gauge("stele_cluster_pauses", "Pauses, everywhere or of one table.",
               std::ranges::count(cluster.pauses, static_cast<Upkeep>(i), &PauseInfo::upkeep),
               {{"upkeep", std::string(kUpkeepNames[i])}});
  }
  for (const bool committed : {false, true}) {
    page.Gauge("stele_cluster_imports", "Imports that are not complete.",
               std::ranges::count(survey.imports, committed, &Survey::Import::is_committed),
               {{"state", committed ? "attaching" : "uploading"}});
  }
}

}  // namespace

std::string Exposition(Meters& meters, const Vitals& vitals, const Survey* survey,
                       int64_t started_nanos) {
  Page page;
  AddProcess(page, started_nanos);
  AddRequests(page, meters);
  AddMemoryAndLog(page, meters, vitals);
  AddUpkeep(page, meters, vitals);
  AddStore(page, meters, vitals);
  AddOwnTablets(page, vitals, survey);
  const bool is_current = survey != nullptr && survey->currency.ok();
  page.Gauge("stele_lease_held", "1 if the node may serve.", vitals.holds_lease);
  page.Gauge("stele_master", "1 if it is the master.", vitals.is_master);
  page.Gauge("stele_catalog_current", "1 if its view of the catalog is up to date.", is_current);
  // A directory has no checkpoints, and a node that is out of its cluster knows of none.
  if (vitals.checkpoint_age || vitals.holds_lease) {
    page.Gauge("stele_checkpoint_age_seconds", "Since the catalog was last copied to the store.",
               std::chrono::duration<double>(vitals.checkpoint_age.value_or(Duration())).count());
  }
  if (is_current) AddCluster(page, *survey);
  return page.Text();
}

}  // namespace stele::console
