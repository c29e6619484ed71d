#include "log/segment_writer.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/errors.h"

namespace stele {
namespace {

// For a frame above this size, writing its space twice costs more than growing the file does.
constexpr size_t kSmallFrameBytes = size_t{32} << 10;
constexpr uint64_t kFillPerByte = 8;
constexpr uint64_t kWritebackBytes = uint64_t{1} << 20;

}  // namespace

SegmentWriter::SegmentWriter(FileSystem& fs, std::string directory, LogId log,
                             const LocalLogOptions& options, FailurePoints& failures)
    : fs_(fs),
      directory_(std::move(directory)),
      options_(options),
      failures_(failures),
      current_{.id = {.log = log}} {}

Status SegmentWriter::Write(std::span<char> frame, LogPosition synced, bool sync_follows) {
  // An empty frame starts no segment, as two would then have the same start.
  const bool full = current_.offset >= options_.segment_bytes && frame.size() > kFrameHeaderBytes;
  if (!current_.file || full) STELE_RETURN_IF_ERROR(StartSegment());
  STELE_RETURN_IF_ERROR(failures_.Reach(FailurePoint::kLogWrite));
  const uint64_t end = current_.offset + frame.size();
  if (sync_follows && frame.size() <= kSmallFrameBytes && end > current_.file_bytes) {
    STELE_RETURN_IF_ERROR(FillAhead(end));
  }
  STELE_RETURN_IF_ERROR(Put(current_, frame, FrameKind::kRecords, synced));

  // Keeps the device busy, so that the next sync is short.
  const uint64_t settled = end - end % kWritebackBytes;
  if (settled == written_back_) return {};
  const uint64_t from = std::exchange(written_back_, settled);
  return current_.file->StartWriteback(from, settled - from);
}

Status SegmentWriter::Sync() {
  std::unique_lock lock(mutex_);
  std::vector<Segment> full = std::exchange(unsynced_, {});
  const std::shared_ptr<File> latest = current_.file;
  lock.unlock();
  STELE_RETURN_IF_ERROR(failures_.Reach(FailurePoint::kLogSync));
  // First, since a segment may say that it is continued only once its successor's name is durable.
  if (!full.empty()) STELE_RETURN_IF_ERROR(fs_.SyncDirectory(directory_));
  for (Segment& segment : full) STELE_RETURN_IF_ERROR(Complete(std::move(segment)));
  return latest->Sync();
}

Status SegmentWriter::Complete(Segment segment) {
  std::array<char, kFrameHeaderBytes> frame{};
  STELE_RETURN_IF_ERROR(Put(segment, frame, FrameKind::kContinued, /*synced=*/0));
  STELE_RETURN_IF_ERROR(std::exchange(segment.file, nullptr)->Sync());
  const std::lock_guard lock(mutex_);
  complete_.push_back(std::move(segment));
  return {};
}

Status SegmentWriter::Release(LogPosition floor) {
  std::vector<SegmentId> unwanted;
  {
    const std::lock_guard lock(mutex_);
    for (; !complete_.empty() && complete_.front().end <= floor; complete_.pop_front()) {
      const Segment& segment = complete_.front();
      const bool oversized = segment.file_bytes / 2 > options_.segment_bytes;
      if (spares_.size() < options_.spare_segments && !oversized) {
        spares_.push_back(segment);
      } else {
        unwanted.push_back(segment.id);
      }
    }
  }
  Status outcome;
  for (const SegmentId segment : unwanted) {
    Status removed = RemoveIfPresent(fs_, segment.PathIn(directory_));
    if (outcome.ok()) outcome = std::move(removed);
  }
  return outcome;
}

Status SegmentWriter::StartSegment() {
  STELE_RETURN_IF_ERROR(failures_.Reach(FailurePoint::kLogNewSegment));
  const bool first = !current_.file;
  if (first) STELE_RETURN_IF_ERROR(MakeDurableDirectory(fs_, directory_));
  Segment next{.id = {current_.id.log, current_.end}, .end = current_.end};
  STELE_RETURN_IF_ERROR(CreateOrRecycle(next));
  // No later name may outlive this one, or a reader would take the log's start for lost.
  if (first) STELE_RETURN_IF_ERROR(fs_.SyncDirectory(directory_));
  written_back_ = 0;
  const std::lock_guard lock(mutex_);
  std::swap(current_, next);
  if (!first) unsynced_.push_back(std::move(next));
  return {};
}

// If a power cut undoes the renaming, the spare is back below the floor, where nobody reads it.
Status SegmentWriter::CreateOrRecycle(Segment& segment) {
  const std::string path = segment.id.PathIn(directory_);
  std::optional<Segment> spare;
  if (const std::lock_guard lock(mutex_); !spares_.empty()) {
    spare = std::move(spares_.back());
    spares_.pop_back();
  }
  if (spare) {
    segment.file_bytes = spare->file_bytes;
    STELE_RETURN_IF_ERROR(fs_.Rename(spare->id.PathIn(directory_), path));
  }
  const OpenMode mode = spare ? OpenMode::kWrite : OpenMode::kCreate;
  STELE_ASSIGN_OR_RETURN(segment.file, fs_.Open(path, mode, /*direct=*/false));
  return {};
}

Status SegmentWriter::Put(Segment& segment, std::span<char> frame, FrameKind kind,
                          LogPosition synced) {
  SealFrame(frame, kind, synced, FrameSeed(segment.id, segment.offset));
  STELE_RETURN_IF_ERROR(segment.file->Write(segment.offset, {frame.data(), frame.size()}));
  segment.offset += frame.size();
  segment.end += frame.size() - kFrameHeaderBytes;
  segment.file_bytes = std::max(segment.file_bytes, segment.offset);
  return {};
}

// A sync that has to record a file's growth takes over twice as long. This makes one sync do that
// for the many that follow. The stride grows with the log, so that a short life pays little.
Status SegmentWriter::FillAhead(uint64_t from) {
  const uint64_t stride = std::min<uint64_t>(options_.zero_fill_bytes, kFillPerByte * current_.end);
  const uint64_t to = std::min(from + stride, options_.segment_bytes);
  if (to <= from) return {};
  current_.file_bytes = to;
  return current_.file->Write(from, std::string(to - from, '\0'));
}

}  // namespace stele
