#pragma once

#include <cstdint>
#include <string>

#include "index/entries.h"
#include "index/tree.h"

namespace stele::index {

// Checks that a tree has just the entries of its rows, and that a search would find each of them.
class Audit {
 public:
  explicit Audit(const Name& name) : name_(name), finder_(name.kind) {}

  const Name& name() const { return name_; }
  // REQUIRES: the cell is of the index's family, and rows do not fall.
  void Expect(const Entry& cell, RowNumber row);
  // Reads the whole tree, and returns whether it holds what was expected. A leaf that is out of
  // order or out of place fails as a malformed one does.
  Result<bool> Check(Tree& tree);

 private:
  bool CheckKeys(std::string_view inner, const Outline& outline, uint32_t number,
                 std::string_view leaf);
  bool CheckBoxes(std::string_view inner, const Outline& outline, uint32_t number,
                  std::string_view bytes);

  const Name name_;
  KeyFinder finder_;
  // Of the entries that are expected, less those that have been found.
  uint64_t count_ = 0;
  uint64_t digest_ = 0;
  std::string last_key_;
};

}  // namespace stele::index
