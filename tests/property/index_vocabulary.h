// What one history's indexes hold, and what they are asked.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "property/dice.h"
#include "stele/scan_spec.h"
#include "stele/schema.h"

namespace stele::property {

class IndexVocabulary {
 public:
  // `dice` outlives it. `keys` are made into its values.
  IndexVocabulary(Dice& dice, std::vector<std::string> keys, std::vector<std::string> qualifiers);

  // Gives a plain family any set of indexes.
  void ChooseIndexes(Family& family);
  // Seldom one that the family refuses. One without a spatial index gets shapes too, among others.
  std::string AnyValue(const Family& family);
  // A test of the family's cells. Most are of a kind that one of its indexes can serve.
  Filter AnyTest(const Family& family, int depth);
  Nearest AnyNearest(const Family& family);
  // Asks for the family's shapes within some metres of a place, or for the nearest in metres.
  void AskOnGlobe(const Family& family, ScanSpec& spec);

 private:
  uint32_t AnyDimensions() { return dice_.OneIn(2) ? 2 : other_dimensions_; }
  uint32_t DimensionsFor(const Family& family);
  int64_t AnyCoordinate(uint32_t axis) { return origin_[axis % 2] + dice_.Between(0, grid_); }
  std::string AnyPoint(uint32_t dimensions);
  std::string AnyBox(uint32_t dimensions, int64_t most_extent, bool may_be_open);
  std::string AnyShape(uint32_t dimensions, int64_t most_extent, bool may_be_open);
  KeyRange AnyRange(const std::vector<std::string>& keys);
  Filter AnySimpleTest(const Family& family);

  Dice& dice_;
  std::vector<std::string> words_;
  const std::vector<std::string> qualifiers_;
  // Coordinates run from the first for as far as the second. Some grids reach over the antimeridian
  // or a pole, and some lie where a float cannot tell their lines apart.
  const std::array<int64_t, 2> origin_ = dice_.Pick<std::array<int64_t, 2>>(
      {{0, 0}, {-3, -3}, {178, 84}, {-185, -91}, {100'000'001, -100'000'001}});
  const int64_t grid_ = dice_.Pick({3, 8, 30});
  const uint32_t other_dimensions_ = dice_.Pick<uint32_t>({1, 2, 3, 3, 8});
  const size_t values_per_shape_ = dice_.Pick<size_t>({1, 2, 8});
};

}  // namespace stele::property
