// Memory for memtables, and the count of it.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <span>
#include <vector>

#include "base/page_heap.h"

namespace stele {

// The bytes in all of a node's memtables.
struct MemtableMeter {
  PageHeap& heap;  // Where they come from.
  std::atomic<size_t> unflushed_bytes = 0;
  // Those, and the flushed ones that scans still read.
  std::atomic<size_t> held_bytes = 0;
  // What transactions' notes take. It is counted as held too.
  std::atomic<size_t> intent_bytes = 0;
};

// One owner's share of a MemtableMeter. Thread-safe.
class MemtableCharge {
 public:
  explicit MemtableCharge(MemtableMeter& meter) : meter_(meter) {}
  MemtableCharge(const MemtableCharge&) = delete;
  MemtableCharge& operator=(const MemtableCharge&) = delete;
  ~MemtableCharge() {
    MarkFlushed();
    meter_.held_bytes -= bytes_;
  }

  // REQUIRES: not marked flushed.
  void Add(size_t bytes) {
    bytes_ += bytes;
    meter_.unflushed_bytes += bytes;
    meter_.held_bytes += bytes;
  }
  void MarkFlushed() {
    if (!flushed_.exchange(true)) meter_.unflushed_bytes -= bytes_;
  }
  PageHeap& heap() const { return meter_.heap; }
  size_t bytes() const { return bytes_.load(std::memory_order_relaxed); }

 private:
  MemtableMeter& meter_;
  std::atomic<size_t> bytes_ = 0;
  std::atomic<bool> flushed_ = false;
};

// Hands out memory aligned to 8 bytes, and frees it all at once. For one thread at a time.
class Arena {
 public:
  explicit Arena(MemtableCharge& charge) : charge_(charge) {}
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena() {
    for (const std::span<char> chunk : chunks_) charge_.heap().Free(chunk.data(), chunk.size());
  }

  char* Allocate(size_t bytes) {
    bytes = (bytes + 7) / 8 * 8;
    if (bytes > left_) [[unlikely]] {
      // Chunks start small, since a node may have thousands of nearly empty memtables.
      chunk_bytes_ = std::min(chunk_bytes_ * 2, kMaxChunkBytes);
      if (bytes > chunk_bytes_ / 8) return NewChunk(bytes);
      next_ = NewChunk(chunk_bytes_);
      left_ = chunk_bytes_;
    }
    left_ -= bytes;
    next_ += bytes;
    return next_ - bytes;
  }

 private:
  static constexpr size_t kMaxChunkBytes = size_t{64} << 10;

  char* NewChunk(size_t bytes) {
    bytes = PageHeap::RoundUp(bytes);
    charge_.Add(bytes);
    return chunks_.emplace_back(charge_.heap().Allocate(bytes), bytes).data();
  }

  MemtableCharge& charge_;
  std::vector<std::span<char>> chunks_;
  size_t chunk_bytes_ = 256;
  char* next_ = nullptr;
  size_t left_ = 0;
};

}  // namespace stele
