// Packs an R-tree from the top down: it halves the entries across their widest axis, again and
// again, always between two nodes. So every node is full and squarish, and so is any stretch of
// leaves, which is what a read from a remote store brings. Going by rank, it needs no grid that
// skewed data or one stray value could spoil.
//
// Entries that do not fit in memory are sorted along the first axis, and cut into slabs that do.
#include <algorithm>
#include <bit>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cstring>

#include "base/errors.h"
#include "base/together.h"
#include "index/box_nodes.h"
#include "index/select.h"
#include "index/tree_builder.h"

namespace stele::index {
namespace {

constexpr size_t kSampledEntries = 32;
// Axes whose spreads differ by more than this are taken to be in different units.
constexpr double kMaxAspect = 16;
// With fewer entries than this, half of the work is not worth waking a thread for.
constexpr size_t kEntriesToShare = size_t{1} << 17;

// A number that sorts as `value` does.
uint32_t Ordered(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return bits ^ (static_cast<uint32_t>(static_cast<int32_t>(bits) >> 31) | 0x8000'0000);
}

template <size_t kAxes>
class BoxTreeBuilder final : public TreeBuilder {
 public:
  explicit BoxTreeBuilder(size_t memory_bytes) : memory_bytes_(memory_bytes) {}

  size_t Add(const Entry& cell, RowNumber row) override {
    if (!FindBox(cell, kAxes, found_)) return 0;
    MakeRoom(items_, memory_bytes_);
    Item& item = items_.emplace_back();
    std::copy_n(found_.begin(), 2 * kAxes, item.edges.begin());
    item.row = row;
    return sizeof(Item);
  }

  Status SpillTo(Spill& spill) override {
    ChooseUnits();
    const auto key_of = [](const Item& item) { return Ordered(item.Key(0)); };
    boost::sort::pdqsort_branchless(
        items_.begin(), items_.end(),
        [&key_of](const Item& a, const Item& b) { return key_of(a) < key_of(b); });
    for (const Item& item : items_) {
      const auto key = std::bit_cast<std::array<char, 4>>(__builtin_bswap32(key_of(item)));
      STELE_RETURN_IF_ERROR(
          spill.Add({key.data(), key.size()}, {reinterpret_cast<const char*>(&item), sizeof item}));
    }
    items_ = std::vector<Item>();
    return {};
  }

  Result<std::string> Pack(const Packing& packing) override {
    packing_ = &packing;
    per_leaf_ = packing.leaf_bytes / sizeof(Item);
    if (packing.spill != nullptr) STELE_RETURN_IF_ERROR(TileSlabs());
    ChooseUnits();
    STELE_RETURN_IF_ERROR(TileSlab());
    items_ = std::vector<Item>();
    AddUpperLevels(kAxes, inner_);
    return std::move(inner_);
  }

 private:
  struct Item {
    // Twice its centre. The first may be infinite.
    float Key(size_t axis) const { return edges[axis] + edges[kAxes + axis]; }
    double Centre(size_t axis) const { return double{edges[axis]} + edges[kAxes + axis]; }

    std::array<float, 2 * kAxes> edges;
    RowNumber row;
  };

  // How many entries lie under each child of a node that has `count` under it.
  size_t UnderEachChild(size_t count) const {
    size_t each = per_leaf_;
    while (each * kFanOut < count) each *= kFanOut;
    return each;
  }

  // Leaves the last slab in items_.
  Status TileSlabs() {
    const size_t most = std::max(memory_bytes_ / sizeof(Item), per_leaf_);
    const size_t slab = most - most % UnderEachChild(most);
    items_.reserve(slab);
    return packing_->spill->Merge(packing_->runs,
                                  [&](std::string_view /*key*/, std::string_view item) {
                                    items_.push_back(LoadFixed<Item>(item.begin()));
                                    return items_.size() < slab ? Status() : TileSlab();
                                  });
  }

  // Empties items_.
  Status TileSlab() {
    Arrange(items_);
    for (std::span<const Item> left = items_; !left.empty();) {
      const size_t count = std::min(left.size(), per_leaf_);
      STELE_RETURN_IF_ERROR(WriteLeaf(left.first(count)));
      left = left.subspan(count);
    }
    items_.clear();
    return {};
  }

  // From the spread of the middle half of the first entries that it is asked about.
  void ChooseUnits() {
    if (units_[0] != 0 || items_.empty()) return;
    std::vector<double> centres;
    for (size_t axis = 0; axis < kAxes; ++axis) {
      centres.clear();
      for (size_t at = 0; at < items_.size(); at += items_.size() / 256 + 1) {
        centres.push_back(items_[at].Centre(axis));
      }
      std::ranges::sort(centres);
      units_[axis] = centres[centres.size() * 3 / 4] - centres[centres.size() / 4];
    }
    const double widest = std::ranges::max(units_);
    for (double& unit : units_) {
      if (unit == 0 || unit * kMaxAspect > widest) unit = widest > 0 ? widest : 1;
    }
  }

  size_t WidestAxis(std::span<const Item> items) const {
    std::array<double, kAxes> spreads{};
    for (size_t axis = 0; axis < kAxes; ++axis) {
      double least = items[0].Centre(axis);
      double most = least;
      for (size_t at = 0; at < items.size(); at += items.size() / kSampledEntries + 1) {
        least = std::min(least, items[at].Centre(axis));
        most = std::max(most, items[at].Centre(axis));
      }
      spreads[axis] = (most - least) / units_[axis];
    }
    return static_cast<size_t>(std::ranges::max_element(spreads) - spreads.begin());
  }

  // Brings the entries of each node together.
  void Arrange(std::span<Item> items) const {
    if (items.size() <= per_leaf_) return;
    const size_t each = UnderEachChild(items.size());
    const size_t left = (items.size() + each - 1) / each / 2 * each;
    SelectLeast(items, left,
                [axis = WidestAxis(items)](const Item& item) { return item.Key(axis); });
    const auto arrange_half = [&](size_t half) {
      Arrange(half == 0 ? items.first(left) : items.subspan(left));
      return Status();
    };
    if (items.size() < kEntriesToShare) {
      Arrange(items.first(left));
      return Arrange(items.subspan(left));
    }
    STELE_CHECK(RunTogether(packing_->helpers, 2, 2, arrange_half).ok());
  }

  Status WriteLeaf(std::span<const Item> items) {
    order_.clear();
    for (const Item& item : items) {
      order_.push_back(uint64_t{Ordered(item.edges[0])} << 32 | order_.size());
    }
    boost::sort::pdqsort(order_.begin(), order_.end());
    leaf_.Clear();
    char* const start = leaf_.Room(items.size_bytes());
    const size_t column_bytes = sizeof(float) * items.size();
    std::array<float, 2 * kAxes> around = items[0].edges;
    for (size_t place = 0; place < items.size(); ++place) {
      const Item& item = items[static_cast<uint32_t>(order_[place])];
      char* out = start + sizeof(float) * place;
      for (size_t low = 0, high = kAxes; low < kAxes; ++low, ++high, out += 2 * column_bytes) {
        StoreFixed(out, item.edges[low]);
        StoreFixed(out + column_bytes, item.edges[high]);
        around[low] = std::min(around[low], item.edges[low]);
        around[high] = std::max(around[high], item.edges[high]);
      }
      StoreFixed(out, item.row);
    }
    PutFixed(inner_, around);
    return packing_->sink({start, items.size_bytes()});
  }

  const size_t memory_bytes_;
  Box found_{};
  std::vector<Item> items_;
  std::array<double, kAxes> units_{};  // Lengths that count as equal. 0 until chosen.

  // While it packs.
  const Packing* packing_ = nullptr;
  size_t per_leaf_ = 0;
  std::vector<uint64_t> order_;
  Buffer leaf_;
  std::string inner_;
};

template <size_t kAxes>
std::unique_ptr<TreeBuilder> NewOfAtMost(uint32_t dimensions, size_t memory_bytes) {
  if constexpr (kAxes > 1) {
    if (dimensions < kAxes) return NewOfAtMost<kAxes - 1>(dimensions, memory_bytes);
  }
  return std::make_unique<BoxTreeBuilder<kAxes>>(memory_bytes);
}

}  // namespace

std::unique_ptr<TreeBuilder> NewBoxTreeBuilder(uint32_t dimensions, size_t memory_bytes) {
  return NewOfAtMost<kMaxDimensions>(dimensions, memory_bytes);
}

}  // namespace stele::index
