#include "cellfile/cell_file.h"

#include <algorithm>

#include "base/errors.h"

namespace stele {
namespace {

const index::Name& NameOf(const TreePlace& tree) { return tree.outline.name; }

}  // namespace

Result<std::unique_ptr<CellFile>> CellFile::Open(Store& store, BlockCache& cache, std::string name,
                                                 uint64_t expected_bytes, TaskScope* helper_reads) {
  std::unique_ptr<CellFile> file(new CellFile(cache, std::move(name)));
  file->helper_reads_ = helper_reads;
  const Status status = file->ReadSummary(store, expected_bytes);
  if (status.code() == Code::kNotFound) {
    file->damage_ = file->Damaged("the file is missing");
  } else if (status.code() == Code::kCorruption) {
    file->damage_ = status;
  } else {
    STELE_RETURN_IF_ERROR(status);
  }
  if (!file->damage_.ok()) file->properties_ = {.cell_time = {}, .time = {}};
  return file;
}

CellFile::~CellFile() {
  cache_.Erase(partitions_);
  cache_.Erase(inner_nodes_);
}

const TreePlace* CellFile::FindTree(const index::Name& name) const {
  const auto found = std::ranges::lower_bound(trees_, name, {}, NameOf);
  return found != trees_.end() && NameOf(*found) == name ? &*found : nullptr;
}

bool CellFile::Lacks(const index::Name& name) const {
  return std::ranges::binary_search(properties_.families, name.family) && FindTree(name) == nullptr;
}

// It does not branch on what it reads.
uint32_t CellFile::PartitionOfRow(uint64_t number) const {
  uint32_t first = 0;
  for (uint32_t count = summary_.count(); count > 1; count -= count / 2) {
    first += count / 2 * static_cast<uint32_t>(first_rows_[first + count / 2] <= number);
  }
  return first;
}

Status CellFile::Damaged(std::string_view what) const { return Corruption("{}: {}", name_, what); }

Status CellFile::ReadSummary(Store& store, uint64_t expected_bytes) {
  STELE_ASSIGN_OR_RETURN(object_, store.Open(name_));
  const uint64_t size = object_->size();
  if (size != expected_bytes || size < kFooterBytes) {
    return Damaged(fmt::format("it has {} bytes, and should have {}", size, expected_bytes));
  }
  Buffer scratch;
  STELE_ASSIGN_OR_RETURN(const std::string_view footer,
                         object_->Read(size - kFooterBytes, kFooterBytes, scratch));
  const Result<Extent> extent = DecodeFooter(footer);
  STELE_RETURN_IF_ERROR(extent.status().WithContext(name_));
  if (extent->offset > size || extent->end() != size - kFooterBytes)
    return Damaged("its summary is out of place");
  STELE_ASSIGN_OR_RETURN(const std::string_view stored,
                         object_->Read(extent->offset, extent->bytes, scratch));
  const std::optional<Sealed> sealed = Sealed::Verify(stored, extent->offset);
  if (!sealed) return Sealed::Refusal(stored, extent->offset, name_ + ": its summary");

  ByteReader bytes(sealed->payload);
  properties_ = FileProperties::Decode(bytes);
  std::vector<TreePlace> trees = TreePlace::Decode(bytes, extent->offset);
  const auto is_unknown = [](const index::Name& name) { return name.kind > index::Kind::kSpatial; };
  if (properties_.bloom > BloomKind::kRowColumn || std::ranges::any_of(trees, is_unknown, NameOf)) {
    return NewerFormat("{} has a filter or an index of an unknown kind", name_);
  }
  summary_bytes_ = bytes.rest();
  if (!Block::IsWellFormed(summary_bytes_) || Block(summary_bytes_).count() == 0 ||
      !std::ranges::is_sorted(trees, {}, NameOf)) {
    return Damaged("its summary is malformed");
  }
  summary_ = Block(summary_bytes_);
  for (uint32_t partition = 0; partition < summary_.count(); ++partition) {
    first_rows_.push_back(IndexEntry::Decode(summary_.body(partition)).FirstWholeRow());
  }
  first_rows_.push_back(properties_.rows);
  if (first_rows_.front() != 0 || !std::ranges::is_sorted(first_rows_)) {
    return Damaged("its summary numbers its rows wrongly");
  }
  partitions_ = std::vector<CacheSlot>(summary_.count());
  trees_ = std::move(trees);
  inner_nodes_ = std::vector<CacheSlot>(trees_.size());
  data_bytes_ = trees_.empty() ? extent->offset : trees_.front().padding.offset;
  return {};
}

}  // namespace stele
