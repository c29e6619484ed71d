// Which rows hbase:meta has between two bounds, in order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hbase/meta.h"
#include "hbase/meta_key.h"

namespace stele::hbase {

struct MetaRow {
  std::string key;
  Region region;  // For the row of a table's state, without a place.
  bool is_state = false;
};

// Going forward, which is how clients list regions, a table's regions are those of one moment.
// Going backward, which is how they locate a row, they are fetched a few at a time: a merge
// meanwhile may show as an overlap, but never as a gap.
class MetaWalk {
 public:
  // No more than `max_rows` will be asked for, unless that is 0.
  MetaWalk(const Backing& backing, MetaBounds bounds, bool reversed, uint64_t max_rows);

  // Null after the last. It lasts until the next call. May block.
  Result<const MetaRow*> Next();

 private:
  enum class Step : uint8_t { kFindTables, kOpenTable, kState, kRegions };

  Status FindTables();
  Status OpenTable();
  Status FetchForward();
  Status FetchBackward();
  // Moves `row_` to the next row that may be within the bounds. False if there is none.
  Result<bool> Advance();
  bool IsBelow(const MetaKey& key) const;
  bool IsAbove(const MetaKey& key) const;

  const Backing backing_;
  const bool reversed_;
  const uint64_t max_rows_;
  // The bounds, from low to high whatever the direction.
  const std::string low_row_;
  const std::string high_row_;
  const MetaKey low_;
  const MetaKey high_;
  const bool includes_low_;
  const bool includes_high_;

  Step step_ = Step::kFindTables;
  std::vector<TableName> tables_;  // Those still to come, the next one last.
  std::string table_text_;
  std::vector<Placement> places_;
  size_t next_place_ = 0;
  // Going backward: the start of the last tablet fetched, if the table has more before it.
  std::optional<std::string> resume_at_;
  MetaRow row_;
};

}  // namespace stele::hbase
