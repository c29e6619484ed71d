// Recent writes, by row. One thread at a time writes, and any number read meanwhile.
//
// A hash table finds a row, and a skip list orders the rows. To put one row in a big list waits for
// memory a dozen times, so new rows are only listed. Whoever next needs their order sorts them, and
// links them in one pass. If nobody scans, that happens once, in the flush.
//
// Each row points at a stack of runs (tablet/run.h). Nothing is ever
// changed or freed: merging runs pushes their replacement, and a reader at an earlier sequence
// follows `before` to the stack as it then was.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <mutex>
#include <string_view>

#include "base/prefetch.h"
#include "tablet/arena.h"
#include "tablet/row_parts.h"

namespace stele {

class Memtable {
 public:
  // Followed in memory by its run.
  struct Layer {
    Sequence sequence;    // Of the latest write in it.
    const Layer* before;  // The top of the stack before that write.
    const Layer* below;
    size_t bytes;

    std::string_view run() const { return {reinterpret_cast<const char*>(this + 1), bytes}; }
  };

  // Followed in memory by its key, and preceded by its links.
  class Node {
   public:
    std::string_view key() const { return {reinterpret_cast<const char*>(this + 1), key_bytes_}; }
    // Null at the end.
    const Node* next() const { return link(0).load(std::memory_order_acquire); }
    // The top of the stack as of `sequence`. Null if the row was not yet written.
    const Layer* TopAt(Sequence sequence) const {
      const Layer* top = top_.load(std::memory_order_acquire);
      while (top != nullptr && top->sequence > sequence) top = top->before;
      return top;
    }
    void AddTo(RowParts& parts, Sequence sequence) const {
      for (const Layer* layer = TopAt(sequence); layer != nullptr; layer = layer->below) {
        if (layer->bytes != 0) parts.AddRun(layer->run());
      }
    }
    // Asks the processor for what a scan will soon want. Each step relies on the one before it,
    // which the call for the previous node made.
    void Prefetch() const {
      const Node* second = next();
      if (second == nullptr) return;
      if (const Layer* top = second->top_.load(std::memory_order_acquire)) {
        PrefetchTail(top->run());
        if (top->below != nullptr) {
          stele::Prefetch(reinterpret_cast<uintptr_t>(top->below), 4 * kCacheLineBytes);
        }
      }
      if (const Node* third = second->next()) {
        __builtin_prefetch(third->top_.load(std::memory_order_relaxed));
        __builtin_prefetch(third->link(0).load(std::memory_order_relaxed));
      }
    }
    // How many layers the stack now has, or a great many. For the writer.
    size_t depth() const { return depth_; }

   private:
    friend class Memtable;

    // Until the node is in the skip list, the lowest leads to the node that was added before it.
    std::atomic<Node*>& link(size_t level) const {
      return *(reinterpret_cast<std::atomic<Node*>*>(const_cast<Node*>(this)) - 1 - level);
    }

    std::atomic<const Layer*> top_ = nullptr;
    uint32_t hash_ = 0;
    uint16_t key_bytes_ = 0;
    uint16_t depth_ = 0;
  };

  struct Write {
    const Node* row;
    const Layer* layer;
  };

  // An index needs it to list its writes.
  explicit Memtable(MemtableCharge& charge, bool lists_writes = false)
      : nodes_(charge), runs_(charge), lists_writes_(lists_writes) {}

  // For the writer. `hash` is Hash(row). Returns the row's node. REQUIRES: a row's sequences never
  // fall.
  Node& Insert(std::string_view row, uint64_t hash, Sequence sequence, std::string_view run);
  // Asks the processor for what an Insert of that row will want first.
  void ExpectInsert(uint64_t hash) const {
    if (const Index* index = index_.load(std::memory_order_relaxed)) {
      __builtin_prefetch(&index->slots[hash & index->mask]);
    }
  }
  // If `earlier` was scanned, this one probably will be. So its writer keeps it nearly in order.
  void Succeed(const Memtable& earlier) { expects_scans_ = earlier.was_scanned_; }
  // Replaces the top `count` layers by one, whose run may be empty.
  void ReplaceTop(Node& node, size_t count, std::string_view run);

