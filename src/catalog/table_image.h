// A table's records, apart from any place in a catalog. A snapshot keeps one.
//
//   image := varint version | varint table | string its record
//            | (varint tablet | string its record)...
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/record_store.h"

namespace stele {

struct TableImage {
  TableRecord table;
  std::vector<TabletRecord> tablets;  // In the order of their rows.

  // The size of each file, by name.
  std::map<std::string, uint64_t> Files() const;
};

// Keeps what says which cells the table has, and its ids and sequences. Leaves out its owners,
// logs, notes of imports and hidden files, and all that makes it a replica.
TableImage ImageOf(const TableRecord& table, std::vector<TabletRecord> tablets);

std::string EncodeImage(const TableImage& image);
// Takes any bytes. Refuses with kInvalidArgument those that are malformed, or would take over
// `max_memory_bytes`, and with kNewerFormat those of a newer Stele. It checks nothing more.
Result<TableImage> DecodeImage(std::string_view bytes, uint64_t max_memory_bytes = UINT64_MAX);
// The same for a snapshot's pages, joined. There, malformed bytes are kCorruption.
Result<TableImage> DecodeKeptImage(SnapshotId snapshot, std::string_view bytes);

// The image of a snapshot that `catalog` has as kept.
Result<TableImage> ImageIn(const CatalogSnapshot& catalog, SnapshotId snapshot);

}  // namespace stele
