#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "base/failure_points.h"
#include "log/local_log.h"
#include "log/segment_format.h"
#include "store/file_system.h"

namespace stele {

// Lays the frames of one log into its segment files. One Write, one Sync and any number of Releases
// may run at once. REQUIRES: no Write after a failed Write.
class SegmentWriter {
 public:
  SegmentWriter(FileSystem& fs, std::string directory, LogId log, const LocalLogOptions& options,
                FailurePoints& failures);

  // `frame` is room for a header, then records. `synced` is how far the log is known to be synced,
  // and `sync_follows` says that a caller is waiting for this frame to be.
  Status Write(std::span<char> frame, LogPosition synced, bool sync_follows);
  // Covers every Write that has returned. REQUIRES: there was one.
  Status Sync();
  // As LogWriter::Release.
  Status Release(LogPosition floor);

 private:
  struct Segment {
    SegmentId id;
    uint64_t file_bytes = 0;
  };

  Status StartSegment();
  Result<std::unique_ptr<File>> CreateOrRecycle(Segment& segment);
  Status Put(std::span<char> frame, FrameKind kind, LogPosition synced);
  Status FillAhead(uint64_t from);
  Status SyncLocked();

  FileSystem& fs_;
  const std::string directory_;
  const LocalLogOptions options_;
  FailurePoints& failures_;

  // These belong to the running Write.
  Segment current_;
  LogPosition position_ = 0;
  uint64_t offset_ = 0;
  uint64_t written_back_ = 0;

  // The kernel tells only one of two concurrent syncs of a lost write, so they take turns.
  std::mutex sync_mutex_;
  std::unique_ptr<File> file_;  // Changed only by Write, under `sync_mutex_`.
  Status sync_failure_;

  std::mutex list_mutex_;
  std::deque<std::pair<Segment, LogPosition>> full_;  // Oldest first, each with its end.
  std::vector<Segment> spares_;                       // Released, and still under their old names.
};

}  // namespace stele
