#include "service/middle_row.h"

#include <utility>
#include <vector>

#include "base/errors.h"

namespace stele {
namespace {

constexpr size_t kMaxSampledRows = 256;

}  // namespace

// Keeps every `stride`th key, and doubles the stride whenever they get too many.
Result<std::string> ScanForMiddleRow(DataService& data, TableId table, const KeyRange& range) {
  const ScanSpec spec{
      .ranges = {range}, .cells_per_family = 1, .keys_only = true, .fill_cache = false};
  STELE_ASSIGN_OR_RETURN(const auto stream, data.Scan(table, spec, ScanMode::kRows));
  std::vector<std::string> samples;
  uint64_t rows = 0;
  uint64_t stride = 1;
  for (RowBatch batch; !batch.last;) {
    STELE_RETURN_IF_ERROR(stream->Next({.priority = Priority::kBulk}, batch));
    for (const RowBatch::Item& row : batch.rows) {
      if (row.partial || rows++ % stride != 0) continue;
      samples.emplace_back(row.key);
      if (samples.size() < kMaxSampledRows) continue;
      for (size_t i = 1; i < samples.size() / 2; ++i) samples[i] = std::move(samples[2 * i]);
      samples.resize(samples.size() / 2);
      stride *= 2;
    }
  }
  if (samples.size() < 2) return std::string();
  return std::move(samples[samples.size() / 2]);
}

}  // namespace stele
