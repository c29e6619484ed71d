#include "bulk/spilled_run.h"

#include <algorithm>

#include "base/errors.h"

namespace stele::bulk {
namespace {

constexpr size_t kBlocksPerSection = 256;
constexpr size_t kWriteBytes = size_t{256} << 10;
constexpr uint64_t kWritebackBytes = uint64_t{4} << 20;
// A merge reads from every run by turns, and would wait for each block. The kernel holds these.
constexpr uint64_t kReadAheadBytes = uint64_t{512} << 10;

}  // namespace

class SpilledRun::Cursor final : public RunCursor {
 public:
  Cursor(const SpilledRun& run, Buffer& scratch) : run_(run), scratch_(scratch) {}

  Status Seek(std::string_view row) {
    const auto section = std::ranges::lower_bound(run_.sections_, row, {}, &Section::last_row);
    next_section_ = static_cast<size_t>(section - run_.sections_.begin());
    valid_ = section != run_.sections_.end();
    if (!valid_) return {};
    STELE_RETURN_IF_ERROR(EnterSection(row));
    STELE_RETURN_IF_ERROR(Advance());
    while (valid_ && record_.row < row) STELE_RETURN_IF_ERROR(Advance());
    return {};
  }

  Status Advance() override {
    if (unread_.empty()) {
      valid_ = !blocks_.empty() || next_section_ < run_.sections_.size();
      if (!valid_) return {};
      if (blocks_.empty()) STELE_RETURN_IF_ERROR(EnterSection(""));
      ReadAhead(blocks_.back());
      STELE_RETURN_IF_ERROR(run_.Read(blocks_.back(), scratch_, block_));
      blocks_.pop_back();
      unread_ = ByteReader(block_.view());
    }
    record_ = LoadRecord(unread_);
    return {};
  }

 private:
  void ReadAhead(Extent block) {
    expected_end_ = std::max(expected_end_, block.offset);
    for (; expected_end_ < block.end() + kReadAheadBytes; expected_end_ += kReadAheadBytes) {
      run_.file_->ExpectRead(expected_end_, kReadAheadBytes);
    }
  }

  // Leaves out the blocks that end before `row`.
  Status EnterSection(std::string_view row) {
    uint64_t offset = next_section_ == 0 ? 0 : run_.sections_[next_section_ - 1].index.end();
    Buffer index;
    STELE_RETURN_IF_ERROR(run_.Read(run_.sections_[next_section_++].index, scratch_, index));
    for (ByteReader entries(index.view()); !entries.empty();) {
      const bool is_wanted = entries.String() >= row;
      const Extent block{offset, entries.Varint()};
      if (is_wanted) blocks_.push_back(block);
      offset = block.end();
    }
    std::ranges::reverse(blocks_);
    return {};
  }

  const SpilledRun& run_;
  Buffer& scratch_;
  size_t next_section_ = 0;
  uint64_t expected_end_ = 0;
  std::vector<Extent> blocks_;  // The rest of this section, last first.
  Buffer block_;
  ByteReader unread_{std::string_view()};
};

Result<std::unique_ptr<SpilledRun>> SpilledRun::Create(const SpillPlace& place,
                                                       uint64_t spilled_bytes) {
  STELE_ASSIGN_OR_RETURN(std::unique_ptr<File> file, place.NewFile());
  return std::make_unique<SpilledRun>(place, std::move(file), spilled_bytes < place.ample_bytes);
}

Status SpilledRun::Add(const records::Record& record) {
  const size_t bytes = MaxHeldBytes(record);
  if (!block_.empty() && block_.size() + bytes > place_.block_bytes) {
    STELE_RETURN_IF_ERROR(EndBlock());
  }
  last_record_ = block_.size();
  block_.EndAt(StoreRecord(block_.Room(bytes), record));
  return {};
}

Status SpilledRun::Finish() {
  if (!block_.empty()) STELE_RETURN_IF_ERROR(EndBlock());
  if (indexed_blocks_ > 0) EndSection();
  STELE_RETURN_IF_ERROR(Flush());
  for (Buffer* buffer : {&block_, &index_, &unwritten_}) buffer->Reset(0);
  return {};
}

Status SpilledRun::EndBlock() {
  largest_block_bytes_ = std::max(largest_block_bytes_, block_.size());
  last_row_ = ByteReader(block_.view().substr(last_record_)).String();
  index_.AppendString(last_row_);
  index_.AppendVarint(Seal(block_.view()).bytes);
  block_.Clear();
  if (++indexed_blocks_ == kBlocksPerSection) EndSection();
  return unwritten_.size() >= kWriteBytes ? Flush() : Status();
}

void SpilledRun::EndSection() {
  sections_.push_back({last_row_, Seal(index_.view())});
  index_.Clear();
  indexed_blocks_ = 0;
}

Extent SpilledRun::Seal(std::string_view raw) {
  const size_t start = unwritten_.size();
  const bool packs = !has_room_ || packing_.PacksNext();
  const auto began = std::chrono::steady_clock::now();
  Pack(raw, packs ? place_.codec : Codec::kNone, unwritten_);
  if (packs) {
    packing_.NotePacked(raw.size(), unwritten_.size() - start,
                        std::chrono::steady_clock::now() - began);
  }
  const auto checksum = ChecksumOf(unwritten_.view().substr(start), file_bytes_);
  unwritten_.Append({checksum.data(), checksum.size()});
  const Extent extent{file_bytes_, unwritten_.size() - start};
  file_bytes_ = extent.end();
  return extent;
}

Status SpilledRun::Flush() {
  const auto began = std::chrono::steady_clock::now();
  Status status = file_->Write(file_bytes_ - unwritten_.size(), unwritten_.view());
  // Gigabytes left for the kernel to write at once would hold up every sync on that disk.
  if (status.ok() && file_bytes_ - sent_bytes_ >= kWritebackBytes) {
    status = file_->StartWriteback(sent_bytes_, file_bytes_ - sent_bytes_);
    sent_bytes_ = file_bytes_;
  }
  packing_.NoteWritten(unwritten_.size(), std::chrono::steady_clock::now() - began);
  unwritten_.Clear();
  return place_.Explained(status);
}

Status SpilledRun::Read(Extent extent, Buffer& scratch, Buffer& raw) const {
  scratch.Clear();
  char* const stored = scratch.Room(extent.bytes);
  STELE_ASSIGN_OR_RETURN(const size_t count, file_->Read(extent.offset, {stored, extent.bytes}));
  if (const std::optional<Sealed> sealed = Sealed::Verify({stored, count}, extent.offset)) {
    // A buffer that grows would double.
    if (sealed->raw_bytes > raw.capacity()) raw = Buffer();
    raw.Clear();
    char* const start = raw.Room(std::max<size_t>(sealed->raw_bytes, place_.block_bytes));
    raw.EndAt(start + sealed->raw_bytes);
    if (sealed->Unpack(start)) return {};
  }
  return Corruption("a temporary file in {} fails its checksum", Quoted(place_.directory));
}

Result<std::unique_ptr<RunCursor>> SpilledRun::Seek(std::string_view row, Buffer& scratch) const {
  auto cursor = std::make_unique<Cursor>(*this, scratch);
  STELE_RETURN_IF_ERROR(cursor->Seek(row));
  return cursor;
}

}  // namespace stele::bulk
