// A sorted array of (key, body): the shape of data blocks and of both levels of the index.
//
//   block := bodies | keys | (u32 key offset, u32 body offset) x (count + 1) | u32 count
//
// Offsets are from the start, and each item ends where the next begins. All that a search touches
// lies together at the tail.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/prefetch.h"
#include "model/piece.h"

namespace stele {

// A view of bytes that have passed IsWellFormed.
class Block {
 public:
  // About the keys and offsets of a data block.
  static constexpr size_t kUsualDirectoryBytes = 192;

  static bool IsWellFormed(std::string_view bytes);

  Block() = default;
  explicit Block(std::string_view bytes)
      : start_(bytes.data()),
        count_(LoadFixed<uint32_t>(bytes.end() - sizeof(uint32_t))),
        ends_(bytes.end() - sizeof(uint32_t) - kEndsBytes * (count_ + 1)) {}

  uint32_t count() const { return count_; }
  std::string_view key(uint32_t index) const { return Part(index, 0); }
  std::string_view body(uint32_t index) const { return Part(index, sizeof(uint32_t)); }

  // Asks the processor for what says where an item's key and body are.
  void PrefetchPlace(uint32_t index) const {
    Prefetch(reinterpret_cast<uintptr_t>(ends_ + kEndsBytes * index), 2 * kEndsBytes);
  }

  // The first index for which `is_before` is false. It must be true of a prefix only.
  template <typename Predicate>
  uint32_t PartitionPoint(Predicate is_before) const {
    uint32_t low = 0;
    for (uint32_t high = count_; low < high;) {
      const uint32_t middle = (low + high) / 2;
      if (is_before(middle)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
  uint32_t LowerBound(std::string_view target) const {
    return PartitionPoint([&](uint32_t index) { return CompareBytes(key(index), target) < 0; });
  }

 private:
  static constexpr size_t kEndsBytes = 2 * sizeof(uint32_t);

  std::string_view Part(uint32_t index, size_t field) const {
    const char* at = ends_ + kEndsBytes * index + field;
    const auto from = LoadFixed<uint32_t>(at);
    return {start_ + from, LoadFixed<uint32_t>(at + kEndsBytes) - from};
  }

  const char* start_ = nullptr;
  uint32_t count_ = 0;
  const char* ends_ = nullptr;
};

class BlockBuilder {
 public:
  // What an item takes beyond its key and body.
  static constexpr size_t kItemOverheadBytes = 8;

  void Add(std::string_view key, std::string_view body);
  // Lasts until Clear.
  std::string_view Finish();
  void Clear();

  size_t count() const { return ends_.size(); }
  // What Finish would return.
  size_t bytes() const {
    return bytes_.size() + keys_.size() + kItemOverheadBytes * (count() + 1) + 4;
  }

 private:
  struct Ends {
    uint32_t key;
    uint32_t body;
  };

  Buffer bytes_;
  Buffer keys_;
  std::vector<Ends> ends_;
};

}  // namespace stele
