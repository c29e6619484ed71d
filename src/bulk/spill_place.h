// Where a load puts what does not fit in memory.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "index/spill.h"
#include "stele/schema.h"
#include "store/file_system.h"

namespace stele::bulk {

// Thread-safe, and outlives what it makes.
struct SpillPlace {
  // These have no name, so that none outlives the process.
  Result<std::unique_ptr<File>> NewFile() const;
  Result<std::unique_ptr<index::Scratch>> NewScratch() const;
  // Says of a failure to write here why that was tried.
  Status Explained(const Status& status) const;

  FileSystem& files;
  std::string directory;
  Codec codec = Codec::kLz4;
  size_t block_bytes = 0;
  // Once so much has been spilled, space counts for more than time, and every block is compressed.
  uint64_t ample_bytes = 0;
};

}  // namespace stele::bulk
