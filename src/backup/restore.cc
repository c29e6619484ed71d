#include "backup/restore.h"

#include <algorithm>

#include "access/user.h"
#include "backup/names.h"
#include "backup/settings.h"
#include "backup/verify.h"
#include "base/errors.h"
#include "base/parallel.h"
#include "client/image_copy.h"
#include "client/snapshot_leases.h"

namespace stele::backup {
namespace {

// An earlier backup never stands in for a damaged one unasked, nor one database for another.
Result<std::string> LatestBackup(const Location& location) {
  STELE_ASSIGN_OR_RETURN(const std::vector<Summary> backups, location.Backups());
  if (backups.empty()) return location.Lacks("");
  const Summary& latest = backups.back();
  STELE_RETURN_IF_ERROR(latest.damage);
  const auto other = std::find_if(backups.rbegin(), backups.rend(), [&](const Summary& backup) {
    return backup.damage.ok() && backup.database != latest.database;
  });
  if (other == backups.rend()) return latest.id;
  return Fail(Code::kFailedPrecondition,
              "{} holds backups of several databases, such as {} of {} and {} of {}. Choose one "
              "with --backup",
              location.store().url(), latest.id, Quoted(latest.source), other->id,
              Quoted(other->source));
}

class Restoration {
 public:
  Restoration(const Location& location, const RestoreRequest& request, Progress& progress)
      : location_(location), request_(request), progress_(progress) {}

  Result<RestoreReport> Run(const ReachTarget& reach) {
    STELE_ASSIGN_OR_RETURN(report_.backup,
                           request_.backup.empty() ? LatestBackup(location_) : request_.backup);
    STELE_ASSIGN_OR_RETURN(manifest_, location_.Read(report_.backup));
    report_.began_nanos = manifest_.began_nanos;
    STELE_RETURN_IF_ERROR(Choose());
    STELE_ASSIGN_OR_RETURN(AdminService* const existing, reach(false));
    if (existing != nullptr) STELE_RETURN_IF_ERROR(CheckRoom(*existing));
    STELE_RETURN_IF_ERROR(Verify().WithContext(fmt::format("backup {}", report_.backup)));

    STELE_ASSIGN_OR_RETURN(AdminService* const target, reach(true));
    STELE_RETURN_IF_ERROR(MakeTables(*target));
    if (is_whole_) STELE_RETURN_IF_ERROR(RestoreSettings(*target));
    return std::move(report_);
  }

 private:
  Status Choose() {
    STELE_ASSIGN_OR_RETURN(const Path into, Path::OfNamespace(request_.into));
    std::vector<std::string> tops;
    for (const std::string& text : request_.paths) {
      STELE_ASSIGN_OR_RETURN(const Path top, Path::OfNamespace(text));
      if (!top.is_root() && !manifest_.images.contains(top.text()) &&
          !manifest_.namespaces.contains(top.text())) {
        return Fail(Code::kNotFound, "backup {} has no table or namespace {}", report_.backup,
                    top.Quoted());
      }
      tops.push_back(top.text());
    }
    is_whole_ = tops.empty() && into.is_root();
    if (tops.empty()) tops.emplace_back();

    for (Path above = into; !above.is_root(); above = above.parent()) namespaces_[above.text()];
    for (const auto& [path, attributes] : manifest_.namespaces) {
      const auto is_near = [&path = path](const std::string& top) {
        return access::IsWithin(path, top) || access::IsWithin(top, path);
      };
      if (std::ranges::none_of(tops, is_near)) continue;
      STELE_ASSIGN_OR_RETURN(const Path place, Path::OfNamespace(into.text() + path));
      namespaces_[place.text()] = attributes;
    }
    for (const auto& [path, bytes] : manifest_.images) {
      if (std::ranges::none_of(tops, std::bind_front(access::IsWithin, path))) continue;
      STELE_ASSIGN_OR_RETURN(const Path place, Path::OfTable(into.text() + path));
      STELE_ASSIGN_OR_RETURN(tables_[place.text()], DecodeImage(bytes));
      old_ids_[place.text()] = tables_[place.text()].table.id;
    }
    return {};
  }

