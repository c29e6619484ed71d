// The last phase of a load: giving the table its tablets, and then its files.
#pragma once

#include <string>
#include <vector>

#include "base/executor.h"
#include "bulk/target.h"
#include "service/import_service.h"

namespace stele::bulk {

// Makes the table with these cuts if it is missing, and else splits it there. kAlreadyExists if
// someone else has made it.
Status CutTable(const Database& db, const std::string& path, const std::vector<std::string>& cuts,
                Target& target);

// An import that was begun. Until Commit, this renews its lease, and gives it up if it is dropped.
class OpenImport {
 public:
  OpenImport(ImportService& service, ImportId id);
  OpenImport(const OpenImport&) = delete;
  OpenImport& operator=(const OpenImport&) = delete;
  ~OpenImport();

  // Returns when every tablet has the files. End the import after that.
  Status CommitAndAwait(const ImportManifest& manifest);

 private:
  void RenewLater();

  ImportService& service_;
  const ImportId id_;
  bool may_be_committed_ = false;
  ThreadPool timer_{"import-lease", 1};
  TaskScope renewals_;
};

// Waits until every tablet has the files of a committed import.
Status AwaitImport(ImportService& service, ImportId import);

}  // namespace stele::bulk
