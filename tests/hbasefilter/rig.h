// A real database, read as HBase's clients read it. These throw on failure.
#pragma once

#include <string>
#include <vector>

#include "hbasemodel/query.h"
#include "stele/database.h"
#include "support/scratch_directory.h"

namespace stele::hbasefilter {

struct StoredCell {
  std::string row;
  std::string family;
  std::string qualifier;
  Timestamp timestamp = 0;
  std::string value;

  bool operator==(const StoredCell&) const = default;
};
using Cells = std::vector<StoredCell>;

// A line for each row, such as "r f:q@1=v".
std::string Print(const Cells& cells);
void AppendRow(const Row& row, Cells& cells);

// Families g, f and n, made in that order. The last has NEW_VERSION_BEHAVIOR.
TableSchema TestSchema();
ScanSpec SpecOf(const hbase::Query& query, const TableSchema& schema = TestSchema());

void Write(const Table& table, const Cells& cells);
Cells ScanAll(const Table& table, const ScanSpec& spec);

// What a sieve makes of cells that are in order, with no engine: it is shown each cell that it has
// not asked to skip.
struct Sifted {
  Cells cells;
  size_t rows_shown = 0;
  size_t cells_shown = 0;
};
Sifted Sift(const Cells& cells, const ScanSpec& spec);

class Rig {
 public:
  Table NewTable(const TableSchema& schema = TestSchema(),
                 const std::vector<std::string>& splits = {});

 private:
  test::ScratchDirectory directory_;
  Database database_ = stele::Open(directory_.path()).value();
  int tables_ = 0;
};

}  // namespace stele::hbasefilter
