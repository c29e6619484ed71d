// The catalog of an embedded database: one SQLite file.
#pragma once

#include <memory>
#include <string>

#include "base/failure_points.h"
#include "catalog/catalog.h"

namespace stele {

struct SqliteCatalogOptions {
  bool create = true;         // If not, a missing catalog is kNotFound.
  const char* vfs = nullptr;  // The name of a SQLite VFS. It needs no shared memory.
};

// Reads and verifies the whole file, and holds it until the catalog is destroyed. A changed or lost
// entry is kCorruption naming the file; a file that someone else holds is kUnavailable, and one
// with the tables of a newer Stele is kNewerFormat.
//
// A commit that fails on the disk is undone there. Until that has worked, its outcome is unknown,
// and commits and reads of its keys fail; each of them tries again.
Result<std::unique_ptr<Catalog>> OpenSqliteCatalog(const std::string& path, FailurePoints& failures,
                                                   SqliteCatalogOptions options = {});

}  // namespace stele