  Status CheckRoom(AdminService& target) {
    STELE_ASSIGN_OR_RETURN(const Names taken, ListNames(target));
    for (const auto& [path, attributes] : namespaces_) {
      if (!taken.tables.contains(path)) continue;
      return Fail(Code::kAlreadyExists, "{} is a table, where the backup needs a namespace",
                  Quoted(path));
    }
    for (const auto& [path, id] : old_ids_) {
      if (taken.namespaces.contains(path)) {
        return Fail(Code::kAlreadyExists, "{} is a namespace, where the backup needs a table",
                    Quoted(path));
      }
      if (!taken.tables.contains(path)) continue;
      if (!request_.skip_existing) {
        return Fail(Code::kAlreadyExists,
                    "table {} exists, and a restore replaces nothing. Drop it, or give --into or "
                    "--skip-existing",
                    Quoted(path));
      }
      tables_.erase(path);
      report_.skipped_tables.push_back(path);
    }
    return {};
  }

  Status Verify() {
    FileNames needed;
    for (const auto& [path, image] : tables_) {
      for (const auto& [name, size] : image.Files()) {
        const auto file = manifest_.files.find(name);
        if (file == manifest_.files.end() || file->second.bytes != size) {
          return Corruption("its manifest lacks {}, of table {}", Quoted(name), Quoted(path));
        }
        needed.insert(file->second);
      }
    }
    report_.files = needed.size();
    report_.bytes = BytesOf(needed);
    // Those that are missing or cut short go first, so that they are refused at once.
    STELE_ASSIGN_OR_RETURN(const auto present, location_.Files());
    std::vector<StoredFile> files(needed.begin(), needed.end());
    std::ranges::stable_partition(files, [&present](const StoredFile& file) {
      return !present.contains(file) || present.at(file) != file.bytes;
    });
    progress_.Begin("verifying", report_.bytes);
    return TryUntilFailure(files.size(), request_.width, [&](size_t index) {
      return VerifyFile(location_, files[index], progress_);
    });
  }

  // Nothing shows in the target until every file is there.
  Status MakeTables(AdminService& target) {
    if (tables_.empty()) return MakeNamespaces(target);
    std::vector<TableImage> images;
    for (auto& [path, image] : tables_) {
      report_.tables.push_back(path);
      images.push_back(std::move(image));
    }
    const auto open = [this](const std::string& name, uint64_t /*size*/) {
      return location_.Open(manifest_.files.at(name));
    };
    const auto count = [this](uint64_t bytes) {
      progress_.done_bytes += bytes;
      return Status();
    };
    progress_.Begin("restoring", report_.bytes);
    const ImageSource source{open, count, request_.width, "restore of backup " + report_.backup};
    STELE_ASSIGN_OR_RETURN(const std::vector<SnapshotInfo> installed,
                           InstallImages(target, std::move(images), source));
    const SnapshotLeases leases(*target.snapshots(), installed);
    STELE_RETURN_IF_ERROR(MakeNamespaces(target));
    std::vector<CloneOrder> orders;
    orders.reserve(installed.size());
    for (size_t i = 0; i < installed.size(); ++i) {
      orders.push_back({installed[i].id, report_.tables[i]});
    }
    return target.snapshots()->Clone(orders).status();
  }

  // A parent sorts before its children.
  Status MakeNamespaces(AdminService& target) {
    for (const auto& [path, attributes] : namespaces_) {
      const Status made = target.CreateNamespace(path);
      if (made.code() != Code::kAlreadyExists) STELE_RETURN_IF_ERROR(made);
      if (attributes.empty()) continue;
      STELE_ASSIGN_OR_RETURN(const Attributes own, target.GetNamespaceAttributes(path));
      if (own.empty()) STELE_RETURN_IF_ERROR(target.SetNamespaceAttributes(path, attributes));
    }
    return {};
  }

  Status RestoreSettings(AdminService& target) {
    if (manifest_.settings.empty()) return {};
    std::map<TableId, TableId> new_ids;
    for (const auto& [path, id] : old_ids_) {
      STELE_ASSIGN_OR_RETURN(new_ids[id], target.FindTable(path));
    }
    STELE_ASSIGN_OR_RETURN(const Attributes settings, SettingsToRestore(manifest_, new_ids));
    STELE_ASSIGN_OR_RETURN(report_.skipped_settings, target.ImportSettings(settings));
    return {};
  }

  const Location& location_;
  const RestoreRequest& request_;
  Progress& progress_;
  Manifest manifest_;
  bool is_whole_ = false;
  // These three are by the paths in the target.
  std::map<std::string, Attributes> namespaces_;
  std::map<std::string, TableId> old_ids_;
  std::map<std::string, TableImage> tables_;  // Less those that are skipped.
  RestoreReport report_;
};

}  // namespace

Result<RestoreReport> Restore(const Location& location, const RestoreRequest& request,
                              const ReachTarget& reach, Progress& progress) {
  return Restoration(location, request, progress).Run(reach);
}

}  // namespace stele::backup
