// Which rows each task of a job writes.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "bulk/key_sample.h"
#include "stele/schema.h"

namespace stele::bulkjob {

// About `bytes` of the sorted `keys`, at even steps of weight. The first step is as long as `seed`
// says: otherwise the samples of like inputs would all fall on the same few rows.
std::vector<bulk::KeySample::Key> Thinned(std::span<const bulk::KeySample::Key> keys,
                                          uint64_t bytes, uint64_t seed);

// Cuts for about `wanted` even partitions, or fewer if an import could not take their files in
// `groups` access groups. Each is a part of one tablet, or some whole ones.
std::vector<std::string> PartitionCuts(std::span<const bulk::KeySample::Key> keys,
                                       std::span<const std::string> tablet_cuts, uint64_t wanted,
                                       const TableSchema& schema);

// The bounds of `rows`, and the `cuts` between them.
std::vector<std::string> CutsAround(const KeyRange& rows, std::span<const std::string> cuts);

}  // namespace stele::bulkjob
