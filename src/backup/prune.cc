#include "backup/prune.h"

#include <algorithm>
#include <ranges>

#include "base/errors.h"

namespace stele::backup {
namespace {

using Kind = FileList::Kind;
using Sizes = std::map<StoredFile, uint64_t>;

// A backup that has been silent this long is taken for dead. If it is not, it copies again.
constexpr std::chrono::milliseconds kRunLease = std::chrono::hours(1);

bool IsStale(const FileList& running, int64_t now_millis) {
  return running.written_millis < now_millis - kRunLease.count();
}

// A backup's id has the time of its run's, though after a first attempt not the rest.
std::string_view TimeInId(std::string_view id) { return id.substr(0, id.rfind('-')); }

// What other backups and prunings may yet do.
struct Outlook {
  std::set<std::string> ended;  // The backups that will not take their manifests back.
  FileNames threatened;         // A pruning may be about to delete these.
};

// In this order, and before the files are listed. A pruning whose list is not seen here has then
// either deleted its files already, or will see the manifests in `ended`.
Result<Outlook> ReadOutlook(const Location& location, int64_t now_millis) {
  STELE_ASSIGN_OR_RETURN(const std::vector<std::string> ids, location.Ids());
  STELE_ASSIGN_OR_RETURN(const std::vector<FileList> running, location.Lists(Kind::kRunning));
  STELE_ASSIGN_OR_RETURN(std::vector<FileList> pruning, location.Lists(Kind::kPruning));
  Outlook outlook;
  for (const std::string& id : ids) {
    const auto is_its_run = [&](const FileList& list) {
      return !IsStale(list, now_millis) && TimeInId(list.run) == TimeInId(id);
    };
    if (std::ranges::none_of(running, is_its_run)) outlook.ended.insert(id);
  }
  for (FileList& list : pruning) outlook.threatened.merge(list.files);
  return outlook;
}

// A backup that lacks a file, or may yet, never takes the place of an earlier one.
Result<std::set<std::string>> ChooseDoomed(const Location& location, const PruneRequest& request,
                                           const Outlook& outlook, const Sizes& present,
                                           std::vector<std::string>& warnings) {
  std::map<std::string, StoredFile> lacking;
  std::set<std::string> unsure;
  const auto inspect = [&](const Summary& backup, const FileNames& files) {
    if (!outlook.ended.contains(backup.id)) unsure.insert(backup.id);
    for (const StoredFile& file : files) {
      if (outlook.threatened.contains(file)) unsure.insert(backup.id);
      const auto found = present.find(file);
      if (found == present.end() || found->second != file.bytes) lacking.emplace(backup.id, file);
    }
  };
  STELE_ASSIGN_OR_RETURN(const std::vector<Summary> backups, location.Backups(inspect));
  if (request.keep && backups.empty() && present.empty()) return location.Lacks("");
  for (const std::string& id : request.backups) {
    if (std::ranges::count(backups, id, &Summary::id) == 0) return location.Lacks(id);
  }
  std::set<std::string> doomed(request.backups.begin(), request.backups.end());
  std::map<std::string, size_t> kept;
  for (const Summary& backup : std::views::reverse(backups)) {
    if (!request.keep || doomed.contains(backup.id) || !backup.damage.ok()) continue;
    if (kept[backup.database] == *request.keep) {
      doomed.insert(backup.id);
    } else if (!lacking.contains(backup.id)) {
      if (!unsure.contains(backup.id)) ++kept[backup.database];
    } else if (const auto file = location.Open(lacking.at(backup.id)); !file.ok()) {
      // Or else it has only been finished since the files were listed.
      warnings.push_back(fmt::format("backup {} is kept, but not counted: {}", backup.id,
                                     file.status().message()));
    }
  }
  return doomed;
}

// Takes out of `garbage` what the backups need, but for the doomed ones.
Status SpareNeeded(const Location& location, const std::set<std::string>& doomed, Sizes& garbage) {
  Status unreadable;
  const auto spare = [&](const Summary& backup, const FileNames& files) {
    if (doomed.contains(backup.id)) return;
    if (!backup.damage.ok()) {
      const bool is_newer = backup.damage.code() == Code::kNewerFormat;
      unreadable = backup.damage.WithContext(
          fmt::format("which files backup {} needs is unknown, so {}", backup.id,
                      is_newer ? "prune with the Stele that made it" : "repair or delete it"));
    }
    for (const StoredFile& file : files) garbage.erase(file);
  };
  STELE_RETURN_IF_ERROR(location.Backups(spare).status());
  return unreadable;
}

// Takes out of `garbage` what running backups mean to use, and returns the lists of dead ones.
Result<std::vector<std::string>> SpareRunning(const Location& location, int64_t now_millis,
                                              Sizes& garbage) {
  STELE_ASSIGN_OR_RETURN(const std::vector<FileList> lists, location.Lists(Kind::kRunning));
  std::vector<std::string> stale;
  for (const FileList& list : lists) {
    if (IsStale(list, now_millis)) {
      stale.push_back(list.Name());
      continue;
    }
    std::erase_if(garbage, [&list](const auto& file) {
      return file.first.run == list.run || list.files.contains(file.first);
    });
  }
  return stale;
}

// Whoever wrote one may be alive, so it stays for as long as any of its files does.
Status DeleteSpentLists(const Location& location) {
  STELE_ASSIGN_OR_RETURN(const std::vector<FileList> lists, location.Lists(Kind::kPruning));
  if (lists.empty()) return {};
  STELE_ASSIGN_OR_RETURN(const Sizes present, location.Files());
  const auto is_present = [&present](const StoredFile& file) { return present.contains(file); };
  for (const FileList& list : lists) {
    if (std::ranges::any_of(list.files, is_present)) continue;
    STELE_RETURN_IF_ERROR(location.store().Delete(list.Name()));
  }
  return {};
}

}  // namespace

Result<PruneReport> Prune(const Location& location, const PruneRequest& request) {
  const int64_t now_nanos = location.clock().WallNanos();
  Outlook outlook;
  if (request.keep) {
    STELE_ASSIGN_OR_RETURN(outlook, ReadOutlook(location, now_nanos / 1'000'000));
  }
  // In this order, so that a backup that ends meanwhile is seen as running, or as done.
  STELE_ASSIGN_OR_RETURN(Sizes garbage, location.Files());
  PruneReport report;
  STELE_ASSIGN_OR_RETURN(const std::set<std::string> doomed,
                         ChooseDoomed(location, request, outlook, garbage, report.warnings));
  STELE_ASSIGN_OR_RETURN(std::vector<std::string> names,
                         SpareRunning(location, now_nanos / 1'000'000, garbage));
  STELE_RETURN_IF_ERROR(SpareNeeded(location, doomed, garbage));

  if (!request.dry_run) {
    for (const std::string& id : doomed) STELE_RETURN_IF_ERROR(location.Withdraw(id));
    FileList list{Kind::kPruning, NewId(now_nanos), now_nanos / 1'000'000};
    for (const auto& [file, bytes] : garbage) list.files.insert(file);
    if (!garbage.empty()) {
      STELE_RETURN_IF_ERROR(location.Put(list));
      STELE_RETURN_IF_ERROR(SpareNeeded(location, {}, garbage));
    }
    for (const auto& [file, bytes] : garbage) names.push_back(file.Name());
    STELE_RETURN_IF_ERROR(location.store().DeleteAll(names));
    if (!list.files.empty()) STELE_RETURN_IF_ERROR(location.store().Delete(list.Name()));
    STELE_RETURN_IF_ERROR(DeleteSpentLists(location));
  }
  report.backups.assign(doomed.begin(), doomed.end());
  report.files = garbage.size();
  for (const auto& [file, bytes] : garbage) report.bytes += bytes;
  return report;
}

}  // namespace stele::backup
