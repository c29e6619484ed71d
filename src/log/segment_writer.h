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
// may run at once. REQUIRES: no Write after a failed Write, and no Sync after a failed Sync, which
// could succeed although the data is gone.
class SegmentWriter {
 public:
  SegmentWriter(FileSystem& fs, std::string directory, LogId log, const LocalLogOptions& options,
                FailurePoints& failures);

  // `frame` is room for a header, then records. `synced` is how far the log is known to be synced,
  // and `sync_follows` says that a caller is waiting for this frame to be. Only the first Write
  // syncs anything.
  Status Write(std::span<char> frame, LogPosition synced, bool sync_follows);
  // Covers every Write that has returned. REQUIRES: there was one.
  Status Sync();
  // As LogWriter::Release.
  Status Release(LogPosition floor);

 private:
  struct Segment {
    SegmentId id;
    LogPosition end = 0;
    uint64_t offset = 0;  // Of the next frame.
    uint64_t file_bytes = 0;
    std::shared_ptr<File> file;  // Null once it is complete and synced.
  };

  Status StartSegment();
  Status CreateOrRecycle(Segment& segment);
  static Status Put(Segment& segment, std::span<char> frame, FrameKind kind, LogPosition synced);
  Status FillAhead(uint64_t from);
  Status Complete(Segment segment);

  FileSystem& fs_;
  const std::string directory_;
  const LocalLogOptions options_;
  FailurePoints& failures_;

  // These belong to the running Write, which replaces `current_.file` only under the mutex.
  Segment current_;
  uint64_t written_back_ = 0;

  std::mutex mutex_;
  std::vector<Segment> unsynced_;  // Full, and left to the next Sync. Oldest first.
  std::deque<Segment> complete_;   // Oldest first.
  std::vector<Segment> spares_;    // Released, and still under their old names.
};

}  // namespace stele
