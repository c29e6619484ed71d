#pragma once

#include <cstdint>
#include <forward_list>
#include <optional>
#include <string>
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

  // Few of a leaf's entries are ever wanted. They are ordered along an axis, so each run of them is
  // a narrow strip, which serves as one more level of the tree.
  struct Strip {
    BoxLeaf leaf;
    size_t first;
    size_t end;
  };

  enum Height : uint8_t { kEntry, kStrip, kLeaf };  // Inner nodes come above these.
  struct Item {
    double distance;
    uint32_t height;
    uint32_t source;
    uint32_t number;  // Of the row, in strips_, or within its level.
  };

  void SetAxis(uint32_t axis, float low, float high);
  // At the distance of bounds_, unless that is over `most`.
  void Push(uint32_t height, uint32_t source, uint32_t number, double most);
  void OpenInner(uint32_t source, uint32_t level, uint32_t parent, double most);
  Status OpenLeaf(const Item& leaf, double most);
  void OpenStrip(const Item& item, double most);

  const geometry::Ruler& ruler_;
  geometry::Bounds bounds_{.dimensions = ruler_.dimensions(), .empty = false};
  std::vector<Source> sources_;
  std::vector<Item> heap_;
  std::forward_list<std::string> open_leaves_;
  std::vector<Strip> strips_;
  uint64_t visited_nodes_ = 0;
};

}  // namespace stele::index
