// Scans, formats and packs on many threads, and writes in order.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "exporter/destination.h"
#include "exporter/file_type.h"
#include "exporter/row_format.h"
#include "stele/table.h"

namespace stele::exporter {

// The rows that are wanted of one tablet. One scan reads them, so they are of one instant.
struct Part {
  KeyRange rows;
  uint64_t stored_bytes = 0;  // Of the whole tablet.
};

// To be read on any thread.
struct ExportProgress {
  std::atomic<uint64_t> rows = 0;
  std::atomic<uint64_t> written_bytes = 0;
  std::atomic<double> fraction = 0;  // By whole parts.
};

struct PartJob {
  const Table& table;
  const ScanSpec& spec;  // All but the ranges.
  std::span<const Part> parts;
  const RowFormat& format;
  Packing packing = Packing::kNone;
  uint32_t threads = 1;
};

// Holds up to 16 blocks for each thread. A block is about 1 MiB of rows, or one longer row.
Status WriteParts(const PartJob& job, Destination& destination, ExportProgress& progress);

}  // namespace stele::exporter
