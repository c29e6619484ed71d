#pragma once

#include <functional>
#include <string>

#include "base/clock.h"
#include "base/failure_points.h"
#include "store/file_system.h"

namespace stele {

// `fs` and `failures` outlive the store, and the store outlives its readers and writers.
struct SharedStoreOptions {
  FileSystem& fs;
  FailurePoints& failures;
  // The value of an environment variable, or "".
  std::function<std::string(const char* name)> variable;
  // An existing local directory. A file for HDFS waits there until it is complete.
  std::string spool_directory;
  // No request is repeated later than this after its first sending.
  Duration patience = std::chrono::seconds(30);
  // A request fails when it has moved no byte for this long.
  std::chrono::seconds stall{10};
  // S3 gives at most 1,000. HDFS goes by its own dfs.ls.limit.
  size_t names_per_page = 1000;
};

}  // namespace stele
