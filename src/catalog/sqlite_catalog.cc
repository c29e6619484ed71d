// The file has two tables:
//
//   entries(key, value, revision, checksum)   checksum: of the other three
//   state(revision, digest)                   one row; digest: of the revision and the sum of all
//                                             checksums, so that a lost or stale entry shows
//
// Reads are served from a copy in memory, which changes only once a commit is durable.
#include "catalog/sqlite_catalog.h"

#include <mutex>
#include <set>
#include <utility>

#include "base/coding.h"
#include "base/errors.h"
#include "base/hash.h"
#include "catalog/entry_map.h"
#include "catalog/sqlite_connection.h"

namespace stele {
namespace {

using Changes = EntryMap::Changes;

uint64_t Checksum(const CatalogEntry& entry) {
  return Hash(entry.value, Hash(entry.key, entry.revision));
}

uint64_t Digest(Revision revision, uint64_t checksum_sum) {
  std::string bytes;
  PutFixed(bytes, revision);
  PutFixed(bytes, checksum_sum);
  return Hash(bytes);
}

struct Contents {
  Changes entries;
  Revision revision = 0;
  uint64_t checksum_sum = 0;
};

// These tables leave the file's application_id and user_version at 0, and later ones set both. The
// header has no checksum, so a version without the id is damage.
Status CheckTablesAreKnown(SqliteConnection& db) {
  constexpr std::string_view kApplicationId = "1398031692";  // "STEL"
  STELE_ASSIGN_OR_RETURN(const std::string version, db.QueryText("PRAGMA user_version"));
  if (version == "0") return {};
  STELE_ASSIGN_OR_RETURN(const std::string id, db.QueryText("PRAGMA application_id"));
  if (id == kApplicationId) return NewerFormat("{} has tables of format {}", db.path(), version);
  return Corruption("{} has a damaged header, or is another program's", db.path());
}

Status Configure(SqliteConnection& db) {
  // Set before the first read, this keeps the WAL's index out of shared memory.
  STELE_RETURN_IF_ERROR(db.Run("PRAGMA locking_mode = EXCLUSIVE"));
  STELE_RETURN_IF_ERROR(CheckTablesAreKnown(db));  // Before anything that may write.
  STELE_RETURN_IF_ERROR(db.Run("PRAGMA synchronous = FULL"));
  STELE_RETURN_IF_ERROR(db.Run("PRAGMA temp_store = MEMORY"));
  STELE_RETURN_IF_ERROR(db.Run("PRAGMA cell_size_check = ON"));
  STELE_ASSIGN_OR_RETURN(const std::string mode, db.QueryText("PRAGMA journal_mode = WAL"));
  if (mode != "wal") return Fail(Code::kIoError, "{}: cannot keep a write-ahead log", db.path());
  // SQLite takes a damaged WAL for a torn one, and silently drops commits. So each is copied to the
  // main file at once. The WAL is then also written over in place, which a full disk allows.
  return db.Run("PRAGMA wal_autocheckpoint = 1");
}

Status CreateTables(SqliteConnection& db) {
  STELE_RETURN_IF_ERROR(
      db.Run("CREATE TABLE entries(key BLOB PRIMARY KEY, value BLOB, revision INTEGER, checksum "
             "INTEGER)"));
  STELE_RETURN_IF_ERROR(db.Run("CREATE TABLE state(revision INTEGER, digest INTEGER)"));
  return db.Run("INSERT INTO state VALUES (0, ?)", {Digest(0, 0)});
}

Result<Contents> ReadVerified(SqliteConnection& db) {
  STELE_ASSIGN_OR_RETURN(const std::string verdict, db.QueryText("PRAGMA integrity_check(1)"));
  if (verdict != "ok") return Corruption("{} is damaged: {}", db.path(), Quoted(verdict));

  Contents contents;
  const auto read_entry = [&](const SqliteConnection::Row& row) {
    const CatalogEntry entry{row.Bytes(0), row.Bytes(1), row.Number(2)};
    if (Checksum(entry) != row.Number(3)) {
      return Corruption("{}: entry {} fails its checksum", db.path(), Quoted(entry.key));
    }
    contents.checksum_sum += row.Number(3);
    contents.entries[entry.key] = entry;
    return Status();
  };
  STELE_RETURN_IF_ERROR(
      db.Run("SELECT key, value, revision, checksum FROM entries", {}, read_entry));

  bool complete = false;
  const auto read_state = [&](const SqliteConnection::Row& row) {
    contents.revision = row.Number(0);
    complete = row.Number(1) == Digest(contents.revision, contents.checksum_sum);
    return Status();
  };
  STELE_RETURN_IF_ERROR(db.Run("SELECT revision, digest FROM state", {}, read_state));
  if (!complete) return Corruption("{}: entries are missing or out of date", db.path());
  return contents;
}

class SqliteCatalog final : public Catalog {
 public:
  SqliteCatalog(SqliteConnection db, Contents contents, FailurePoints& failures)
      : failures_(failures), db_(std::move(db)), checksum_sum_(contents.checksum_sum) {
    entries_.Apply(std::move(contents.entries), contents.revision);
  }

