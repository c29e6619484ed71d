// hbase:meta, as a view of the catalog.
#pragma once

#include <memory>
#include <string>

#include "hbase/site.h"

namespace stele::hbase {

// A Scan's bounds, from `start` in its direction. An empty one is none. A Get includes its row at
// both ends.
struct MetaBounds {
  std::string start;
  std::string stop;
  bool includes_start = true;
  bool includes_stop = false;
};

// With the families `info` and `table`.
const TableSchema& MetaSchema();

// Rows come in meta's own order, which is not that of bytes. Of `spec` it heeds all that ToScanSpec
// sets, and `row_limit`. Reading may block. The site must outlive the stream.
Result<std::unique_ptr<RowStream>> ScanMeta(const Site& site, MetaBounds bounds, ScanSpec spec);

}  // namespace stele::hbase
