// One look at the same rows in a source and its target, in bounded memory.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "importer/target.h"

namespace stele::importer {

// From the mildest to the worst.
enum class Difference : uint8_t {
  kTimestamps,  // The same values in the same order.
  kVersions,    // The newest values are the same, but not the older ones.
  kValues,      // A newest value differs, or one side lacks a column.
  kExtra,       // Only the target has the row.
  kMissing,     // Only the source has it.
};

struct ColumnDifference {
  std::string family;
  std::string qualifier;
  Difference kind = Difference::kTimestamps;  // At worst kValues.
  uint64_t fingerprint = 0;                   // Of the column's name and the versions that differ.
  std::vector<Timestamp> strays;              // The target's versions among those.
};

// A failure of either call ends the comparison, which returns it.
class DifferenceSink {
 public:
  virtual ~DifferenceSink() = default;
  virtual Status AddColumn(std::string_view row, const ColumnDifference& column) = 0;
  // Ends each row that either side has, whether or not it differs.
  virtual Status EndRow(std::string_view row, bool in_source, bool in_target) = 0;
};

// Passes over families that only the target has and, if the source collects lazily, over the cells
// of either side that its rules condemn. Counts the source's rows in `tally`.
Status Compare(Source& source, const Target& target, const KeyRange& rows, Tally& tally,
               DifferenceSink& sink);

}  // namespace stele::importer
