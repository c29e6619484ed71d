#include "client/bounds_tree.h"

#include <algorithm>
#include <numeric>

#include "geometry/plane.h"

namespace stele {

BoundsTree::BoundsTree(const std::vector<const geometry::Bounds*>& boxes) {
  for (size_t place = 0; place < boxes.size(); ++place) {
    trees_[boxes[place]->dimensions - 1].push_back({boxes[place], place});
  }
  for (std::vector<Node>& tree : trees_) {
    if (!tree.empty()) Build(tree, 0);
  }
}

void BoundsTree::Build(std::span<Node> nodes, uint32_t axis) {
  const size_t middle = nodes.size() / 2;
  std::ranges::nth_element(nodes, nodes.begin() + std::ssize(nodes) / 2, {}, [=](const Node& node) {
    return std::midpoint(node.box->low[axis], node.box->high[axis]);
  });
  geometry::Bounds& hull = nodes[middle].hull = *nodes[middle].box;
  for (const std::span<Node> half : {nodes.first(middle), nodes.subspan(middle + 1)}) {
    if (half.empty()) continue;
    Build(half, (axis + 1) % hull.dimensions);
    const geometry::Bounds& inner = half[half.size() / 2].hull;
    for (uint32_t i = 0; i < hull.dimensions; ++i) {
      hull.low[i] = std::min(hull.low[i], inner.low[i]);
      hull.high[i] = std::max(hull.high[i], inner.high[i]);
    }
  }
}

void BoundsTree::Find(const geometry::Bounds& window, std::vector<size_t>& found) const {
  found.clear();
  Search(trees_[window.dimensions - 1], window, found);
}

void BoundsTree::Search(std::span<const Node> nodes, const geometry::Bounds& window,
                        std::vector<size_t>& found) {
  const size_t middle = nodes.size() / 2;
  if (nodes.empty() || !geometry::Meet(nodes[middle].hull, window)) return;
  if (geometry::Meet(*nodes[middle].box, window)) found.push_back(nodes[middle].place);
  Search(nodes.first(middle), window, found);
  Search(nodes.subspan(middle + 1), window, found);
}

}  // namespace stele
