#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/errors.h"
#include "cellfile/file_cursor.h"
#include "tablet/version.h"

namespace stele {

// Finds the parts of one row, building no iterator. For one thread, and meant to be reused.
class RowLookup {
 public:
  // Looks in `group`'s memtables, and in the files for which `needs` is true. The parts last until
  // the next call or Release, which must come before the snapshot goes.
  template <typename Needs>
  Status Gather(const Snapshot& snapshot, const RowProbe& probe, GroupId group, Needs needs,
                FileReadOptions options) {
    Release();
    const TabletVersion& version = *snapshot.version;
    if (snapshot.range_deletes != nullptr && group != kReceiptGroup) {
      const RangeDeletes::Fragment* deleted = snapshot.range_deletes->Find(probe.row);
      if (deleted != nullptr) parts_.set_floor(deleted->floor);
    }
    for (const auto& generation : version.generations) {
      const Memtable::Node* node = generation->Of(group).Find(probe.row, probe.hash);
      if (node != nullptr) node->AddTo(parts_, snapshot.sequence);
    }
    for (const TabletFile& file : version.files) {
      if (!needs(file) || file.ref.last_sequence < parts_.floor()) continue;
      if (!file.cells->MayHoldRow(probe.row) || !file.ref.rows.Contains(probe.row)) continue;
      STELE_RETURN_IF_ERROR(Probe(file, probe, options));
    }
    return {};
  }
  // The same for all that `group` holds of the row.
  Status GatherGroup(const Snapshot& snapshot, std::string_view row, GroupId group, bool may_block);

  // Adds the part of a file that Gather was told to leave out.
  void Add(const TabletFile& file, std::string_view first_piece, PieceSource* rest) {
    if (file.ref.last_sequence < parts_.floor()) return;
    parts_.Add({first_piece, rest, file.holds_dropped_families, file.ref.base_sequence});
  }

  const RowParts& parts() const { return parts_; }
  void Release();

 private:
  Status Probe(const TabletFile& file, const RowProbe& probe, FileReadOptions options);

  RowParts parts_;
  std::vector<std::unique_ptr<FileCursor>> cursors_;
  size_t used_ = 0;
};

}  // namespace stele
