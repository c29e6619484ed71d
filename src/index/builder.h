// Builds the indexes of some rows from their cells, in bounded memory.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "index/tree_builder.h"

namespace stele::index {

struct BuildTerms {
  std::vector<Name> names;  // Sorted.
  // Entries beyond this are sorted in a Scratch. If there is no way to get one, they are all held.
  size_t memory_bytes = size_t{16} << 20;
  std::function<Result<std::unique_ptr<Scratch>>()> new_scratch;
};

// For one thread. After an error, drop it.
class Builder {
 public:
  explicit Builder(BuildTerms terms);

  bool has_indexes() const { return !parts_.empty(); }
  // REQUIRES: rows do not fall.
  Status Add(std::string_view piece, uint64_t row);

  // Ends the adding. Returns the indexes whose families have been met, with no leaves yet.
  Result<std::vector<Outline>> Finish();
  // Gives `sink` the leaves of one of those, and returns its inner nodes. `helpers`, if any, share
  // the work.
  Result<std::string> Pack(Outline& outline, size_t leaf_bytes, const LeafSink& sink,
                           Executor* helpers = nullptr);

 private:
  struct Part {
    Outline outline;
    std::unique_ptr<TreeBuilder> builder;  // Null until its family is met.
    std::vector<Spill::Run> runs;
  };

  Status SpillAll();

  BuildTerms terms_;
  std::vector<Part> parts_;
  size_t held_bytes_ = 0;
  std::unique_ptr<Spill> spill_;
};

}  // namespace stele::index
