#include "tablet/memtable.h"

#include <endian.h>

#include <bit>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace stele {
namespace {

constexpr unsigned kAddressBits = 48;
constexpr uint64_t kAddressMask = (uint64_t{1} << kAddressBits) - 1;

// A node keeps the low 32 bits of its hash. Their low end picks a slot, and their high end tags it.
uint64_t Tag(uint64_t hash) { return hash >> 16 << kAddressBits; }

Memtable::Node* NodeIn(uint64_t slot) {
  return reinterpret_cast<Memtable::Node*>(slot & kAddressMask);
}

auto KeysBelow(std::string_view row) {
  return [row](std::string_view key) { return CompareBytes(key, row) < 0; };
}

// How far ahead a pass over scattered nodes asks the processor for them.
constexpr size_t kNodesAhead = 16;

struct SortedNode {
  uint64_t head = 0;  // The first bytes of its key after those that all share.
  Memtable::Node* node = nullptr;
};

// Only keys whose heads are equal are looked at again.
void SortByKey(std::span<SortedNode> nodes) {
  if (nodes.size() < 2) return;
  std::string_view shared = nodes.front().node->key();
  for (const SortedNode& sorted : nodes) {
    const std::string_view key = sorted.node->key();
    if (!key.starts_with(shared)) shared = {shared.begin(), std::ranges::mismatch(shared, key).in1};
  }
  for (SortedNode& sorted : nodes) {
    sorted.node->key().copy(reinterpret_cast<char*>(&sorted.head), sizeof sorted.head,
                            shared.size());
    sorted.head = be64toh(sorted.head);
  }
  std::ranges::sort(nodes, [](const SortedNode& a, const SortedNode& b) {
    return a.head != b.head ? a.head < b.head : CompareBytes(a.node->key(), b.node->key()) < 0;
  });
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
Memtable::Node* Memtable::Descend(IsBelow is_below, Node* node, size_t levels, Path* path) const {
  Node* not_below = nullptr;
  for (size_t level = levels; level-- > 0;) {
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
    if (path != nullptr) (*path)[level] = node;
  }
  return node;
}

template <typename IsBelow>
Memtable::Node* Memtable::LastBelow(IsBelow is_below) const {
  if (!was_scanned_.load(std::memory_order_relaxed)) was_scanned_ = true;
  if (UnorderedRows() > 0) {
    const std::lock_guard lock(order_mutex_);
    PutInOrder();
  }
  return Descend(is_below, nullptr, height_.load(std::memory_order_relaxed), nullptr);
}

const Memtable::Node* Memtable::FirstFrom(std::string_view row) const {
  const auto is_below = KeysBelow(row);
  const Node* node = LinkOf(LastBelow(is_below), 0).load(std::memory_order_acquire);
  // Another thread may have just put more rows in between.
  while (node != nullptr && is_below(node->key())) node = node->next();
  return node;
}

const Memtable::Node* Memtable::LastBefore(std::string_view row) const {
  return LastBelow(
      [row](std::string_view key) { return row.empty() || CompareBytes(key, row) < 0; });
}

void Memtable::PutInOrder() const {
  Node* const last = last_added_.load(std::memory_order_acquire);
  std::vector<SortedNode> nodes;
  nodes.reserve(static_cast<size_t>(UnorderedRows() + 1));
  for (Node* node = last; node != last_ordered_;
       node = node->link(0).load(std::memory_order_relaxed)) {
    nodes.push_back({.node = node});
  }
  SortByKey(nodes);
  Path path{};
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (i + kNodesAhead < nodes.size()) __builtin_prefetch(&nodes[i + kNodesAhead].node->link(0));
    Link(*nodes[i].node, path);
  }
  last_ordered_ = last;
  ordered_rows_.fetch_add(std::ssize(nodes), std::memory_order_release);
}

void Memtable::Link(Node& node, Path& path) const {
  const auto is_below = KeysBelow(node.key());
  // If the path is right at one level, it is right at all above.
  size_t stale_levels = 0;
  for (; stale_levels < kMaxHeight; ++stale_levels) {
    const Node* next = LinkOf(path[stale_levels], stale_levels).load(std::memory_order_relaxed);
    if (next == nullptr || !is_below(next->key())) break;
  }
  if (stale_levels > 0) Descend(is_below, path[stale_levels - 1], stale_levels, &path);

  const size_t height = HeightOf(node.hash_);
  if (height > height_.load(std::memory_order_relaxed)) {
    height_.store(height, std::memory_order_relaxed);
  }
  for (size_t level = 0; level < height; ++level) {
    std::atomic<Node*>& link = LinkOf(std::exchange(path[level], &node), level);
    node.link(level).store(link.load(std::memory_order_relaxed), std::memory_order_relaxed);
    link.store(&node, std::memory_order_release);
  }
}

Memtable::Node& Memtable::AddNode(std::string_view row, uint64_t hash) {
  const size_t height = HeightOf(static_cast<uint32_t>(hash));
  const size_t link_bytes = height * sizeof(std::atomic<Node*>);
  char* memory = nodes_.Allocate(link_bytes + sizeof(Node) + row.size());
  std::uninitialized_value_construct_n(reinterpret_cast<std::atomic<Node*>*>(memory), height);
  Node* node = new (memory + link_bytes) Node;
  node->hash_ = static_cast<uint32_t>(hash);
  node->key_bytes_ = static_cast<uint16_t>(row.size());
  StoreBytes(memory + link_bytes + sizeof(Node), row);
  AddToIndex(*node);

  node->link(0).store(last_added_.load(std::memory_order_relaxed), std::memory_order_relaxed);
  last_added_.store(node, std::memory_order_release);
  rows_.store(rows_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  if ((expects_scans_ || was_scanned_.load(std::memory_order_relaxed)) &&
      UnorderedRows() >= kRowsPerOrdering) {
    if (const std::unique_lock lock(order_mutex_, std::try_to_lock); lock) PutInOrder();
  }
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
  if (static_cast<size_t>(rows_.load(std::memory_order_relaxed) + 1) * 2 > capacity) {
    // A reader may go on with the old table: it lacks only rows that are too new to be seen.
    const size_t count = std::max<size_t>(8, capacity * (capacity < 65536 ? 4 : 2));
    auto* slots = reinterpret_cast<std::atomic<uint64_t>*>(nodes_.Allocate(count * 8));
    std::uninitialized_value_construct_n(slots, count);
    const Index* bigger = new (nodes_.Allocate(sizeof(Index))) Index{count - 1, slots};
    for (size_t at = 0; at < capacity; ++at) {
      const size_t ahead = (at + 2 * kNodesAhead) & index->mask;
      __builtin_prefetch(NodeIn(index->slots[ahead].load(std::memory_order_relaxed)));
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
