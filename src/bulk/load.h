// Puts sorted records into a table, past the log.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "bulk/sorter.h"
#include "model/ids.h"
#include "stele/database.h"

namespace stele::bulk {

// How many tablets `stored_bytes` of records get, if the user does not say.
size_t TabletsFor(uint64_t stored_bytes, size_t nodes, uint64_t split_bytes);

struct FileOrder;
struct WrittenFiles;

struct LoadOptions {
  std::string table;  // Its path. It is made if it is missing, with its namespaces.
  // The table gets those that it lacks.
  std::set<std::string> families;
  // The settings of those that are to have indexes, should the table lack them.
  std::vector<Family> indexed_families;
  // As the records were made for, if the table existed then.
  std::optional<TableSchema> schema;
  Codec codec = Codec::kLz4;  // For a new table.

  // A row's last record replaces all that the row held. Otherwise a row's records are versions: the
  // undated cells of the last are dated now, and those of each earlier one a tick before.
  bool replace = false;
  // Tablets are cut at `splits`, or else into `tablets` even ones, or else as TabletsFor says. A
  // table that exists keeps its own cuts too: each tablet is cut into its share of `tablets`, or
  // else only if it would pass `split_bytes` and the table's tablets are not fixed.
  std::optional<std::vector<std::string>> splits;
  std::optional<size_t> tablets;
  uint64_t split_bytes = uint64_t{1} << 30;

  uint32_t threads = 1;
  std::string description;
  // In place of WriteFiles, if other processes have the records.
  std::function<Result<WrittenFiles>(std::span<const std::string> cuts, const FileOrder&)>
      write_files;
};

// To be read on any thread.
struct LoadProgress {
  std::atomic<uint64_t> written_bytes = 0;  // Of Sorted::bytes.
  std::atomic<bool> attaching = false;
};

struct TabletShare {
  KeyRange rows;
  uint64_t row_count = 0;  // Of this import.
  uint64_t bytes = 0;
};

struct LoadSummary {
  bool created = false;
  // An earlier run had committed these same records before it was cut short. This one finished it,
  // and wrote nothing.
  bool resumed = false;
  uint64_t rows = 0;
  uint64_t cells = 0;
  uint64_t file_bytes = 0;
  std::vector<TabletShare> tablets;
  std::optional<ImportId> import;  // None if there were no records.
};

// After an error, and if the process dies, the table has none of the records or will get them all.
// Loading the same records again then leaves it with them once.
Result<LoadSummary> Load(const Database& db, const Sorted& sorted, const LoadOptions& options,
                         LoadProgress& progress);
// Until this, another load of the same records only finishes that one. So call it last, after
// telling the user: one who was not told can run it again.
void ForgetLoad(const Database& db, const LoadSummary& summary);

}  // namespace stele::bulk
