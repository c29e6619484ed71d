#include "index/tree.h"

#include "index/box_nodes.h"
#include "index/key_nodes.h"

namespace stele::index {

bool AreInnerNodesWellFormed(const Outline& outline, std::string_view inner) {
  if (outline.name.kind != Kind::kSpatial) return Separators::AreWellFormed(inner, outline.leaves);
  return inner.size() == BoxLevels(inner, outline).bytes();
}

}  // namespace stele::index
