// Rows that are named one by one. Between steps, this holds nothing but the keys.
#include <algorithm>
#include <span>
#include <utility>

#include "base/errors.h"
#include "bigtable/read_source.h"

namespace stele::bigtable {
namespace {

constexpr size_t kMaxHastyKeys = 64;
constexpr size_t kFirstBatch = 4;
constexpr size_t kMaxRoutedBatch = 256;
constexpr size_t kKeysPerClockReading = 64;

// Nothing tells how big a row is before it has been read, so keys are batched only where that saves
// a round trip or compiling a filter.
size_t MaxBatch(const ReadTerms& terms) {
  if (!terms.is_embedded) return kMaxRoutedBatch;
  return terms.spec.filter.PassesEverything() && !terms.spec.sieve ? 1 : kMaxPrefetchRows;
}

class KeySource final : public RowSource {
 public:
  KeySource(const ReadTerms& terms, std::vector<std::string_view> keys)
      : terms_(terms), keys_(std::move(keys)), batch_(std::min(kFirstBatch, MaxBatch(terms))) {
    std::ranges::sort(keys_);
    keys_.erase(std::unique(keys_.begin(), keys_.end()), keys_.end());
    if (terms.spec.reversed) std::ranges::reverse(keys_);
  }

  Result<Progress> Step(const grpcserver::Call& call, uint64_t max_rows,
                        ChunkWriter& out) override {
    if (rest_ == nullptr) {
      const Status status = GetSome(call, max_rows, out);
      if (status.ok()) return Progress{.is_over = next_ == keys_.size()};
      if (status.code() != Code::kInvalidArgument) return status;
      ScanTheRest();
    }
    return rest_->Step(call, max_rows, out);
  }

 private:
  Status GetSome(const grpcserver::Call& call, uint64_t max_rows, ChunkWriter& out) {
    if (!call.context.may_block && keys_.size() > kMaxHastyKeys) return WouldBlock();
    const auto wants_more = [&] { return out.rows() < max_rows && !out.is_full(); };
    const Instant deadline = SystemClock().Now() + kStepTime;
    std::vector<Row> rows;
    for (size_t timed = next_; next_ < keys_.size() && wants_more();) {
      const std::span<const std::string_view> left = std::span(keys_).subspan(next_);
      const auto keys = left.first(std::min(left.size(), batch_));
      if (keys.size() == 1 && next_ % kMaxPrefetchRows == 0 && left.size() >= kMinPrefetchRows) {
        terms_.data.Prefetch(terms_.table, left.first(std::min(left.size(), kMaxPrefetchRows)));
      }
      rows.resize(keys.size());
      STELE_RETURN_IF_ERROR(terms_.data.Get(call.context, terms_.table, keys, terms_.spec, rows));
      SizeNextBatch(rows, call.step_bytes / 4);
      // Those that do not fit are read again, so that a slow client holds none.
      for (auto row = rows.begin(); row != rows.end() && wants_more(); ++row, ++next_) {
        if (row->empty()) continue;
        STELE_RETURN_IF_ERROR(
            out.Add({row->key(), RowAccess::Cells(*row)}, *RowAccess::Names(*row)));
      }
      if (next_ - timed < kKeysPerClockReading) continue;
      if (SystemClock().Now() >= deadline) break;
      timed = next_;
    }
    return {};
  }

  // Batches grow only as the rows prove small.
  void SizeNextBatch(std::span<const Row> rows, size_t target_bytes) {
    size_t largest = 1;
    for (const Row& row : rows) largest = std::max(largest, RowAccess::Cells(row).size());
    batch_ = std::clamp<size_t>(target_bytes / largest, 1, std::min(8 * batch_, MaxBatch(terms_)));
  }

  // A get refuses a row a little short of Bigtable's limit. A scan takes it in parts, and meets any
  // other refusal again.
  void ScanTheRest() {
    std::vector<KeyRange> ranges;
    ranges.reserve(keys_.size() - next_);
    for (const std::string_view key : std::span(keys_).subspan(next_)) {
      ranges.push_back(KeyRange::Only(key));
    }
    if (terms_.spec.reversed) std::ranges::reverse(ranges);
    rest_ = NewRangeSource(terms_, std::move(ranges));
  }

  const ReadTerms& terms_;
  std::vector<std::string_view> keys_;  // In the order of the read.
  size_t next_ = 0;
  size_t batch_;
  std::unique_ptr<RowSource> rest_;
};

}  // namespace

std::unique_ptr<RowSource> NewKeySource(const ReadTerms& terms,
                                        std::vector<std::string_view> keys) {
  return std::make_unique<KeySource>(terms, std::move(keys));
}

}  // namespace stele::bigtable
