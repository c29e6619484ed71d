// What the fields of a CSV or TSV header stand for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "records/delimited_survey.h"

namespace stele::records {

struct DelimitedColumns {
  std::vector<FieldName> names;  // One for each field of the header, and all different.
  std::optional<size_t> row;     // The field that is kRowField, whose name does not count.
  // These are only for an export.
  bool has_guards = false;        // As in formula_guard.h.
  bool has_empty_values = false;  // Written "".
  Outline outline;
};

// Makes up names for fields that have none, or an earlier one's, and warns of that.
Result<DelimitedColumns> NameColumns(const std::string& file, const DelimitedHead& survey,
                                     const ReadOptions& options, const Outline* first);

}  // namespace stele::records
