#include "bulk/index_estimate.h"

#include <algorithm>
#include <vector>

#include "index/box_nodes.h"
#include "index/entries.h"

namespace stele::bulk {
namespace {

constexpr size_t kSampleBytes = 32 << 10;
// A leaf's entry has two lengths, a tag and a row, which is a small step if the key repeats.
constexpr size_t kNewKeyBytes = 6;
constexpr size_t kRepeatedKeyBytes = 4;

size_t LeafBytes(std::vector<std::string_view>& keys) {
  std::ranges::sort(keys);
  size_t bytes = 0;
  std::string_view previous;
  for (std::string_view key : keys) {
    key = key.substr(0, index::kMaxKeyBytes);
    const auto rest = static_cast<size_t>(key.end() - std::ranges::mismatch(key, previous).in1);
    bytes += rest == 0 ? kRepeatedKeyBytes : kNewKeyBytes + rest;
    previous = key;
  }
  return bytes;
}

size_t IndexBytes(const Family& family, std::span<const MemoryRun::Item> items) {
  size_t boxes = 0;
  std::vector<std::string_view> values;
  std::vector<std::string_view> qualifiers;
  for (const MemoryRun::Item& item : items) {
    records::CellReader reader(item.record().cells);
    for (records::RecordCell cell; reader.Next(cell);) {
      if (cell.family != family.name) continue;
      if (family.spatial_index) ++boxes;
      if (family.value_index) values.push_back(cell.value);
      if (family.qualifier_index) qualifiers.push_back(cell.qualifier);
    }
  }
  return boxes * index::BoxEntryBytes(family.dimensions) + LeafBytes(values) +
         LeafBytes(qualifiers);
}

}  // namespace

double IndexBytesPerByte(std::span<const Family> indexed, std::span<const MemoryRun::Item> items) {
  size_t count = 0;
  size_t bytes = 0;
  while (count < items.size() && bytes < kSampleBytes) bytes += items[count++].bytes.size();
  size_t index_bytes = 0;
  for (const Family& family : indexed) index_bytes += IndexBytes(family, items.first(count));
  return static_cast<double>(index_bytes) / static_cast<double>(bytes);
}

}  // namespace stele::bulk
