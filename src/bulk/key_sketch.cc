#include "bulk/key_sketch.h"

#include <algorithm>

#include "bulk/cuts.h"
#include "bulk/index_estimate.h"
#include "cellfile/format.h"

namespace stele::bulk {
namespace {

constexpr size_t kProbeBytes = 8192;  // The usual block of a cell file.
constexpr size_t kMaxBytesPerProbe = 64 * kProbeBytes;
constexpr size_t kMinProbes = 128;
constexpr size_t kMaxKeysPerRun = 32768;

uint64_t CostOf(std::string_view row) { return 2 * sizeof(KeySample::Key) + row.size(); }

// Tells how well records compress by trying a block's worth from their middle.
class Probe {
 public:
  explicit Probe(Codec codec) : codec_(codec) {}

  double RatioOf(std::span<const MemoryRun::Item> items, size_t bytes) {
    size_t skipped = (bytes - std::min(bytes, kProbeBytes)) / 2;
    raw_.Clear();
    for (const MemoryRun::Item& item : items) {
      const size_t start = std::min(skipped, item.bytes.size());
      skipped -= start;
      raw_.Append(item.bytes.substr(start, kProbeBytes - raw_.size()));
      if (raw_.size() == kProbeBytes) break;
    }
    packed_.Clear();
    Pack(raw_.view(), codec_, packed_);
    return static_cast<double>(packed_.size()) / static_cast<double>(raw_.size());
  }

 private:
  const Codec codec_;
  Buffer raw_;
  Buffer packed_;
};

}  // namespace

void KeySketch::Add(const MemoryRun& run) {
  const size_t stride = std::clamp(run.bytes() / kMinProbes, kProbeBytes, kMaxBytesPerProbe);
  Comb comb = CombFor(run);
  Probe probe(codec_);
  for (std::span<const MemoryRun::Item> rest = run.items(); !rest.empty();) {
    size_t count = 0;
    size_t bytes = 0;
    while (count < rest.size() && bytes < stride) bytes += rest[count++].bytes.size();
    const double ratio =
        probe.RatioOf(rest.first(count), bytes) + IndexBytesPerByte(indexed_, rest.first(count));
    for (const MemoryRun::Item& item : rest.first(count)) {
      const auto stored = static_cast<uint64_t>(ratio * static_cast<double>(item.bytes.size())) + 1;
      if (const uint64_t weight = comb.Pass(stored); weight > 0) Keep(item.row(), weight);
    }
    rest = rest.subspan(count);
  }
}

std::vector<KeySample::Key> KeySketch::Take() {
  const std::lock_guard lock(mutex_);
  SortAndCombine(keys_);
  return std::move(keys_);
}

KeySketch::Comb KeySketch::CombFor(const MemoryRun& run) {
  const std::lock_guard lock(mutex_);
  return {std::max(step_, run.bytes() / kMaxKeysPerRun), random_};
}

void KeySketch::Keep(std::string_view row, uint64_t weight) {
  const std::lock_guard lock(mutex_);
  keys_.push_back({std::string(row), weight});
  held_bytes_ += CostOf(row);
  if (held_bytes_ <= memory_bytes_) return;
  SortAndCombine(keys_);
  while (held_bytes_ > memory_bytes_ / 4 * 3 && keys_.size() > 1) {
    step_ = std::max(step_, TotalWeight(keys_) / keys_.size()) * 3 / 2 + 1;
    Comb comb(step_, random_);
    for (KeySample::Key& key : keys_) key.weight = comb.Pass(key.weight);
    std::erase_if(keys_, [](const KeySample::Key& key) { return key.weight == 0; });
    held_bytes_ = 0;
    for (const KeySample::Key& key : keys_) held_bytes_ += CostOf(key.row);
  }
}

}  // namespace stele::bulk
