#include "cli/backup.h"

#include <filesystem>

#include "backup/take.h"
#include "backup/verify.h"
#include "base/errors.h"
#include "base/text.h"
#include "cli/etcd_tls.h"
#include "cli/progress_bar.h"
#include "cli/report_text.h"
#include "cli/store_options.h"
#include "client/client_access.h"
#include "cluster/recovery.h"
#include "etcd/etcd_catalog.h"
#include "sharedstore/store_url.h"

namespace stele::cli {
namespace {

using backup::Summary;

std::string Absolute(const std::string& path) {
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path)).string();
}

// What starts like a URL is taken for one, so that a mistyped one makes no local directory.
std::string UrlOf(const std::string& location) {
  return location.find(':') < location.find('/') ? location : "file://" + Absolute(location);
}

class OpenLocation {
 public:
  explicit OpenLocation(const BackupArguments& given)
      : store_(OpenSharedStore(UrlOf(given.location), StoreOptions(*fs_, failures_)).value()) {}

  const backup::Location& operator*() const { return location_; }

 private:
  const std::unique_ptr<FileSystem> fs_ = NewPosixFileSystem();
  FailurePoints failures_;
  SystemClock clock_;
  const std::unique_ptr<SharedStore> store_;
  const backup::Location location_{*store_, clock_};
};

// Returns what `run` does, and shows its progress meanwhile.
template <typename Run>
auto Watched(const Run& run) {
  backup::Progress progress;
  const ProgressLine line([&progress](double /*seconds*/) {
    const uint64_t done = progress.done_bytes;
    const uint64_t total = progress.total_bytes;
    if (total == 0) return std::string(progress.activity);
    const std::chrono::duration<double> passed = SystemClock().Now() - progress.began.load();
    return ProgressBar(progress.activity.load(),
                       static_cast<double>(done) / static_cast<double>(total), done,
                       passed.count());
  });
  return run(progress).value();
}

std::string TimeOf(int64_t nanos) { return IsoTime(std::chrono::milliseconds(nanos / 1'000'000)); }

std::string Amount(uint64_t files, uint64_t bytes) {
  return fmt::format("{} ({})", Counted(files, "file"), ShortBytes(static_cast<double>(bytes)));
}

Json ToJson(const Summary& backup) {
  if (!backup.damage.ok()) return {{"id", backup.id}, {"damage", backup.damage.message()}};
  return {{"id", backup.id},
          {"began", TimeOf(backup.began_nanos)},
          {"database", backup.database},
          {"source", backup.source},
          {"tables", backup.tables},
          {"files", backup.files},
          {"bytes", backup.bytes}};
}

}  // namespace

void RunBackup(const BackupArguments& given) {
  const OpenLocation location(given);
  Target target = given.target;
  target.options.create_if_missing = false;
  const Database db = target.Reach().value();
  const backup::BackupRequest request{
      target.directory ? Absolute(*target.directory) : target.address, given.full, given.width};
  const backup::BackupReport report = Watched([&](backup::Progress& progress) {
    return TakeBackup(ClientAccess::BackendOf(db).admin(), *location, request, progress);
  });
  const Summary& backup = report.backup;
  if (given.json) {
    Json json = ToJson(backup);
    json["copied_files"] = report.copied_files;
    json["copied_bytes"] = report.copied_bytes;
    return PrintJson(json);
  }
  fmt::print("Backup {} has {} in {}. Copied {}\n", backup.id,
             Counted(backup.tables.size(), "table"), Amount(backup.files, backup.bytes),
             Amount(report.copied_files, report.copied_bytes));
}

void RunRestore(const BackupArguments& given) {
  const OpenLocation location(given);
  backup::RestoreRequest request = given.restore;
  request.backup = given.backup;
  request.width = given.width;
  std::optional<Database> db;
  const auto reach = [&](bool create) -> Result<AdminService*> {
    if (db) return &ClientAccess::BackendOf(*db).admin();
    Target target = given.target;
    target.options.create_if_missing = create;
    const Result<Database> reached = target.Reach();
    const bool is_new = target.directory && !create && reached.status().code() == Code::kNotFound;
    if (is_new) return static_cast<AdminService*>(nullptr);
    STELE_RETURN_IF_ERROR(reached.status());
    return &ClientAccess::BackendOf(db.emplace(*reached)).admin();
  };
  const backup::RestoreReport report = Watched(
      [&](backup::Progress& progress) { return Restore(*location, request, reach, progress); });
  if (given.json) {
    return PrintJson({{"backup", report.backup},
                      {"began", TimeOf(report.began_nanos)},
                      {"tables", report.tables},
                      {"skipped_tables", report.skipped_tables},
                      {"skipped_settings", report.skipped_settings},
                      {"files", report.files},
                      {"bytes", report.bytes}});
  }
  for (const std::string& path : report.skipped_tables) {
    PrintLine(fmt::format("Table {} exists, and is left as it is", Quoted(path)));
  }
  for (const std::string& key : report.skipped_settings) {
    PrintLine(fmt::format("Setting {} exists, and is left as it is", Quoted(key)));
  }
  fmt::print("Restored {} in {} from backup {}\n", Counted(report.tables.size(), "table"),
             Amount(report.files, report.bytes), report.backup);
}

