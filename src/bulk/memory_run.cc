#include "bulk/memory_run.h"

#include <algorithm>

namespace stele::bulk {
namespace {

using Item = MemoryRun::Item;

constexpr size_t kDigitBytes = 7;

// The first bytes of `rest`, and then how many there are, as a number that sorts as they do.
uint64_t DigitOf(std::string_view rest) {
  if (rest.size() > kDigitBytes) return __builtin_bswap64(LoadFixed<uint64_t>(rest.begin())) | 0xff;
  uint64_t bytes = 0;
  StoreBytes(reinterpret_cast<char*>(&bytes), rest);
  return __builtin_bswap64(bytes) | rest.size();
}

bool EndsRow(uint64_t digit) { return (digit & 0xff) <= kDigitBytes; }

// How many bytes all the rows start with. REQUIRES: it is at least `known`.
size_t SharedBytes(std::span<const Item> items, size_t known) {
  std::string_view shared = items.front().row().substr(known);
  for (size_t i = 1; i < items.size() && !shared.empty(); ++i) {
    PrefetchAhead(items, i);
    const std::string_view rest = items[i].row().substr(known);
    if (rest.starts_with(shared)) continue;
    shared = {shared.begin(), std::ranges::mismatch(shared, rest).in1};
  }
  return known + shared.size();
}

template <typename Digit>
void SortBy(std::span<Item> items, Digit digit) {
  for (size_t i = 0; i < items.size(); ++i) {
    PrefetchAhead(items, i);
    items[i].digit = digit(items[i]);
  }
  if (!std::ranges::is_sorted(items, {}, &Item::digit)) std::ranges::sort(items, {}, &Item::digit);
}

// Sorts by the first bytes in which the rows differ, and then each set of ties by the first in
// which those do. So a comparison never touches a record, however long a prefix the rows share.
void SortItems(std::span<Item> all) {
  struct Level {
    std::span<Item> rest;  // Sorted by digit, with ties still to break.
    size_t depth;          // Where the digits end.
  };
  std::vector<Level> levels;
  const auto descend = [&levels](std::span<Item> ties, size_t known) {
    const size_t shared = SharedBytes(ties, known);
    SortBy(ties, [shared](const Item& item) { return DigitOf(item.row().substr(shared)); });
    levels.push_back({ties, shared + kDigitBytes});
  };
  if (!all.empty()) descend(all, 0);
  while (!levels.empty()) {
    auto& [rest, depth] = levels.back();
    const auto first = std::ranges::adjacent_find(rest, {}, &Item::digit);
    if (first == rest.end()) {
      levels.pop_back();
      continue;
    }
    const uint64_t digit = first->digit;
    const std::span<Item> ties(first, std::find_if(first, rest.end(), [digit](const Item& item) {
                                 return item.digit != digit;
                               }));
    rest = {ties.end(), rest.end()};
    if (EndsRow(digit)) {
      SortBy(ties, [](const Item& item) { return item.record().order; });
    } else {
      descend(ties, depth);
    }
  }
}

class MemoryCursor final : public RunCursor {
 public:
  explicit MemoryCursor(std::span<const Item> items) : rest_(items) { Step(); }

  Status Advance() override {
    Step();
    return {};
  }

 private:
  void Step() {
    valid_ = !rest_.empty();
    if (!valid_) return;
    PrefetchAhead(rest_, 0);
    record_ = rest_.front().record();
    rest_ = rest_.subspan(1);
  }

  std::span<const Item> rest_;
};

}  // namespace

MemoryRun::MemoryRun(std::vector<Slab> slabs) : slabs_(std::move(slabs)) {
  size_t count = 0;
  for (const Slab& slab : slabs_) count += slab.count();
  items_.reserve(count);
  for (const Slab& slab : slabs_) {
    bytes_ += slab.bytes().size();
    for (ByteReader reader(slab.bytes()); !reader.empty();) {
      const char* start = reader.rest().begin();
      LoadRecord(reader);
      items_.push_back({0, {start, reader.rest().begin()}});
    }
  }
  SortItems(items_);
}

Result<std::unique_ptr<RunCursor>> MemoryRun::Seek(std::string_view row,
                                                   Buffer& /*scratch*/) const {
  const auto first = std::ranges::lower_bound(items_, row, {}, &Item::row);
  return std::make_unique<MemoryCursor>(std::span(first, items_.end()));
}

}  // namespace stele::bulk
