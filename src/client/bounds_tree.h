#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "geometry/bounds.h"

namespace stele {

// Finds which of some boxes in memory meet another. None may be empty. They may differ in their
// dimensions, and those that do never meet.
class BoundsTree {
 public:
  // Refers to the boxes.
  explicit BoundsTree(const std::vector<const geometry::Bounds*>& boxes);

  // Replaces `found` by their places among `boxes`, in no order.
  void Find(const geometry::Bounds& window, std::vector<size_t>& found) const;

 private:
  // A stretch of nodes is a subtree, with its root in the middle.
  struct Node {
    const geometry::Bounds* box;
    size_t place;
    geometry::Bounds hull;  // Of its subtree.
  };

  static void Build(std::span<Node> nodes, uint32_t axis);
  static void Search(std::span<const Node> nodes, const geometry::Bounds& window,
                     std::vector<size_t>& found);

  std::array<std::vector<Node>, kMaxDimensions> trees_;  // By dimensions.
};

}  // namespace stele
