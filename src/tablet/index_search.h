// Finding, through a tablet's indexes, the rows that may match. Every version that a read can see
// is a put in some memtable or file, whose tree has its entry. So no row is missed, whatever has
// been written, deleted or expired since, and a row that no longer matches fails the read's filter.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "index/search.h"
#include "tablet/scan_scope.h"

namespace stele {

// A tree of a file, or else of a memtable.
struct TabletTree {
  std::shared_ptr<index::Tree> tree;
  const TabletFile* file = nullptr;
  const Memtable* memtable = nullptr;
  uint64_t rows = 0;  // Its entries' rows are below this.
};

// Whether every file that the scan reads has that index, or no need of it.
bool IsComplete(const ScanScope& scope, const index::Name& name);
// Appends its trees, which last as long as the scope. REQUIRES: it is complete.
Status OpenTrees(const ScanScope& scope, const index::Name& name, std::vector<TabletTree>& trees);
// As "the value index of 'kind'".
std::string Describe(const index::Name& name, const TableLayout& layout);

struct Candidates {
  struct InFile {
    const TabletFile* file;
    index::RowSet rows;
  };

  std::vector<std::string_view> keys;  // Sorted, and each once.
  std::vector<InFile> files;
};

// For one thread.
class IndexSearch {
 public:
  // Both must outlast it.
  IndexSearch(const ScanScope& scope, std::span<const index::Probe> probes);

  // The indexes that it needs.
  const std::vector<index::Name>& names() const { return names_; }
  // Reads inner nodes, and returns about how many entries Run would look at. REQUIRES: the indexes
  // are complete.
  Result<uint64_t> Prepare();
  Result<Candidates> Run();

 private:
  const ScanScope& scope_;
  const std::span<const index::Probe> probes_;
  std::vector<index::Name> names_;
  std::vector<TabletTree> trees_;
  std::vector<index::Search> searches_;  // One for each of those.
};

}  // namespace stele
