#include "log/segment_reader.h"

#include <algorithm>

#include "base/buffer.h"
#include "base/errors.h"
#include "base/hash.h"

namespace stele {
namespace {

constexpr size_t kReadBytes = size_t{1} << 20;

// Reads one segment from its start.
class SegmentReader {
 public:
  SegmentReader(const std::string& directory, SegmentId id)
      : path_(id.PathIn(directory)), id_(id), position_(id.start) {}

  // Call it first.
  Status Open(FileSystem& fs) {
    STELE_ASSIGN_OR_RETURN(file_, fs.Open(path_, OpenMode::kRead, /*direct=*/false));
    STELE_ASSIGN_OR_RETURN(file_bytes_, file_->Size());
    return {};
  }

  // Where the valid frames read so far end.
  LogPosition position() const { return position_; }
  // Whether they end by saying that there is a next segment.
  bool continued() const { return continued_; }

  // Visits the records after `floor`, up to the first frame that is not valid.
  Status Replay(LogPosition floor, const LogStore::Visitor& visit) {
    // A killed writer leaves records that are not synced. Once seen, they must survive a power cut.
    STELE_RETURN_IF_ERROR(file_->Sync());
    while (!continued_) {
      const uint64_t seed = FrameSeed(id_, offset_);
      STELE_ASSIGN_OR_RETURN(std::string_view bytes, Read(offset_, kFrameHeaderBytes));
      const std::optional<FrameHeader> header = ParseFrameHeader(bytes, seed);
      if (!header) break;
      STELE_RETURN_IF_ERROR(CheckKnown(*header));
      if (position_ + header->records_bytes > floor) {
        STELE_ASSIGN_OR_RETURN(bytes, Read(offset_ + kFrameHeaderBytes, header->records_bytes));
        bytes = bytes.substr(0, header->records_bytes);
        if (Hash(bytes, seed) != header->records_hash) break;
        STELE_RETURN_IF_ERROR(VisitRecords(bytes, floor, visit));
      }
      offset_ += kFrameHeaderBytes + header->records_bytes;
      position_ += header->records_bytes;
      continued_ = header->kind == FrameKind::kContinued;
    }
    return {};
  }

  // Whether a frame not yet read says that the log was synced past `position`. Looks at headers
  // only, which keeps the search linear.
  Result<bool> VouchesPast(LogPosition position) {
    for (uint64_t from = offset_;;) {
      STELE_ASSIGN_OR_RETURN(const std::string_view bytes, Read(from, kFrameHeaderBytes));
      if (bytes.size() < kFrameHeaderBytes) return false;
      const size_t places = bytes.size() - kFrameHeaderBytes + 1;
      for (size_t at = bytes.find(kFrameMagic); at < places; at = bytes.find(kFrameMagic, at + 1)) {
        const auto header = ParseFrameHeader(bytes.substr(at), FrameSeed(id_, from + at));
        if (header && header->synced > position) return true;
      }
      from += places;
    }
  }

  Status Damage() const {
    return Corruption("{} is damaged or cut short at offset {}, in records that had been synced",
                      path_, offset_);
  }

 private:
  // The bytes from `offset` on: at least `count`, unless the file ends first. Valid until the next
  // call.
  Result<std::string_view> Read(uint64_t offset, size_t count) {
    if (offset < window_offset_ || offset + count > window_offset_ + window_.size()) {
      const size_t wanted = std::min<uint64_t>(std::max(count, kReadBytes),
                                               file_bytes_ - std::min(offset, file_bytes_));
      window_.Reset(2 * kReadBytes);
      window_offset_ = offset;
      char* into = window_.Room(wanted);
      STELE_ASSIGN_OR_RETURN(const size_t got, file_->Read(offset, {into, wanted}));
      window_.EndAt(into + got);
    }
    return window_.view().substr(offset - window_offset_);
  }

  Status CheckKnown(const FrameHeader& header) const {
    STELE_RETURN_IF_ERROR(CheckFormatVersion(path_, header.version, kLogFormatVersion));
    if (header.kind == FrameKind::kRecords || header.kind == FrameKind::kContinued) return {};
    return NewerFormat("{} has a frame of the unknown kind {}", path_,
                       static_cast<int>(header.kind));
  }

  Status VisitRecords(std::string_view records, LogPosition floor,
                      const LogStore::Visitor& visit) const {
    const LogPosition end = position_ + records.size();
    for (ByteReader reader(records); !reader.empty();) {
      const TabletId tablet = reader.Varint();
      const std::string_view record = reader.String();
      if (!reader.ok()) {
        return Corruption("{}: the frame at offset {} holds a malformed record", path_, offset_);
      }
      if (end - reader.rest().size() > floor) STELE_RETURN_IF_ERROR(visit(tablet, record));
    }
    return {};
  }

  const std::string path_;
  const SegmentId id_;
  std::unique_ptr<File> file_;
  uint64_t file_bytes_ = 0;
  Buffer window_;
  uint64_t window_offset_ = 0;
  uint64_t offset_ = 0;  // Of the next frame.
  LogPosition position_;
  bool continued_ = false;
};

}  // namespace

Status ReplaySegments(FileSystem& fs, const std::string& directory, LogId log,
                      std::span<const SegmentId> segments, LogPosition floor,
                      const LogStore::Visitor& visit) {
  if (segments.empty() && floor == 0) return {};
  const auto after_floor = std::ranges::upper_bound(segments, floor, {}, &SegmentId::start);
  if (after_floor == segments.begin()) {
    return Corruption("{}, or the earlier segment that holds position {}, is missing",
                      SegmentId{log, floor}.PathIn(directory), floor);
  }
  // A killed writer may have left the names unsynced too.
  STELE_RETURN_IF_ERROR(fs.SyncDirectory(directory));
  for (auto segment = after_floor - 1;; ++segment) {
    SegmentReader reader(directory, *segment);
    STELE_RETURN_IF_ERROR(reader.Open(fs));
    STELE_RETURN_IF_ERROR(reader.Replay(floor, visit));
    const LogPosition end = reader.position();
    const std::span<const SegmentId> later(segment + 1, segments.end());
    if (!later.empty() && later.front().start == end) continue;

    if (reader.continued()) {
      return Corruption("{} is missing", SegmentId{log, end}.PathIn(directory));
    }
    if (end < floor) return reader.Damage();
    STELE_ASSIGN_OR_RETURN(bool damaged, reader.VouchesPast(end));
    for (auto next = later.begin(); next != later.end() && !damaged; ++next) {
      SegmentReader stranded(directory, *next);
      STELE_RETURN_IF_ERROR(stranded.Open(fs));
      STELE_ASSIGN_OR_RETURN(damaged, stranded.VouchesPast(end));
    }
    return damaged ? reader.Damage() : Status();
  }
}

}  // namespace stele
