#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "geometry/ruler.h"
#include "index/box_nodes.h"

namespace stele::index {

// The entries of several R-trees, in order of the least distance that their boxes allow. It opens a
// node only when nothing is nearer. For one thread.
class NearestFirst {
 public:
  struct Hit {
    size_t tree = 0;  // Counting the calls to Add.
    RowNumber row = 0;
  };

  // It and the trees must outlast this, and have the same dimensions.
  explicit NearestFirst(const geometry::Ruler& ruler) : ruler_(ruler) {}

  // Its entries' rows are below `rows`.
  Status Add(Tree& tree, uint64_t rows);
  // Nothing if all that are left lie beyond `distance`, which must not grow from call to call.
  Result<std::optional<Hit>> Next(double distance);

  uint64_t visited_nodes() const { return visited_nodes_; }

 private:
  struct Source {
    Tree* tree;
    BoxLevels levels;
    uint64_t rows;
  };

  struct Item {
    double distance;
    uint32_t height;  // 0 for the nearest entry of an open leaf, and 1 for a leaf.
    uint32_t source;
    uint32_t number;  // In open_leaves_, or within its level.
  };

  // Few of a leaf's entries are ever wanted, so they stay in a heap of their own. Each is a
  // distance, rounded down to a float, above a row.
  using Entries = std::vector<uint64_t>;

  void SetAxis(uint32_t axis, float low, float high);
  void Push(const Item& item, double most);
  void PushNearestOf(uint32_t open_leaf, uint32_t source, double most);
  void OpenInner(uint32_t source, uint32_t level, uint32_t parent, double most);
  Status OpenLeaf(const Item& leaf, double most);

  const geometry::Ruler& ruler_;
  geometry::Bounds bounds_{.dimensions = ruler_.dimensions(), .empty = false};
  std::vector<Source> sources_;
  std::vector<Item> heap_;
  std::vector<Entries> open_leaves_;
  uint64_t visited_nodes_ = 0;
};

}  // namespace stele::index