  // These return null if there is no such row. A row may be newer than the reader's sequence.
  const Node* Find(std::string_view row, uint64_t hash) const;
  // These two first put the rows in order, under a lock that the writer never waits for.
  const Node* FirstFrom(std::string_view row) const;
  // If `row` is empty, the last of all.
  const Node* LastBefore(std::string_view row) const;
  // Whether that would take too long for a thread that must not wait.
  bool IsFarFromOrder() const { return UnorderedRows() > 4 * kRowsPerOrdering; }
  // The sequence of the latest write.
  Sequence newest() const { return newest_.load(std::memory_order_relaxed); }
  // The calls to Insert, in order, if it lists them. Some may be too new for the reader to see.
  uint32_t write_count() const { return write_count_.load(std::memory_order_acquire); }
  const Write& write(uint32_t number) const {
    const uint64_t place = number + kFirstListBytes / sizeof(Write);
    return lists_[ListOf(place)][place - std::bit_floor(place)];
  }

 private:
  // The writes are in lists that double in size.
  static constexpr size_t kFirstListBytes = 256;
  static size_t ListOf(uint64_t place) {
    return std::bit_width(place) - std::bit_width(kFirstListBytes / sizeof(Write));
  }

  static constexpr int64_t kRowsPerOrdering = 128;  // For a writer that expects scans.
  static constexpr size_t kMaxHeight = 12;
  using Path = std::array<Node*, kMaxHeight>;
  // Each level has a quarter of the nodes of the one below.
  static size_t HeightOf(uint32_t hash) {
    return std::min<size_t>(kMaxHeight, 1 + std::countl_zero(hash) / 2);
  }

  // A slot holds a node's address, with some bits of its hash above, or 0.
  struct Index {
    size_t mask;
    std::atomic<uint64_t>* slots;
  };

  std::atomic<Node*>& LinkOf(Node* node, size_t level) const {
    return node == nullptr ? head_[level] : node->link(level);
  }
  // Finds the last node that is below at each of the lowest `levels`, going on from `node`. Null
  // stands for the head.
  template <typename IsBelow>
  Node* Descend(IsBelow is_below, Node* node, size_t levels, Path* path) const;
  template <typename IsBelow>
  Node* LastBelow(IsBelow is_below) const;
  // Negative for a moment, if a row is put in order before the writer has counted it.
  int64_t UnorderedRows() const {
    const int64_t rows = rows_.load(std::memory_order_acquire);
    return rows - ordered_rows_.load(std::memory_order_acquire);
  }
  // These two REQUIRE order_mutex_. `path` leads to the node that was linked last, which is lower.
  void PutInOrder() const;
  void Link(Node& node, Path& path) const;
  Node& AddNode(std::string_view row, uint64_t hash);
  void AddToIndex(Node& node);
  void List(const Write& write);
  const Layer* NewLayer(const Layer& header, std::string_view run);

  // Nodes have an arena to themselves, so that a search stays within the processor's cache.
  Arena nodes_;
  Arena runs_;
  std::atomic<Node*> last_added_ = nullptr;
  std::atomic<int64_t> rows_ = 0;
  bool expects_scans_ = false;

  mutable std::mutex order_mutex_;  // For changing the next four, and the nodes' links.
  mutable std::array<std::atomic<Node*>, kMaxHeight> head_{};
  mutable std::atomic<size_t> height_ = 1;
  mutable const Node* last_ordered_ = nullptr;  // It and all added before it are in the skip list.
  mutable std::atomic<int64_t> ordered_rows_ = 0;
  mutable std::atomic<bool> was_scanned_ = false;

  std::atomic<const Index*> index_ = nullptr;
  std::atomic<Sequence> newest_ = 0;
  const bool lists_writes_;
  Write** lists_ = nullptr;
  std::atomic<uint32_t> write_count_ = 0;
};

}  // namespace stele
