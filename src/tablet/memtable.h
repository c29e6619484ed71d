// Recent writes, by row. One thread at a time writes, and any number read without a lock.
//
// A hash table finds a row and a skip list orders the rows, so a write to a row that is already
// here touches only the first. Each row points at a stack of runs (tablet/run.h). Nothing is ever
// changed or freed: merging runs pushes their replacement, and a reader at an earlier sequence
// follows `before` to the stack as it then was.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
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
  // Replaces the top `count` layers by one, whose run may be empty.
  void ReplaceTop(Node& node, size_t count, std::string_view run);

  // These return null if there is no such row. A row may be newer than the reader's sequence.
  const Node* Find(std::string_view row, uint64_t hash) const;
  const Node* FirstFrom(std::string_view row) const;
  // If `row` is empty, the last of all.
  const Node* LastBefore(std::string_view row) const;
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

  static constexpr size_t kMaxHeight = 12;
  // A slot holds a node's address, with some bits of its hash above, or 0.
  struct Index {
    size_t mask;
    std::atomic<uint64_t>* slots;
  };

  std::atomic<Node*>& LinkOf(Node* node, size_t level) const {
    return node == nullptr ? head_[level] : node->link(level);
  }
  // The last node below `row` at each level; null stands for the head.
  template <typename IsBelow>
  Node* Descend(IsBelow is_below, Node** path) const;
  Node& AddNode(std::string_view row, uint64_t hash);
  void AddToIndex(Node& node);
  void List(const Write& write);
  const Layer* NewLayer(const Layer& header, std::string_view run);

  // Nodes have an arena to themselves, so that a search stays within the processor's cache.
  Arena nodes_;
  Arena runs_;
  mutable std::array<std::atomic<Node*>, kMaxHeight> head_{};
  std::atomic<size_t> height_ = 1;
  std::atomic<const Index*> index_ = nullptr;
  std::atomic<Sequence> newest_ = 0;
  size_t rows_ = 0;
  const bool lists_writes_;
  Write** lists_ = nullptr;
  std::atomic<uint32_t> write_count_ = 0;
};

}  // namespace stele
