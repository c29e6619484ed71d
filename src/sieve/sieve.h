// A filter with a memory. It is shown a read's rows and cells in order, where the data is, and says
// what to keep and how far to skip. Each client's filter language is a dialect behind this.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "stele/row.h"
#include "stele/status.h"

namespace stele {

// Where a read goes next. A target that is not ahead counts as the least step that is.
enum class Skip : uint8_t {
  kNothing,
  kColumn,       // The rest of this column's versions.
  kToQualifier,  // To the first column of this family at or after the target, or else past it.
  kFamily,       // The rest of this family in this row.
  kRow,          // The rest of this row.
  kToRow,        // To the first row at or after the target; in a reversed scan, at or before.
};

struct Ruling {
  bool keep = true;
  Skip skip = Skip::kNothing;
  std::string_view target;  // It lasts until the next call.
};

// Serves one row of a Get, or one tablet of a scan, on one thread at a time. It sees only the cells
// that steps 2 to 4 of the ScanSpec leave, and only rows that have one. Views that it is given last
// for the call alone. The calls for a row are:
//
//   EnterRow, and if that keeps it:  Judge... (if judges_cells)  Revise (if revises_rows)  LeaveRow
class Sieve {
 public:
  struct Traits {
    // Without these two, a stored row can be handed out as it lies.
    bool judges_cells = false;
    bool revises_rows = false;
    // LeaveRow may return false, so no part of a row goes out before it has been asked.
    bool vetoes_rows = false;
    // One cell may take long, so it must not run on a network thread.
    bool is_slow = false;
    // No row bears on another. So one sieve serves a whole read, halted or not, and EnterRow may be
    // the only call for a row that proves to have no cell.
    bool forgets_rows = false;
  };

  virtual ~Sieve() = default;

  const Traits& traits() const { return traits_; }
  // It wants no more rows. This is looked at between rows.
  bool halted() const { return halted_; }
  // A failure fails the read. This is looked at between rows, and before any of a row goes out.
  const Status& status() const { return status_; }

  // If it does not keep the row, the only skip that counts is kToRow.
  virtual Ruling EnterRow(std::string_view row) = 0;
  // May point the cell's value elsewhere, at bytes that last until the next call.
  virtual Ruling Judge(Cell& cell) = 0;
  // Asked when Judge has kept none of the row. If true, Judge is shown it again from its first
  // cell, which lets a sieve look ahead without the row being held.
  virtual bool WantsRowAgain() { return false; }
  // May erase some of the cells that were kept, of which there may be none.
  virtual void Revise(std::vector<Cell>& cells) = 0;
  // Whether to return the row. `has_cells` is false if none is left of it.
  virtual bool LeaveRow(bool has_cells) = 0;

 protected:
  Traits traits_;  // Fixed once it is made.
  bool halted_ = false;
  Status status_;
};

}  // namespace stele
