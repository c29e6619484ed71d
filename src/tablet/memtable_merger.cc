#include "tablet/memtable_merger.h"

namespace stele {
namespace {

// A layer joins those above it if it is no bigger than they are together, or than this much more.
constexpr size_t kSlackBytes = 256;
// Bounds how long one write can take.
constexpr size_t kMaxMergeBytes = size_t{4} << 20;

}  // namespace

void MemtableMerger::Merge(Memtable& memtable, Memtable::Node& row, const VersionSlot& tablet,
                           int64_t now_nanos) {
  parts_.Clear();
  size_t count = 0;
  size_t bytes = 0;
  for (const Memtable::Layer* layer = row.TopAt(kMaxSequence);
       layer != nullptr && (count == 0 || layer->bytes <= bytes + kSlackBytes) &&
       bytes + layer->bytes <= kMaxMergeBytes;
       layer = layer->below, ++count) {
    bytes += layer->bytes;
    if (layer->bytes != 0) parts_.AddRun(layer->run());
  }
  if (count < kLayersToMerge) return;

  const std::shared_ptr<const TabletVersion> version = tablet.Current();
  if (version->range_deletes != nullptr) {
    const RangeDeletes::Fragment* deleted = version->range_deletes->Find(row.key());
    if (deleted != nullptr) parts_.set_floor(deleted->floor);
  }
  const RewriteTerms terms{version->JudgeAt(now_nanos, true)};
  const Result<std::string_view> run = rewriter_.RewriteAsRun(parts_, terms, std::nullopt, merged_);
  // Only a malformed run can fail. It stays, for the reads that meet it to report.
  if (run.ok()) memtable.ReplaceTop(row, count, *run);
  merged_.Reset(size_t{256} << 10);
}

}  // namespace stele
