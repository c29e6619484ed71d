// Where to cut a row space.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bulk/key_sample.h"

namespace stele::bulk {

// The shortest prefix of `row` that is above `previous` and does not end inside a UTF-8 character.
// REQUIRES: previous < row.
std::string_view CutBetween(std::string_view previous, std::string_view row);

// Divides `keys` into `parts`, or one for each key if they are fewer, of which the heaviest is as
// light as can be. Returns the index that starts each part but the first.
std::vector<size_t> EvenParts(std::span<const KeySample::Key> keys, size_t parts);

// The same, as cuts between rows. REQUIRES: the keys rise.
std::vector<std::string> EvenCuts(std::span<const KeySample::Key> keys, size_t parts);

// Sorts them, and makes one of those with the same row.
void SortAndCombine(std::vector<KeySample::Key>& keys);

uint64_t TotalWeight(std::span<const KeySample::Key> keys);

// Those of the sorted `keys` that are in `rows`.
std::span<const KeySample::Key> KeysWithin(std::span<const KeySample::Key> keys,
                                           const KeyRange& rows);

// The ranges that rising `cuts` divide all rows into.
std::vector<KeyRange> RangesBetween(std::span<const std::string> cuts);

}  // namespace stele::bulk
