// Records in memory: as they arrive, and sorted.
#pragma once

#include <span>
#include <vector>

#include "base/page_heap.h"
#include "bulk/run.h"

namespace stele::bulk {

// Records back to back, in memory of a fixed size.
class Slab {
 public:
  Slab() = default;
  // REQUIRES: `bytes` came from PageHeap::RoundUp.
  Slab(PageHeap& heap, size_t bytes) : memory_(heap.Allocate(bytes), {&heap, bytes}) {}

  bool Fits(const records::Record& record) const {
    return memory_ != nullptr && used_ + MaxHeldBytes(record) <= capacity();
  }
  void Add(const records::Record& record) {
    used_ = static_cast<size_t>(StoreRecord(memory_.get() + used_, record) - memory_.get());
    ++count_;
  }

  std::string_view bytes() const { return {memory_.get(), used_}; }
  size_t capacity() const { return memory_.get_deleter().bytes; }
  size_t count() const { return count_; }

 private:
  struct Release {
    PageHeap* heap;
    size_t bytes;

    void operator()(char* memory) const { heap->Free(memory, bytes); }
  };

  std::unique_ptr<char, Release> memory_{nullptr, {}};
  size_t used_ = 0;
  size_t count_ = 0;
};

class MemoryRun final : public SortedRun {
 public:
  struct Item {
    uint64_t digit = 0;  // What the sort last compared it by.
    std::string_view bytes;

    std::string_view row() const { return ByteReader(bytes).String(); }
    records::Record record() const {
      ByteReader reader(bytes);
      return LoadRecord(reader);
    }
  };

  // What the slab will take as part of a run.
  static size_t CostOf(const Slab& slab) { return slab.capacity() + slab.count() * sizeof(Item); }

  explicit MemoryRun(std::vector<Slab> slabs);

  std::span<const Item> items() const { return items_; }
  uint64_t bytes() const { return bytes_; }
  Result<std::unique_ptr<RunCursor>> Seek(std::string_view row, Buffer& scratch) const override;

 private:
  const std::vector<Slab> slabs_;
  std::vector<Item> items_;
  uint64_t bytes_ = 0;
};

// For a walk through sorted items, whose bytes lie anywhere.
inline void PrefetchAhead(std::span<const MemoryRun::Item> items, size_t index) {
  constexpr size_t kDistance = 8;
  if (index + kDistance < items.size()) __builtin_prefetch(items[index + kDistance].bytes.data());
}

}  // namespace stele::bulk
