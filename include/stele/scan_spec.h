// What a read asks for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stele/filter.h"
#include "stele/types.h"

namespace stele {

// Some qualifiers of one family; all of them by default.
struct Columns {
  std::string family;
  KeyRange qualifiers;

  static Columns Of(std::string_view family) { return {std::string(family), {}}; }
  static Columns Only(std::string_view family, std::string_view qualifier) {
    return {std::string(family), KeyRange::Only(qualifier)};
  }
  bool operator==(const Columns&) const = default;
};

enum class FamilyOrder : uint8_t { kById = 0, kByName = 1 };

inline constexpr uint32_t kAllVersions = 0;

// A filter in another client's language, as Stele's front end for that client encodes it. It starts
// afresh in each tablet. If it halts in one without having passed a row there, the scan ends.
struct SieveProgram {
  enum class Dialect : uint8_t { kNone = 0, kHBase = 1, kBigtable = 2 };

  Dialect dialect = Dialect::kNone;
  std::string bytes;

  explicit operator bool() const { return dialect != Dialect::kNone; }
  bool operator==(const SieveProgram&) const = default;
};

// Asks for the rows that are nearest to a shape (stele/filter.h). A row is as near as the nearest
// of its shapes in `columns`, and one with none is left out. Equally near rows rank by key.
struct Nearest {
  Columns columns;
  std::string shape;
  uint64_t count = 1;
  // Measures on the WGS 84 ellipsoid, from a point, and not in the plane of the coordinates.
  bool in_metres = false;

  bool operator==(const Nearest&) const = default;
};

// It changes speed, never results.
enum class IndexUse : uint8_t { kIfQuicker = 0, kNever = 1, kAlways = 2 };

// What the parts of one scan share on all nodes, so that it is listed and cancelled as one request.
struct ScanOrigin {
  uint64_t request = 0;
  int64_t started_nanos = 0;  // Since 1970.
  std::string principal;

  bool operator==(const ScanOrigin&) const = default;
};

// Describes every read. The numbered steps apply in order, after deletes and retention. A row
// that is left with no cell is not returned and counts toward no offset or limit.
struct ScanSpec {
  // 1. Rows: the union of the ranges, each row once. None means all. A Get takes none.
  std::vector<KeyRange> ranges;
  bool reversed = false;  // Rows descend; the order inside a row stays.

  // 2. Versions: the first `max_versions` of each column among those in `time`.
  TimeRange time;
  uint32_t max_versions = 1;
  // The unit of `time` and of the timestamps returned, if not the table's. In a coarser unit,
  // versions that share a timestamp show as the first of them.
  std::optional<TimeUnit> unit;

  // 3. A row is kept if each of these passes some cell of it, in any column.
  std::vector<Filter> row_conditions;

  // 4. Cells: those in the union of `columns` (none means all) that pass `filter`.
  std::vector<Columns> columns;
  Filter filter;
  FamilyOrder family_order = FamilyOrder::kById;

  // 5. At most this many cells of each family in each row. Here and below, 0 is no limit.
  uint64_t cells_per_family = 0;
  // Or in place of that, what this keeps. Internal, and not covered by the promise of
  // compatibility.
  SieveProgram sieve;
  // 6. Skip whole rows, then cells.
  uint64_t row_offset = 0;
  uint64_t cell_offset = 0;
  // 7. Stop at whichever comes first. The cell limit may cut a row short.
  uint64_t row_limit = 0;
  uint64_t cell_limit = 0;

  bool keys_only = false;     // Return cells with empty values.
  bool partial_rows = false;  // A scan may hand out a big row as several Rows.
  bool fill_cache = true;
  IndexUse index_use = IndexUse::kIfQuicker;

  // Between steps 5 and 6, keeps the nearest rows and puts them in that order. Only for a scan
  // outside a transaction, going forward, with no sieve.
  std::optional<Nearest> nearest;

  // Internal, and not covered by the promise of compatibility. Stele sets it.
  std::optional<ScanOrigin> origin;

  bool operator==(const ScanSpec&) const = default;
};

// The test of a check-and-mutate: whether a read of the row returns any cell.
struct Condition {
  ScanSpec read;
  bool expect_cells = true;
  // Puts without a timestamp take that of the first cell read, if it is ahead of the clock.
  // Internal, and not covered by the promise of compatibility.
  bool dates_puts = false;

  static Condition Exists(std::string_view family, std::string_view qualifier);
  static Condition Absent(std::string_view family, std::string_view qualifier);
  // The column's first version has this value.
  static Condition Equals(std::string_view family, std::string_view qualifier,
                          std::string_view value);
};

}  // namespace stele
