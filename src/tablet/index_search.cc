#include "tablet/index_search.h"

#include <algorithm>

#include "base/errors.h"
#include "cellfile/file_tree.h"

namespace stele {

bool IsComplete(const ScanScope& scope, const index::Name& name) {
  // What a damaged file holds is not known. A scan will come upon it, and say so.
  return std::ranges::none_of(scope.version().files, [&](const TabletFile& file) {
    return (!file.cells->damage().ok() || file.cells->Lacks(name)) && scope.Reads(file);
  });
}

Status OpenTrees(const ScanScope& scope, const index::Name& name, std::vector<TabletTree>& trees) {
  for (const auto& generation : scope.version().generations) {
    STELE_ASSIGN_OR_RETURN(auto own, generation->indexes.TreesOf(name, scope.means.may_block));
    const Memtable& rows = generation->rows;
    for (auto& tree : own) trees.push_back({std::move(tree), nullptr, &rows, rows.write_count()});
  }
  for (const TabletFile& file : scope.version().files) {
    const TreePlace* place = file.cells->FindTree(name);
    if (place == nullptr || !scope.Reads(file)) continue;
    const CachePolicy leaves = scope.PolicyFor(file, CachePolicy::kLeaf);
    trees.push_back({std::make_shared<FileTree>(*file.cells, *place, leaves, scope.means), &file,
                     nullptr, file.cells->properties().rows});
    ++scope.means.costs.files_searched;
  }
  return {};
}

std::string Describe(const index::Name& name, const TableLayout& layout) {
  constexpr std::array kKinds = {"value", "qualifier", "spatial"};
  return fmt::format("the {} index of {}", kKinds.at(static_cast<size_t>(name.kind)),
                     Quoted(layout.FindFamily(name.family)->name));
}

IndexSearch::IndexSearch(const ScanScope& scope, std::span<const index::Probe> probes)
    : scope_(scope), probes_(probes) {
  for (const index::Probe& probe : probes) {
    if (std::ranges::count(names_, probe.index) == 0) names_.push_back(probe.index);
  }
}

Result<uint64_t> IndexSearch::Prepare() {
  for (const index::Name& name : names_) STELE_RETURN_IF_ERROR(OpenTrees(scope_, name, trees_));
  // The trees of one file or memtable come together.
  std::ranges::sort(trees_, {},
                    [](const TabletTree& tree) { return std::pair(tree.file, tree.memtable); });
  uint64_t estimate = 0;
  for (const TabletTree& tree : trees_) {
    index::Search& search = searches_.emplace_back(*tree.tree, probes_);
    STELE_RETURN_IF_ERROR(search.FindLeaves(scope_.means.costs.index_nodes));
    estimate += search.estimate();
  }
  return estimate;
}

Result<Candidates> IndexSearch::Run() {
  Candidates found;
  for (size_t first = 0, end = 0; first < trees_.size(); first = end) {
    const TabletTree& source = trees_[first];
    uint64_t limit = 0;
    for (; end < trees_.size() && trees_[end].file == source.file &&
           trees_[end].memtable == source.memtable;
         ++end) {
      limit = std::max(limit, trees_[end].rows);
    }
    index::RowSet rows(limit);
    for (size_t i = first; i < end; ++i) {
      STELE_RETURN_IF_ERROR(searches_[i].FindRows(rows, scope_.means.costs.index_nodes));
    }
    rows.Sort();
    auto row = rows.FirstIn(0, limit);
    if (source.file != nullptr) {
      if (row) found.files.push_back({source.file, std::move(rows)});
      continue;
    }
    for (; row; row = rows.FirstIn(uint64_t{*row} + 1, limit)) {
      found.keys.push_back(source.memtable->write(*row).row->key());
    }
  }
  std::ranges::sort(found.keys);
  found.keys.erase(std::ranges::unique(found.keys).begin(), found.keys.end());
  return found;
}

}  // namespace stele
