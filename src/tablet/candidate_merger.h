#pragma once

#include <deque>
#include <span>
#include <string_view>
#include <vector>

#include "cellfile/row_fetcher.h"
#include "cellfile/row_loader.h"
#include "tablet/index_search.h"
#include "tablet/row_lookup.h"

namespace stele {

// What one file holds of a row. `rest` is needed only if the piece continues.
struct KnownPart {
  const TabletFile* file;
  std::string_view first_piece;
  PieceSource* rest;
};

// Puts in `lookup` all that the scan's tablet holds of a row.
Status GatherRow(const ScanScope& scope, std::string_view row, std::span<const KnownPart> known,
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
    RowFetcher fetcher;
    FileCursor cursor;  // For a row that is not cached, or is wide.
    std::string_view start;
    std::string_view end;
    RowNumbers left;  // Not yet passed.
    RowFetcher::Found at;
    // The next of `left`: their numbers, and those that have been fetched.
    std::vector<index::RowNumber> numbers;
    std::span<const RowFetcher::Found> fetched;
    size_t taken = 0;
  };

  // To the source's next row in its range, and so into `live_`, if it has one.
  Status Step(Source& source);
  // Returns false if it has no row left, in its range or not.
  Result<bool> TakeNext(Source& source);
  void FetchMore(Source& source, size_t most) const;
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
  std::vector<KnownPart> known_;
  RowLookup lookup_;
};

}  // namespace stele
