// Logs as segment files in a local directory. log/segment_format.h draws the bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "base/runtime.h"
#include "log/log.h"
#include "store/file_system.h"

namespace stele {

struct LocalLogOptions {
  // A segment ends with the frame that takes it to this size.
  uint64_t segment_bytes = uint64_t{32} << 20;
  // How many released segments a log keeps to write over.
  size_t spare_segments = 2;
  // How far ahead of small synced commits, at most, a segment is filled with zeros.
  size_t zero_fill_bytes = size_t{256} << 10;
  // A group is written as frames of at most this size, or of one record.
  size_t frame_bytes = size_t{1} << 20;
};

// Does no I/O: `directory` is made when a log is first written. `fs` and the parts of `runtime`
// outlive the store. Writes overlap syncs only if `runtime.log_executor` has two threads or more.
// REQUIRES: a writer's last reference is not dropped by one of its own Notify callbacks.
std::unique_ptr<LogStore> NewLocalLogStore(FileSystem& fs, std::string directory,
                                           const Runtime& runtime, LocalLogOptions options = {});

}  // namespace stele
