#include "bulk/commit.h"

#include "base/errors.h"
#include "model/schema_rules.h"

namespace stele::bulk {
namespace {

constexpr int kCommitAttempts = 3;

Status CreateNamespaces(const Database& db, const Path& path) {
  if (path.is_root()) return {};
  STELE_RETURN_IF_ERROR(CreateNamespaces(db, path.parent()));
  const Status status = db.CreateNamespace(path.text());
  return status.code() == Code::kAlreadyExists ? Status() : status;
}

}  // namespace

Status CutTable(const Database& db, const std::string& path, const std::vector<std::string>& cuts,
                Target& target) {
  if (target.table) {
    for (const std::string& cut : cuts) STELE_RETURN_IF_ERROR(target.table->Split(cut));
    return {};
  }
  STELE_ASSIGN_OR_RETURN(const Path parsed, Path::OfTable(path));
  STELE_RETURN_IF_ERROR(CreateNamespaces(db, parsed.parent()));
  STELE_ASSIGN_OR_RETURN(target.table, db.CreateTable(path, target.schema, cuts));
  return {};
}

OpenImport::OpenImport(ImportService& service, ImportId id) : service_(service), id_(id) {
  RenewLater();
}

OpenImport::~OpenImport() {
  renewals_.Close();
  if (!may_be_committed_) (void)service_.End(id_);  // Or else its lease runs out.
}

void OpenImport::RenewLater() {
  const auto renew = [this] {
    (void)service_.Renew(id_);  // If the lease is lost, the next upload or the commit says so.
    RenewLater();
  };
  renewals_.Post(timer_, renew, Duration(kImportLease) / 10);
}

Status OpenImport::CommitAndAwait(const ImportManifest& manifest) {
  Status status = service_.Commit(id_, manifest);
  may_be_committed_ = status.ok() || status.code() == Code::kOutcomeUnknown;
  if (!may_be_committed_) return status;
  for (int attempt = 1; !status.ok() && attempt < kCommitAttempts; ++attempt) {
    status = service_.Commit(id_, manifest);
  }
  renewals_.Close();
  if (status.ok()) return AwaitImport(service_, id_);
  return Fail(Code::kOutcomeUnknown,
              "the import may or may not be committed; run it again to finish it: {}",
              status.message());
}

Status AwaitImport(ImportService& service, ImportId import) {
  const Status status = service.Await(import);
  // It is forgotten only once it is complete: another load of the same records has seen to that.
  if (status.code() == Code::kExpired) return {};
  return status.WithContext("the import is committed, and finishes by itself or when run again");
}

}  // namespace stele::bulk
