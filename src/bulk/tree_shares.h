// A file's indexes come at its end, in an order of their own. This tells which rows they are for.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "bulk/key_sample.h"
#include "index/name.h"

namespace stele::bulk {

class TreeShares {
 public:
  // `names` are the file's indexes, sorted.
  explicit TreeShares(std::vector<index::Name> names) : names_(std::move(names)) {}

  // REQUIRES: slices do not fall.
  void Add(size_t slice, std::string_view piece);
  // Adds `bytes` to the slices' weights, by what their entries take. If they have none, the last
  // gets all.
  void Charge(uint64_t bytes, std::span<KeySample::Key> slices) const;

 private:
  const std::vector<index::Name> names_;
  std::vector<uint64_t> entry_bytes_;  // For each slice.
};

}  // namespace stele::bulk
