// Writes a table as CSV, TSV, JSON Lines or a dump, in a form that an import reads back.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "exporter/file_type.h"
#include "exporter/part_writer.h"
#include "records/source.h"
#include "stele/table.h"

namespace stele::exporter {

struct ExportOptions {
  std::string path = "-";  // As OpenDestination takes it.
  FileType type;
  KeyRange rows;
  // Each is FAMILY:QUALIFIER, or a family, or else a qualifier of the main family. None means all.
  std::vector<std::string> columns;
  bool exact = false;  // Leaves as it is a CSV field that a spreadsheet would run.
  uint32_t threads = 1;
};

// It sees each tablet at one instant, and tells `warn` of all that the format could not hold.
Status Export(const Table& table, const ExportOptions& options, ExportProgress& progress,
              const records::Warn& warn);

}  // namespace stele::exporter
