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
#include "index/box_nodes.h"
#include "index/select.h"
#include "index/tree_builder.h"

namespace stele::index {
namespace {

constexpr size_t kSampledEntries = 32;
// Axes whose spreads differ by more than this are taken to be in different units.
constexpr double kMaxAspect = 16;

// A number that sorts as `value` does.
uint32_t Ordered(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return bits ^ (static_cast<uint32_t>(static_cast<int32_t>(bits) >> 31) | 0x8000'0000);
}

template <size_t kAxes>
class BoxTreeBuilder final : public TreeBuilder {
 public:
  size_t Add(const Entry& cell, RowNumber row) override {
    if (!FindBox(cell, kAxes, found_)) return 0;
    Item& item = items_.emplace_back();
    std::copy_n(found_.begin(), 2 * kAxes, item.edges.begin());
    item.row = row;
    return sizeof(Item);
  }

  Status SpillTo(Spill& spill) override {
    ChooseUnits();
    const auto key_of = [](const Item& item) { return Ordered(item.Centre(0)); };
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
    sink_ = &packing.sink;
    per_leaf_ = packing.leaf_bytes / sizeof(Item);
    if (packing.spill != nullptr) STELE_RETURN_IF_ERROR(TileSlabs(packing));
    ChooseUnits();
    if (!items_.empty()) STELE_RETURN_IF_ERROR(Tile(items_));
    items_ = std::vector<Item>();
    AddUpperLevels(kAxes, inner_);
    return std::move(inner_);
  }

 private:
  struct Item {
    float Centre(size_t axis) const { return edges[axis] / 2 + edges[kAxes + axis] / 2; }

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
  Status TileSlabs(const Packing& packing) {
    const size_t most = std::max(packing.memory_bytes / sizeof(Item), per_leaf_);
    const size_t slab = most - most % UnderEachChild(most);
    items_.reserve(slab);
    return packing.spill->Merge(packing.runs, [&](std::string_view /*key*/, std::string_view item) {
      items_.push_back(LoadFixed<Item>(item.begin()));
      if (items_.size() < slab) return Status();
      Status status = Tile(items_);
      items_.clear();
      return status;
    });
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
      float least = items[0].Centre(axis);
      float most = least;
      for (size_t at = 0; at < items.size(); at += items.size() / kSampledEntries + 1) {
        least = std::min(least, items[at].Centre(axis));
        most = std::max(most, items[at].Centre(axis));
      }
      spreads[axis] = (double{most} - least) / units_[axis];
    }
    return static_cast<size_t>(std::ranges::max_element(spreads) - spreads.begin());
  }

  Status Tile(std::span<Item> items) {
    if (items.size() <= per_leaf_) return WriteLeaf(items);
    const size_t each = UnderEachChild(items.size());
    const size_t left = (items.size() + each - 1) / each / 2 * each;
    SelectLeast(items, left,
                [axis = WidestAxis(items)](const Item& item) { return item.Centre(axis); });
    STELE_RETURN_IF_ERROR(Tile(items.first(left)));
    return Tile(items.subspan(left));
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
    return (*sink_)({start, items.size_bytes()});
  }

  Box found_{};
  std::vector<Item> items_;
  std::array<double, kAxes> units_{};  // Lengths that count as equal. 0 until chosen.

  // While it packs.
  const LeafSink* sink_ = nullptr;
  size_t per_leaf_ = 0;
  std::vector<uint64_t> order_;
  Buffer leaf_;
  std::string inner_;
};

template <size_t kAxes>
std::unique_ptr<TreeBuilder> NewOfAtMost(uint32_t dimensions) {
  if constexpr (kAxes > 1) {
    if (dimensions < kAxes) return NewOfAtMost<kAxes - 1>(dimensions);
  }
  return std::make_unique<BoxTreeBuilder<kAxes>>();
}

}  // namespace

std::unique_ptr<TreeBuilder> NewBoxTreeBuilder(uint32_t dimensions) {
  return NewOfAtMost<kMaxDimensions>(dimensions);
}

}  // namespace stele::index
