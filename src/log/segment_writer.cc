#include "log/segment_writer.h"

#include <algorithm>
#include <array>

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
  if (!file_ || (offset_ >= options_.segment_bytes && frame.size() > kFrameHeaderBytes)) {
    STELE_RETURN_IF_ERROR(StartSegment());
  }
  STELE_RETURN_IF_ERROR(failures_.Reach(FailurePoint::kLogWrite));
  const uint64_t end = offset_ + frame.size();
  if (sync_follows && frame.size() <= kSmallFrameBytes && end > current_.file_bytes) {
    STELE_RETURN_IF_ERROR(FillAhead(end));
  }
  STELE_RETURN_IF_ERROR(Put(frame, FrameKind::kRecords, synced));

  // Keeps the device busy, so that the sync at the end of the segment is short.
  const uint64_t settled = offset_ - offset_ % kWritebackBytes;
  if (settled == written_back_) return {};
  const uint64_t from = std::exchange(written_back_, settled);
  return file_->StartWriteback(from, settled - from);
}

Status SegmentWriter::Sync() {
  const std::lock_guard lock(sync_mutex_);
  return SyncLocked();
}

Status SegmentWriter::Release(LogPosition floor) {
  std::vector<SegmentId> unwanted;
  {
    const std::lock_guard lock(list_mutex_);
    for (; !full_.empty() && full_.front().second <= floor; full_.pop_front()) {
      const Segment& segment = full_.front().first;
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
  const std::lock_guard sync_lock(sync_mutex_);
  // Sync first: to a reader, the next segment's name proves that this one is whole.
  STELE_RETURN_IF_ERROR(file_ ? SyncLocked() : MakeDurableDirectory(fs_, directory_));
  Segment next{.id = {current_.id.log, position_}};
  STELE_ASSIGN_OR_RETURN(std::unique_ptr<File> file, CreateOrRecycle(next));
  STELE_RETURN_IF_ERROR(fs_.SyncDirectory(directory_));
  if (file_) {
    std::array<char, kFrameHeaderBytes> frame{};
    STELE_RETURN_IF_ERROR(Put(frame, FrameKind::kContinued, position_));
    STELE_RETURN_IF_ERROR(SyncLocked());
    const std::lock_guard list_lock(list_mutex_);
    full_.emplace_back(current_, position_);
  }
  file_ = std::move(file);
  current_ = next;
  offset_ = 0;
  written_back_ = 0;
  return {};
}

Result<std::unique_ptr<File>> SegmentWriter::CreateOrRecycle(Segment& segment) {
  const std::string path = segment.id.PathIn(directory_);
  std::unique_lock lock(list_mutex_);
  if (spares_.empty()) {
    lock.unlock();
    return fs_.Open(path, OpenMode::kCreate, /*direct=*/false);
  }
  const Segment spare = spares_.back();
  spares_.pop_back();
  lock.unlock();
  segment.file_bytes = spare.file_bytes;
  STELE_RETURN_IF_ERROR(fs_.Rename(spare.id.PathIn(directory_), path));
  return fs_.Open(path, OpenMode::kWrite, /*direct=*/false);
}

Status SegmentWriter::Put(std::span<char> frame, FrameKind kind, LogPosition synced) {
  SealFrame(frame, kind, synced, FrameSeed(current_.id, offset_));
  STELE_RETURN_IF_ERROR(file_->Write(offset_, {frame.data(), frame.size()}));
  offset_ += frame.size();
  position_ += frame.size() - kFrameHeaderBytes;
  current_.file_bytes = std::max(current_.file_bytes, offset_);
  return {};
}

// A sync that has to record a file's growth takes over twice as long. This makes one sync do that
// for the many that follow. The stride grows with the log, so that a short life pays little.
Status SegmentWriter::FillAhead(uint64_t from) {
  const uint64_t stride = std::min<uint64_t>(options_.zero_fill_bytes, kFillPerByte * position_);
  const uint64_t to = std::min(from + stride, options_.segment_bytes);
  if (to <= from) return {};
  current_.file_bytes = to;
  return file_->Write(from, std::string(to - from, '\0'));
}

Status SegmentWriter::SyncLocked() {
  // A second try could succeed although the data is gone.
  if (sync_failure_.ok()) sync_failure_ = failures_.Reach(FailurePoint::kLogSync);
  if (sync_failure_.ok()) sync_failure_ = file_->Sync();
  return sync_failure_;
}

}  // namespace stele
