#include "property/index_vocabulary.h"

#include <algorithm>

#include "property/model.h"

namespace stele::property {

IndexVocabulary::IndexVocabulary(Dice& dice, std::vector<std::string> keys,
                                 std::vector<std::string> qualifiers)
    : dice_(dice), words_(std::move(keys)), qualifiers_(std::move(qualifiers)) {
  // An index keeps the first 96 bytes of a value.
  const auto bytes = dice_.Pick<size_t>({0, 0, 93, 95, 96, 120});
  const std::string prefix(bytes, dice_.Pick({'a', 'a', '\xff'}));
  for (std::string& word : words_) {
    if (!dice_.OneIn(4)) word.insert(0, prefix);
  }
}

void IndexVocabulary::ChooseIndexes(Family& family) {
  family.value_index = !dice_.OneIn(3);
  family.qualifier_index = dice_.OneIn(2);
  family.spatial_index = dice_.OneIn(2);
  if (dice_.OneIn(2)) family.dimensions = AnyDimensions();
}

uint32_t IndexVocabulary::DimensionsFor(const Family& family) {
  return dice_.OneIn(family.spatial_index ? 100 : 8) ? AnyDimensions() : family.dimensions;
}

std::string IndexVocabulary::AnyPoint(uint32_t dimensions) {
  std::string text;
  for (uint32_t axis = 0; axis < dimensions; ++axis) {
    text += (axis == 0 ? "" : " ") + std::to_string(AnyCoordinate(axis));
  }
  return text;
}

std::string IndexVocabulary::AnyBox(uint32_t dimensions, int64_t most_extent, bool may_be_open) {
  std::string low;
  std::string high;
  for (uint32_t axis = 0; axis < dimensions; ++axis) {
    const int64_t extent = dice_.Between(0, most_extent);
    const int64_t from = AnyCoordinate(axis) - extent / 2;
    // With many axes, a box that is closed on all of them would hold nothing.
    const bool is_open = may_be_open && dice_.Below(dimensions + 1) > 1;
    low += is_open && !dice_.OneIn(4) ? " -inf" : " " + std::to_string(from);
    high += is_open && !dice_.OneIn(4) ? " inf" : " " + std::to_string(from + extent);
  }
  return "BOX(" + low.substr(1) + "," + high + ")";
}

std::string IndexVocabulary::AnyShape(uint32_t dimensions, int64_t most_extent, bool may_be_open) {
  if (!dice_.OneIn(may_be_open ? 5 : 2)) return AnyBox(dimensions, most_extent, may_be_open);
  const std::string point = AnyPoint(dimensions);
  if (dimensions != 2) return "BOX(" + point + ")";
  if (dice_.OneIn(12)) return "POINT EMPTY";
  // The box around two points is nearer, and meets more, than they do.
  return dice_.OneIn(3) ? "MULTIPOINT(" + point + ", " + AnyPoint(2) + ")" : "POINT(" + point + ")";
}

std::string IndexVocabulary::AnyValue(const Family& family) {
  const bool is_shape =
      family.spatial_index ? !dice_.OneIn(200) : dice_.OneIn(values_per_shape_ + 1);
  if (!is_shape) return dice_.OneIn(40) ? "POINT(1 " : dice_.From(words_);
  std::string shape = AnyShape(DimensionsFor(family), 1 + grid_ / 4, false);
  if (dice_.OneIn(50)) words_.push_back(shape);
  return shape;
}

KeyRange IndexVocabulary::AnyRange(const std::vector<std::string>& keys) {
  if (!dice_.OneIn(4)) return dice_.RangeOver(keys);
  const std::string& key = dice_.From(keys);
  return KeyRange::Prefix(
      key.substr(0, key.size() - dice_.Below(std::min<size_t>(key.size(), 6) + 1)));
}

Filter IndexVocabulary::AnySimpleTest(const Family& family) {
  const auto weight = [](bool is_indexed) -> size_t { return is_indexed ? 12 : 1; };
  const size_t index = dice_.Weighted({weight(family.value_index), weight(family.qualifier_index),
                                       2 * weight(family.spatial_index)});
  const std::string_view pattern = dice_.From(KnownPatterns()).text;
  if (index == 0) {
    if (dice_.OneIn(4)) return Filter::ValueIs(dice_.From(words_));
    return dice_.OneIn(3) ? Filter::ValueMatches(pattern) : Filter::ValueIn(AnyRange(words_));
  }
  if (index == 1) {
    if (dice_.OneIn(6)) return {};
    return dice_.OneIn(4) ? Filter::QualifierMatches(pattern)
                          : Filter::QualifierIn(AnyRange(qualifiers_));
  }
  const uint32_t dimensions = dice_.OneIn(10) ? AnyDimensions() : family.dimensions;
  if (dice_.OneIn(8)) return Filter::NotAShape(dimensions);
  const std::string region = AnyShape(dimensions, grid_, true);
  return dice_.OneIn(2) ? Filter::Intersects(region) : Filter::Within(region);
}

Filter IndexVocabulary::AnyTest(const Family& family, int depth) {
  if (depth == 0 || !dice_.OneIn(3)) return AnySimpleTest(family);
  if (dice_.OneIn(6)) return Filter::Not(AnyTest(family, depth - 1));
  // A test of one column lets an index of values pass over the others' entries.
  if (dice_.OneIn(4)) {
    return Filter::All(
        {Filter::QualifierIn(KeyRange::Only(dice_.From(qualifiers_))), AnyTest(family, depth - 1)});
  }
  std::vector<Filter> tests(dice_.Pick({0, 2, 2, 2, 2, 3}));
  for (Filter& test : tests) test = AnyTest(family, depth - 1);
  return dice_.OneIn(2) ? Filter::All(std::move(tests)) : Filter::Any(std::move(tests));
}

Nearest IndexVocabulary::AnyNearest(const Family& family) {
  const uint32_t dimensions = DimensionsFor(family);
  // GEOS measures from a polygon, and its rounding would break ties.
  return {{family.name, dice_.OneIn(3) ? AnyRange(qualifiers_) : KeyRange()},
          dimensions == 2 ? "POINT(" + AnyPoint(2) + ")" : AnyBox(dimensions, 2, false),
          dice_.Pick<uint64_t>({1, 1, 2, 3, 10, 1000})};
}

void IndexVocabulary::AskOnGlobe(const Family& family, ScanSpec& spec) {
  const int64_t longitude = (AnyCoordinate(0) + 540) % 360 - 180;
  const int64_t latitude = std::clamp<int64_t>(AnyCoordinate(1), -90, 90);
  const Filter test =
      Filter::WithinMetres(static_cast<double>(longitude), static_cast<double>(latitude),
                           dice_.Pick({0.0, 2e4, 1.2e5, 5e5, 2e6, 2e7}));
  if (spec.nearest) {
    spec.nearest->shape = test.text;
    spec.nearest->in_metres = true;
  } else {
    spec.row_conditions.push_back(Filter::InFamily(family.name, test));
  }
}

}  // namespace stele::property
