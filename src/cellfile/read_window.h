// The stretch of a file that a reader has in memory, and the next one, which a helper may be
// reading.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "base/buffer.h"
#include "base/executor.h"
#include "cellfile/format.h"
#include "store/store.h"

namespace stele {

// For one thread. What it returns lasts until its next change. After an error it is empty.
class ReadWindow {
 public:
  // To copy this much from the kernel's cache costs less than handing the call to another thread.
  static constexpr uint64_t kMaxHastyBytes = uint64_t{80} << 10;

  bool empty() const { return bytes_.empty(); }
  size_t size() const { return bytes_.size(); }
  uint64_t end() const { return offset_ + bytes_.size(); }
  bool Holds(Extent extent) const { return extent.offset >= offset_ && extent.end() <= end(); }
  // REQUIRES: Holds(extent).
  std::string_view At(Extent extent) const {
    return bytes_.substr(extent.offset - offset_, extent.bytes);
  }

  // Without `may_block`, it takes up to kMaxHastyBytes, and only from the kernel's cache.
  Status Read(const ObjectReader& object, Extent extent, bool may_block);
  void Clear() {
    bytes_ = {};
    next_.reset();
  }
  // Also frees the buffers, if they are big.
  void Trim() {
    Clear();
    scratch_.Reset(size_t{64} << 10);
    if (spare_.capacity() + joint_.capacity() != 0) [[unlikely]] {
      spare_ = Buffer();
      joint_ = Buffer();
    }
  }

  // Asks a helper for the `bytes` from end().
  void ReadNext(std::shared_ptr<const ObjectReader> object, size_t bytes, Executor& helpers,
                TaskScope& tasks);
  // Whether the extent starts in this stretch or the next, and ends in the next.
  bool NextReaches(Extent extent) const;
  // Moves to the next stretch, and returns the extent. If no helper has begun the read, it makes
  // that itself, and so never waits for a busy executor. REQUIRES: NextReaches(extent).
  Result<std::string_view> Slide(Extent extent);

 private:
  struct Next;

  Buffer scratch_;
  std::string_view bytes_;  // In scratch_.
  uint64_t offset_ = 0;
  std::shared_ptr<Next> next_;
  Buffer spare_;  // For the next stretch but one.
  Buffer joint_;  // An extent that lay across two.
};

}  // namespace stele
