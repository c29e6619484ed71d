#pragma once

#include <deque>
#include <span>
#include <string_view>
#include <vector>

#include "cellfile/row_loader.h"
#include "tablet/index_search.h"
#include "tablet/row_lookup.h"

namespace stele {

// Puts in `lookup` all that the scan's tablet holds of a row. The cursors in `known` are at it.
using CursorAtRow = std::pair<const TabletFile*, FileCursor*>;
Status GatherRow(const ScanScope& scope, std::string_view row, std::span<const CursorAtRow> known,
                 RowLookup& lookup);

// A RowMerger of just the rows that an index has found. What other files hold of each is looked up
// as for a get, so that their Bloom filters spare nearly all of them a read.
class CandidateMerger {
 public:
  // The scope and the keys must outlast it.
  CandidateMerger(const ScanScope& scope, Candidates candidates);

  Status Seek(std::string_view start, std::string_view end);
  Status Next();

  bool valid() const { return !at_row_.empty() || is_listed_; }
  std::string_view key() const { return key_; }
  const RowParts& parts() const { return lookup_.parts(); }

 private:
  struct Source {
    Source(const ScanScope& scope, Candidates::InFile found);

    const TabletFile& file;
    const index::RowSet rows;
    RowLoader loader;
    FileCursor cursor;
    std::string_view start;
    std::string_view end;
    RowNumbers left;  // Not yet passed.
  };

  // To the source's next row in its range, and so into `live_`, if it has one.
  Status Step(Source& source);
  Status GoTo(Source& source, index::RowNumber row);
  bool Precedes(std::string_view a, std::string_view b) const {
    return reversed_ ? CompareBytes(a, b) > 0 : CompareBytes(a, b) < 0;
  }
  Status Collect();

  const ScanScope& scope_;
  const bool reversed_;
  const std::vector<std::string_view> keys_;
  std::span<const std::string_view> keys_left_;
  std::deque<Source> sources_;
  std::vector<Source*> live_;  // Beyond the current row, and the next last.

  // Of the current row.
  std::string_view key_;
  bool is_listed_ = false;  // In keys_.
  std::vector<Source*> at_row_;
  std::vector<CursorAtRow> known_;
  RowLookup lookup_;
};

}  // namespace stele