void ListBackups(const BackupArguments& given) {
  const OpenLocation location(given);
  const std::vector<Summary> backups = (*location).Backups().value();
  if (given.json) {
    Json list = Json::array();
    for (const Summary& backup : backups) list.push_back(ToJson(backup));
    return PrintJson(list);
  }
  std::vector<std::vector<std::string>> lines = {
      {"ID", "TABLES", "FILES", "BYTES", "DATABASE", "SOURCE"}};
  for (const Summary& backup : backups) {
    if (!backup.damage.ok()) {
      PrintWarning(backup.damage.message());
      lines.push_back({backup.id, "-", "-", "-", "-", "-"});
      continue;
    }
    lines.push_back({backup.id, std::to_string(backup.tables.size()), std::to_string(backup.files),
                     std::to_string(backup.bytes), backup.database.substr(0, 8), backup.source});
  }
  PrintColumns("<>>><<", std::move(lines));
}

int VerifyBackups(const BackupArguments& given) {
  const OpenLocation location(given);
  const std::vector<backup::Verdict> verdicts = Watched([&](backup::Progress& progress) {
    return backup::VerifyBackups(*location, given.backup, given.width, progress);
  });
  Json list = Json::array();
  bool are_sound = true;
  for (const auto& [backup, problems] : verdicts) {
    are_sound = are_sound && problems.empty();
    list.push_back({{"id", backup.id}, {"sound", problems.empty()}, {"problems", problems}});
    if (given.json) continue;
    for (const std::string& problem : problems) PrintLine(problem);
    fmt::print("Backup {} {}\n", backup.id,
               problems.empty() ? "is sound: " + Amount(backup.files, backup.bytes)
                                : "has " + Counted(problems.size(), "problem"));
  }
  if (given.json) PrintJson(list);
  return are_sound ? 0 : kExitUnsound;
}

void PruneBackups(const BackupArguments& given) {
  const OpenLocation location(given);
  const backup::PruneReport report = Prune(*location, given.prune).value();
  for (const std::string& warning : report.warnings) PrintWarning(warning);
  if (given.json) {
    return PrintJson(
        {{"backups", report.backups}, {"files", report.files}, {"bytes", report.bytes}});
  }
  for (const std::string& id : report.backups) PrintLine(id);
  fmt::print("{} {} and {}\n", given.prune.dry_run ? "Would delete" : "Deleted",
             Counted(report.backups.size(), "backup"), Amount(report.files, report.bytes));
}

void RunRecovery(const BackupArguments& given) {
  const NodeSettings& cluster = given.cluster;
  const std::unique_ptr<FileSystem> fs = NewPosixFileSystem();
  FailurePoints failures;
  const SharedStoreOptions options = StoreOptions(*fs, failures);
  SystemClock clock;
  ThreadPool threads("stele-work", 1);
  const Runtime runtime{clock, threads, threads, failures, PrintWarning};
  const auto tls = cluster.etcd_files.ca_file.empty()
                       ? nullptr
                       : net::TlsContext::Load({.files = cluster.etcd_files}).value();
  const auto catalog = OpenEtcdCatalog(cluster.etcd, failures, SourceOf(tls)).value();
  const auto files = OpenSharedStore(cluster.store, options).value();
  const auto logs = OpenSharedStore(cluster.log_store.value_or(cluster.store), options).value();
  const Result<RecoveryReport> recovered = RecoverCluster({runtime, *catalog, *files, *logs});
  ExplainEtcd(recovered.status(), cluster.etcd, tls.get()).OrThrow();
  const RecoveryReport& report = *recovered;
  if (given.json) {
    Json doubtful = Json::array();
    for (const auto& [table, rows] : report.doubtful) {
      doubtful.push_back(
          {{"table", table}, {"start", Escaped(rows.start)}, {"end", Escaped(rows.end)}});
    }
    return PrintJson({{"cluster", report.cluster},
                      {"generation", report.generation},
                      {"checkpoint", TimeOf(report.checkpoint_nanos)},
                      {"tables", report.tables},
                      {"sealed_logs", report.sealed_logs},
                      {"doubtful_rows", doubtful},
                      {"lost_tables", report.lost_tables}});
  }
  fmt::print("Recovered {} of cluster {} from the checkpoint of {}, as generation {}\n",
             Counted(report.tables, "table"), report.cluster, TimeOf(report.checkpoint_nanos),
             report.generation);
  for (const auto& [table, rows] : report.doubtful) {
    PrintLine(fmt::format("Table {} may lack later writes to the rows from {} to {}", Quoted(table),
                          Bound(rows.start), Bound(rows.end)));
  }
  if (report.lost_tables > 0) {
    fmt::print("Lost: {} made since then\n", Counted(report.lost_tables, "table"));
  } else if (report.doubtful.empty()) {
    fmt::print("The logs hold every write since then\n");
  }
  fmt::print("Start the nodes, or restart them, with this --etcd\n");
}

}  // namespace stele::cli
