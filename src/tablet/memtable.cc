#include "tablet/memtable.h"

#include <bit>
#include <memory>

namespace stele {
namespace {

constexpr unsigned kAddressBits = 48;
constexpr uint64_t kAddressMask = (uint64_t{1} << kAddressBits) - 1;

// A node keeps the low 32 bits of its hash. Their low end picks a slot, and their high end tags it.
uint64_t Tag(uint64_t hash) { return hash >> 16 << kAddressBits; }

Memtable::Node* NodeIn(uint64_t slot) {
  return reinterpret_cast<Memtable::Node*>(slot & kAddressMask);
}

}  // namespace

const Memtable::Node* Memtable::Find(std::string_view row, uint64_t hash) const {
  const Index* index = index_.load(std::memory_order_acquire);
  if (index == nullptr) return nullptr;
  for (size_t at = hash & index->mask;; at = (at + 1) & index->mask) {
    const uint64_t slot = index->slots[at].load(std::memory_order_acquire);
    if (slot == 0) return nullptr;
    if ((slot & ~kAddressMask) == Tag(hash) && NodeIn(slot)->key() == row) return NodeIn(slot);
  }
}

template <typename IsBelow>
Memtable::Node* Memtable::Descend(IsBelow is_below, Node** path) const {
  Node* node = nullptr;
  Node* not_below = nullptr;
  for (size_t level = height_.load(std::memory_order_relaxed); level-- > 0;) {
    while (true) {
      Node* next = LinkOf(node, level).load(std::memory_order_acquire);
      // In case the search goes down from here, the two misses of the cache overlap.
      if (level > 0) __builtin_prefetch(LinkOf(node, level - 1).load(std::memory_order_relaxed));
      if (next == nullptr || next == not_below || !is_below(next->key())) {
        not_below = next;
        break;
      }
      node = next;
    }
    if (path != nullptr) path[level] = node;
  }
  return node;
}

const Memtable::Node* Memtable::FirstFrom(std::string_view row) const {
  const auto is_below = [row](std::string_view key) { return CompareBytes(key, row) < 0; };
  const Node* node = LinkOf(Descend(is_below, nullptr), 0).load(std::memory_order_acquire);
  // The writer may have just put more rows in between.
  while (node != nullptr && is_below(node->key())) node = node->next();
  return node;
}

const Memtable::Node* Memtable::LastBefore(std::string_view row) const {
  return Descend([row](std::string_view key) { return row.empty() || CompareBytes(key, row) < 0; },
                 nullptr);
}

Memtable::Node& Memtable::AddNode(std::string_view row, uint64_t hash) {
  // The hash is as good as a random number: each level has a quarter of the nodes of the one below.
  const size_t height = std::min<size_t>(kMaxHeight, 1 + std::countl_zero(hash) / 2);
  const size_t link_bytes = height * sizeof(std::atomic<Node*>);
  char* memory = nodes_.Allocate(link_bytes + sizeof(Node) + row.size());
  Node* node = new (memory + link_bytes) Node;
  node->hash_ = static_cast<uint32_t>(hash);
  node->key_bytes_ = static_cast<uint16_t>(row.size());
  StoreBytes(memory + link_bytes + sizeof(Node), row);

  std::array<Node*, kMaxHeight> path{};
  Descend([row](std::string_view key) { return CompareBytes(key, row) < 0; }, path.data());
  if (height > height_.load(std::memory_order_relaxed)) {
    height_.store(height, std::memory_order_relaxed);
  }
  for (size_t level = 0; level < height; ++level) {
    std::atomic<Node*>& link = LinkOf(path[level], level);
    std::construct_at(&node->link(level), link.load(std::memory_order_relaxed));
    link.store(node, std::memory_order_release);
  }
  AddToIndex(*node);
  return *node;
}

void Memtable::AddToIndex(Node& node) {
  const auto place = [](const Index& index, Node* placed) {
    size_t at = placed->hash_ & index.mask;
    while (index.slots[at].load(std::memory_order_relaxed) != 0) at = (at + 1) & index.mask;
    index.slots[at].store(Tag(placed->hash_) | reinterpret_cast<uintptr_t>(placed),
                          std::memory_order_release);
  };
  const Index* index = index_.load(std::memory_order_relaxed);
  const size_t capacity = index == nullptr ? 0 : index->mask + 1;
  if (++rows_ * 2 > capacity) {
    // A reader may go on with the old table: it lacks only rows that are too new to be seen.
    const size_t count = std::max<size_t>(8, capacity * (capacity < 65536 ? 4 : 2));
    auto* slots = reinterpret_cast<std::atomic<uint64_t>*>(nodes_.Allocate(count * 8));
    std::uninitialized_value_construct_n(slots, count);
    const Index* bigger = new (nodes_.Allocate(sizeof(Index))) Index{count - 1, slots};
    for (size_t at = 0; at < capacity; ++at) {
      const uint64_t slot = index->slots[at].load(std::memory_order_relaxed);
      if (slot != 0) place(*bigger, NodeIn(slot));
    }
    index_.store(index = bigger, std::memory_order_release);
  }
  place(*index, &node);
}

void Memtable::List(const Write& write) {
  const uint32_t count = write_count_.load(std::memory_order_relaxed);
  const uint64_t place = count + kFirstListBytes / sizeof(Write);
  if (count == 0) lists_ = reinterpret_cast<Write**>(nodes_.Allocate(32 * sizeof(void*)));
  Write*& list = lists_[ListOf(place)];
  if (std::has_single_bit(place)) {
    list = reinterpret_cast<Write*>(nodes_.Allocate(place * sizeof(Write)));
  }
  list[place - std::bit_floor(place)] = write;
  write_count_.store(count + 1, std::memory_order_release);
}

const Memtable::Layer* Memtable::NewLayer(const Layer& header, std::string_view run) {
  char* memory = runs_.Allocate(sizeof(Layer) + run.size());
  StoreBytes(memory + sizeof(Layer), run);
  return new (memory) Layer{header.sequence, header.before, header.below, run.size()};
}

Memtable::Node& Memtable::Insert(std::string_view row, uint64_t hash, Sequence sequence,
                                 std::string_view run) {
  Node* node = const_cast<Node*>(Find(row, hash));
  if (node == nullptr) node = &AddNode(row, hash);
  const Layer* top = node->top_.load(std::memory_order_relaxed);
  top = NewLayer({sequence, top, top, 0}, run);
  node->top_.store(top, std::memory_order_release);
  if (lists_writes_) List({node, top});
  if (node->depth_ < UINT16_MAX) ++node->depth_;
  newest_.store(std::max(sequence, newest()), std::memory_order_relaxed);
  return *node;
}

void Memtable::ReplaceTop(Node& node, size_t count, std::string_view run) {
  const Layer* top = node.top_.load(std::memory_order_relaxed);
  const Layer* rest = top;
  for (size_t i = 0; i < count; ++i) rest = rest->below;
  node.top_.store(NewLayer({top->sequence, top->before, rest, 0}, run), std::memory_order_release);
  if (node.depth_ < UINT16_MAX) node.depth_ = static_cast<uint16_t>(node.depth_ + 1 - count);
}

}  // namespace stele
