#include "bulkjob/partitions.h"

#include <algorithm>

#include "bulk/cuts.h"
#include "bulk/files.h"
#include "service/import_service.h"

namespace stele::bulkjob {

using Key = bulk::KeySample::Key;

std::vector<Key> Thinned(std::span<const Key> keys, uint64_t bytes, uint64_t seed) {
  uint64_t held = 0;
  for (const Key& key : keys) held += sizeof key + key.row.size();
  if (held <= bytes) return {keys.begin(), keys.end()};
  const uint64_t count = keys.size() * bytes / held + 1;
  const uint64_t step = std::max<uint64_t>(bulk::TotalWeight(keys) / count, 1);
  std::vector<Key> kept;
  uint64_t passed = seed % step;
  for (const Key& key : keys) {
    passed += key.weight;
    if (passed >= step) kept.push_back({key.row, passed - passed % step});
    passed %= step;
  }
  return kept;
}

std::vector<std::string> PartitionCuts(std::span<const Key> keys,
                                       std::span<const std::string> tablet_cuts, uint64_t wanted,
                                       const TableSchema& schema) {
  const size_t groups = schema.groups.size();
  const bool has_indexes = !bulk::IndexedFamilies(schema).empty();
  // These leave room for the tablets' own cuts, and for the files that the tablets have.
  const size_t most = kMaxImportFiles / 4 / groups + 1;
  const size_t most_in_tablet = kMaxImportFilesPerTablet / 4 / groups + 1;
  const uint64_t share = bulk::TotalWeight(keys) / std::clamp<uint64_t>(wanted, 1, most) + 1;
  std::vector<std::string> cuts;
  uint64_t gathered = 0;  // Since the last cut.
  for (const KeyRange& tablet : bulk::RangesBetween(tablet_cuts)) {
    const std::span<const Key> within = bulk::KeysWithin(keys, tablet);
    const uint64_t weight = bulk::TotalWeight(within);
    if (weight == 0) continue;
    if (gathered > 0 && gathered + weight > share) {
      cuts.push_back(tablet.start);
      gathered = 0;
    }
    gathered += weight;
    size_t parts = std::min<size_t>((weight + share - 1) / share, most_in_tablet);
    if (has_indexes) parts = std::min(parts, bulk::MostIndexedFiles(1, weight));
    std::ranges::move(bulk::EvenCuts(within, parts), std::back_inserter(cuts));
  }
  return cuts;
}

std::vector<std::string> CutsAround(const KeyRange& rows, std::span<const std::string> cuts) {
  std::vector<std::string> around;
  if (!rows.start.empty()) around.push_back(rows.start);
  for (auto cut = std::ranges::upper_bound(cuts, rows.start);
       cut != cuts.end() && rows.Contains(*cut); ++cut) {
    around.push_back(*cut);
  }
  if (!rows.end.empty()) around.push_back(rows.end);
  return around;
}

}  // namespace stele::bulkjob
