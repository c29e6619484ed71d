// A table of versioned cells in another database, which may be written to while it is read.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "stele/row.h"
#include "stele/schema.h"
#include "stele/status.h"

namespace stele::importer {

// A failure of either call ends the read, which returns it.
class CellSink {
 public:
  virtual ~CellSink() = default;
  // Cells come once each: by row, family name and qualifier, and then newest first.
  virtual Status Add(std::string_view row, const Cell& cell) = 0;
  // Every cell below `row` has been added, and no other. Called now and then.
  virtual Status Reached(std::string_view /*row*/) { return {}; }
};

struct Description {
  std::string name;                 // For messages.
  std::string identity;             // Of no other table. If it can be, the same by every address.
  std::string path;                 // Where it goes by default.
  TableSchema schema;               // For a new table. Its unit is that of the source's timestamps.
  std::vector<std::string> splits;  // Ascending.
  // For families whose retention is not fully known, the strictest that it could be. The schema
  // then has the most lenient.
  std::map<std::string, Retention> strictest;
  // Whether it may show cells that its families' rules condemn.
  bool collects_lazily = false;
  // What a new table may lack, because the source does not show it.
  std::vector<std::string> warnings;
};

// Thread-safe.
class Source {
 public:
  virtual ~Source() = default;

  virtual const Description& description() const = 0;
  // Gives `sink` every version in `rows` whose timestamp is `since` or later, and every one of an
  // aggregate, in bounded memory. It gets over passing failures by itself.
  virtual Status Read(const KeyRange& rows, Timestamp since, CellSink& sink) = 0;
  // Whether its namespace has a table of that name just now.
  virtual Result<bool> HasNeighbour(const std::string& name) = 0;
};

}  // namespace stele::importer
