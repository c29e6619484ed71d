// An embedded database, with the two things that its public API does not offer.
#pragma once

#include <memory>
#include <string>

#include "stele/database.h"

namespace stele {
class Directory;
}

namespace stele::bench {

class OpenDirectory {
 public:
  OpenDirectory(std::string path, const Options& options);

  const Database& database() const { return database_; }
  // Returns when no flush or compaction is due.
  void Settle() const;
  // For Meter::Report: the entries and sizes of the indexes in all files of all tables.
  std::string DescribeTrees() const;

 private:
  std::string path_;
  std::shared_ptr<Directory> directory_;
  Database database_;
};

}  // namespace stele::bench
