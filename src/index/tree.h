// One index of one file, or of some of a memtable's writes. It never changes, so it is packed full
// and needs no pointers: its leaves are numbered in order, and its inner nodes are one run of bytes
// that a remote store gives up in one read.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "index/name.h"
#include "stele/status.h"

namespace stele::index {

struct Outline {
  Name name;
  uint64_t entries = 0;
  uint32_t leaves = 0;  // If none, there are no inner nodes either.
};

// Any bytes may be passed.
bool AreInnerNodesWellFormed(const Outline& outline, std::string_view inner);

using LeafSink = std::function<Status(std::string_view leaf)>;

// A reader's hold on one, for one thread.
class Tree {
 public:
  // Given a leaf's place among those asked for. Returns false if it is malformed.
  using LeafVisitor = std::function<bool(size_t place, std::string_view leaf)>;

  virtual ~Tree() = default;

  virtual const Outline& outline() const = 0;
  // They are well formed, and last as long as this does. REQUIRES: it has leaves.
  virtual Result<std::string_view> InnerNodes() = 0;
  // In order. REQUIRES: InnerNodes has succeeded, and the numbers rise and are those of leaves.
  virtual Status Visit(std::span<const uint32_t> leaves, const LeafVisitor& visit) = 0;
};

}  // namespace stele::index
