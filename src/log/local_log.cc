#include "log/local_log.h"

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "log/group_writer.h"
#include "log/segment_reader.h"
#include "log/segment_writer.h"

namespace stele {
namespace {

class LocalLogStore final : public LogStore {
 public:
  LocalLogStore(FileSystem& fs, std::string directory, const Runtime& runtime,
                const LocalLogOptions& options)
      : fs_(fs),
        directory_(std::move(directory)),
        executor_(runtime.log_executor),
        failures_(runtime.failures),
        meters_(runtime.meters),
        options_(options) {}

  Result<std::shared_ptr<LogWriter>> Create(LogId log) override {
    return NewGroupWriter(
        std::make_unique<SegmentWriter>(fs_, directory_, log, options_, failures_), executor_,
        options_.frame_bytes, meters_);
  }

  Status Replay(LogId log, LogPosition floor, const Visitor& visit) override {
    STELE_ASSIGN_OR_RETURN(const auto segments, SegmentsOf(log));
    return ReplaySegments(fs_, directory_, log, segments, floor, visit);
  }

  Result<std::vector<LogId>> List() override {
    STELE_ASSIGN_OR_RETURN(const auto segments, Segments());
    std::set<LogId> logs;
    for (const SegmentId segment : segments) logs.insert(segment.log);
    return std::vector<LogId>(logs.begin(), logs.end());
  }

  Status Delete(LogId log) override {
    STELE_ASSIGN_OR_RETURN(const auto segments, SegmentsOf(log));
    for (const SegmentId segment : segments) {
      STELE_RETURN_IF_ERROR(RemoveIfPresent(fs_, segment.PathIn(directory_)));
    }
    return {};
  }

 private:
  Result<std::vector<SegmentId>> Segments() {
    STELE_ASSIGN_OR_RETURN(const auto entries, ListIfPresent(fs_, directory_));
    std::vector<SegmentId> segments;
    for (const DirectoryEntry& entry : entries) {
      if (const auto segment = SegmentId::Parse(entry.name)) segments.push_back(*segment);
    }
    return segments;
  }

  Result<std::vector<SegmentId>> SegmentsOf(LogId log) {
    STELE_ASSIGN_OR_RETURN(auto segments, Segments());
    std::erase_if(segments, [log](SegmentId segment) { return segment.log != log; });
    std::ranges::sort(segments, {}, &SegmentId::start);
    return segments;
  }

  FileSystem& fs_;
  const std::string directory_;
  Executor& executor_;
  FailurePoints& failures_;
  metrics::Meters* const meters_;
  const LocalLogOptions options_;
};

}  // namespace

std::unique_ptr<LogStore> NewLocalLogStore(FileSystem& fs, std::string directory,
                                           const Runtime& runtime, LocalLogOptions options) {
  return std::make_unique<LocalLogStore>(fs, std::move(directory), runtime, options);
}

}  // namespace stele