  Result<std::optional<CatalogEntry>> Get(const std::string& key) override {
    const std::lock_guard lock(mutex_);
    if (in_doubt_.contains(key)) STELE_RETURN_IF_ERROR(UndoFailedCommit());
    return entries_.Get(key);
  }

  Result<std::vector<CatalogEntry>> List(const std::string& prefix) override {
    const std::lock_guard lock(mutex_);
    const auto doubted = in_doubt_.lower_bound(prefix);
    if (doubted != in_doubt_.end() && doubted->starts_with(prefix)) {
      STELE_RETURN_IF_ERROR(UndoFailedCommit());
    }
    return entries_.List(prefix);
  }

  Result<Revision> Commit(const CatalogTransaction& transaction) override {
    const std::lock_guard lock(mutex_);
    STELE_RETURN_IF_ERROR(UndoFailedCommit());
    STELE_ASSIGN_OR_RETURN(const Changes changes, entries_.Plan(transaction));
    STELE_RETURN_IF_ERROR(failures_.Reach(FailurePoint::kCatalogCommit));
    if (Status written = Write(changes); !written.ok()) {
      for (const auto& change : changes) in_doubt_.insert(change.first);
      return UndoFailedCommit().ok() ? written : Unknown(written);
    }
    if (Status after = failures_.Reach(FailurePoint::kCatalogCommitted); !after.ok()) {
      return Unknown(after);
    }
    return entries_.revision();
  }

  Status Verify() override {
    const std::lock_guard lock(mutex_);
    STELE_RETURN_IF_ERROR(UndoFailedCommit());
    db_.DropCache();
    STELE_ASSIGN_OR_RETURN(const Contents stored, ReadVerified(db_));
    if (stored.checksum_sum != checksum_sum_) {
      return Corruption("{} does not hold what was last written to it", db_.path());
    }
    return {};
  }

 private:
  static Status Unknown(const Status& cause) {
    return {Code::kOutcomeUnknown, std::string(cause.message())};
  }

  // Makes `changes` the next revision: on the disk, then in memory.
  Status Write(const Changes& changes) {
    const Revision revision = entries_.revision() + 1;
    uint64_t sum = checksum_sum_;
    const auto statements = [&] {
      for (const auto& [key, entry] : changes) {
        if (const CatalogEntry* old = entries_.Find(key)) sum -= Checksum(*old);
        STELE_RETURN_IF_ERROR(db_.Run("DELETE FROM entries WHERE key = ?", {key}));
        if (!entry) continue;
        const uint64_t checksum = Checksum(*entry);
        sum += checksum;
        STELE_RETURN_IF_ERROR(db_.Run("INSERT INTO entries VALUES (?, ?, ?, ?)",
                                      {key, entry->value, entry->revision, checksum}));
      }
      return db_.Run("UPDATE state SET revision = ?, digest = ?",
                     {revision, Digest(revision, sum)});
    };
    STELE_RETURN_IF_ERROR(db_.InTransaction(statements));
    entries_.Apply(changes, revision);
    checksum_sum_ = sum;
    return {};
  }

  // SQLite forgets a commit whose write or sync failed, but the WAL may hold all of it, and then a
  // restart would bring it back. A later commit that is synced takes its place there.
  Status UndoFailedCommit() {
    if (in_doubt_.empty()) return {};
    Changes old_entries;
    for (const std::string& key : in_doubt_) old_entries[key] = entries_.Get(key);
    STELE_RETURN_IF_ERROR(Write(old_entries));
    in_doubt_.clear();
    return {};
  }

  FailurePoints& failures_;
  std::mutex mutex_;
  SqliteConnection db_;
  EntryMap entries_;
  uint64_t checksum_sum_;
  std::set<std::string> in_doubt_;  // The keys of a failed commit that is not yet undone.
};

}  // namespace

Result<std::unique_ptr<Catalog>> OpenSqliteCatalog(const std::string& path, FailurePoints& failures,
                                                   SqliteCatalogOptions options) {
  STELE_ASSIGN_OR_RETURN(SqliteConnection db,
                         SqliteConnection::Open(path, options.create, options.vfs));
  STELE_RETURN_IF_ERROR(Configure(db));
  // The cookie counts changes to the file's tables.
  STELE_ASSIGN_OR_RETURN(const std::string cookie, db.QueryText("PRAGMA schema_version"));
  if (cookie == "0") {
    if (!options.create) return Fail(Code::kNotFound, "{} holds no catalog", path);
    STELE_RETURN_IF_ERROR(db.InTransaction([&db] { return CreateTables(db); }));
  }
  STELE_ASSIGN_OR_RETURN(Contents contents, ReadVerified(db));
  // A process killed between its write and its sync leaves a commit that can be read, but is not
  // yet durable.
  STELE_RETURN_IF_ERROR(db.Run("PRAGMA wal_checkpoint(FULL)"));
  return std::make_unique<SqliteCatalog>(std::move(db), std::move(contents), failures);
}

}  // namespace stele
