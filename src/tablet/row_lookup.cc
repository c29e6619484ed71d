#include "tablet/row_lookup.h"

#include "base/hash.h"

namespace stele {

Status RowLookup::GatherGroup(const Snapshot& snapshot, std::string_view row, GroupId group,
                              bool may_block) {
  const auto in_group = [group](const TabletFile& file) { return file.ref.group == group; };
  return Gather(snapshot, {row, Hash(row)}, group, in_group, {.may_block = may_block});
}

Status RowLookup::Probe(const TabletFile& file, const RowProbe& probe, FileReadOptions options) {
  if (used_ == cursors_.size()) cursors_.push_back(std::make_unique<FileCursor>());
  FileCursor& cursor = *cursors_[used_];
  if (file.in_memory) options.cache = CachePolicy::kFavoured;
  cursor.Attach(*file.cells, options);
  Status status = cursor.Find(probe);
  if (status.ok() && cursor.valid()) {
    Add(file, cursor.first_piece(), &cursor);
    ++used_;
  } else {
    cursor.Detach();
  }
  return status;
}

void RowLookup::Release() {
  parts_.Clear();
  for (; used_ > 0; --used_) cursors_[used_ - 1]->Detach();
}

}  // namespace stele
