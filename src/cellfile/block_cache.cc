#include "cellfile/block_cache.h"

#include <malloc.h>

#include <cstdlib>
#include <memory>
#include <new>
#include <thread>

namespace stele {
namespace {

constexpr uint8_t kMaxUses = 3;

size_t Aligned(size_t bytes) {
  return (bytes + alignof(CachedBlock) - 1) / alignof(CachedBlock) * alignof(CachedBlock);
}

}  // namespace

BlockRef BlockRef::Allocate(uint32_t bytes, uint32_t child_count, PageHeap* heap) {
  const size_t needed =
      Aligned(bytes) + sizeof(CachedBlock) + Aligned(child_count * sizeof(CacheSlot));
  const size_t paged = heap != nullptr ? PageHeap::RoundUp(needed) : 0;
  void* memory =
      paged != 0 ? heap->Allocate(paged) : std::aligned_alloc(alignof(CachedBlock), needed);
  if (memory == nullptr) throw std::bad_alloc();
  auto* block = new (static_cast<char*>(memory) + Aligned(bytes)) CachedBlock;
  block->size_ = bytes;
  block->child_count_ = child_count;
  block->charge_ = static_cast<uint32_t>(paged != 0 ? paged : malloc_usable_size(memory));
  block->heap_ = paged != 0 ? heap : nullptr;
  std::uninitialized_default_construct_n(block->children().data(), child_count);
  return BlockRef(block);
}

void BlockRef::Free(CachedBlock* block) {
  char* const memory = reinterpret_cast<char*>(block) - Aligned(block->size_);
  if (block->heap_ != nullptr) return block->heap_->Free(memory, block->charge_);
  std::free(memory);
}

CachedBlock* CacheSlot::Lock() {
  while (true) {
    uintptr_t word = word_.load(std::memory_order_relaxed);
    if (word == 0 || (word & kGhost) != 0) return nullptr;
    if ((word & kLocked) != 0) {
      std::this_thread::yield();
    } else if (word_.compare_exchange_weak(word, word | kLocked, std::memory_order_acquire)) {
      return reinterpret_cast<CachedBlock*>(word);
    }
  }
}

BlockRef CacheSlot::Hold() {
  CachedBlock* block = Lock();
  if (block == nullptr) return {};
  block->references_.fetch_add(1, std::memory_order_relaxed);
  word_.store(reinterpret_cast<uintptr_t>(block), std::memory_order_release);
  return BlockRef(block);
}

BlockRef CacheSlot::Find() {
  BlockRef block = Hold();
  if (!block) return block;
  if (const uint8_t uses = block->uses_.load(std::memory_order_relaxed); uses < kMaxUses) {
    block->uses_.store(uses + 1, std::memory_order_relaxed);
  }
  return block;
}

void BlockCache::Insert(CacheSlot& slot, const BlockRef& block, const CachedBlock* parent,
                        CachePolicy policy) {
  if (policy == CachePolicy::kNever || block->charge_ > capacity_bytes_ / 2) return;
  if (policy == CachePolicy::kIfRoom && !HasRoomFor(block->charge_)) return;
  const std::lock_guard lock(mutex_);
  // Only a cached parent empties its slots before it goes.
  if (parent != nullptr && parent->slot_ == nullptr) return;
  const uintptr_t word = slot.word_.load(std::memory_order_relaxed);
  const bool is_ghost = (word & CacheSlot::kGhost) != 0;
  if (word != 0 && !is_ghost) return;

  QueueName queue = kProbation;
  if (policy == CachePolicy::kFavoured) {
    queue = kFavoured;
  } else if (policy == CachePolicy::kLeaf) {
    queue = kLeaves;
  } else if (is_ghost && evictions_ - (word >> 2) <= queues_[kMain].count) {
    queue = kMain;
  }
  block->references_.fetch_add(1, std::memory_order_relaxed);
  block->slot_ = &slot;
  Push(block.get(), queue);
  used_bytes_.fetch_add(block->charge_, std::memory_order_relaxed);
  slot.word_.store(reinterpret_cast<uintptr_t>(block.get()), std::memory_order_release);
  EvictToFit();
}

void BlockCache::Erase(std::span<CacheSlot> slots) {
  for (CacheSlot& slot : slots) {
    const std::lock_guard lock(mutex_);
    Remove(slot, 0);
  }
}

void BlockCache::SetCapacity(size_t bytes) {
  capacity_bytes_.store(bytes, std::memory_order_relaxed);
  if (HasRoomFor(0)) return;
  const std::lock_guard lock(mutex_);
  EvictToFit();
}

void BlockCache::Push(CachedBlock* block, QueueName name) {
  Queue& queue = queues_[name];
  block->queue_ = name;
  block->older_ = queue.newest;
  block->newer_ = nullptr;
  (queue.newest != nullptr ? queue.newest->newer_ : queue.oldest) = block;
  queue.newest = block;
  queue.bytes += block->charge_;
  ++queue.count;
}

void BlockCache::Unlink(CachedBlock* block) {
  Queue& queue = queues_[block->queue_];
  (block->older_ != nullptr ? block->older_->newer_ : queue.oldest) = block->newer_;
  (block->newer_ != nullptr ? block->newer_->older_ : queue.newest) = block->older_;
  queue.bytes -= block->charge_;
  --queue.count;
}

void BlockCache::Remove(CacheSlot& slot, uintptr_t leave) {
  const BlockRef block(slot.Lock());
  if (!block) return;
  slot.word_.store(leave, std::memory_order_release);
  block->slot_ = nullptr;
  Unlink(block.get());
  used_bytes_.fetch_sub(block->charge_, std::memory_order_relaxed);
  for (CacheSlot& child : block->children()) Remove(child, 0);
}

BlockCache::QueueName BlockCache::QueueToEvictFrom() const {
  const size_t data_bytes = queues_[kProbation].bytes + queues_[kMain].bytes;
  const size_t leaf_bytes = queues_[kLeaves].bytes;
  if (queues_[kFavoured].bytes > 3 * (data_bytes + leaf_bytes)) return kFavoured;
  if (data_bytes == 0 || 100 * leaf_bytes > leaf_percent_ * (data_bytes + leaf_bytes)) {
    return kLeaves;
  }
  return queues_[kProbation].bytes > data_bytes / 10 ? kProbation : kMain;
}

void BlockCache::EvictToFit() {
  while (!HasRoomFor(0)) {
    const QueueName from = QueueToEvictFrom();
    CachedBlock* block = queues_[from].oldest;
    const uint8_t uses = block->uses_.load(std::memory_order_relaxed);
    if (uses == 0) {
      Remove(*block->slot_, from == kProbation ? ++evictions_ << 2 | CacheSlot::kGhost : 0);
      continue;
    }
    block->uses_.store(uses - 1, std::memory_order_relaxed);
    Unlink(block);
    Push(block, from == kProbation ? kMain : from);
  }
}

}  // namespace stele
