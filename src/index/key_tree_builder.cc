// Keys are sorted seven bytes at a time, as numbers. That reads each key once for as far as it
// resembles another, where comparing them would read it some twenty times, from all over memory.
#include <boost/sort/pdqsort/pdqsort.hpp>

#include "base/errors.h"
#include "index/key_nodes.h"
#include "index/tree_builder.h"

namespace stele::index {
namespace {

constexpr size_t kBytesPerWord = 7;
constexpr size_t kPrefetchDistance = 12;

class KeyTreeBuilder final : public TreeBuilder {
 public:
  KeyTreeBuilder(Kind kind, size_t memory_bytes) : memory_bytes_(memory_bytes), finder_(kind) {}

  size_t Add(const Entry& cell, RowNumber row) override {
    const std::optional<KeyEntry> entry = finder_.Of(cell, row);
    if (!entry) return 0;
    MakeRoom(items_, memory_bytes_);
    if (keys_.size() >= kBigArrayBytes && keys_.capacity() < memory_bytes_)
      keys_.Room(memory_bytes_);
    const auto offset = static_cast<uint32_t>(keys_.size());
    // With room to load a whole word from anywhere in the key.
    char* out = keys_.Room(2 + entry->key.size() + sizeof(uint64_t));
    out = StoreFixed(StoreFixed(out, entry->tag), static_cast<uint8_t>(entry->key.size()));
    keys_.EndAt(out = StoreBytes(out, entry->key));
    StoreFixed(out, uint64_t{0});
    items_.push_back({0, offset, row});
    return sizeof(Item) + 2 + entry->key.size();
  }

  Status SpillTo(Spill& spill) override {
    return Drain([&spill](const KeyEntry& entry) {
      std::array<char, 1 + sizeof(RowNumber)> rest{};
      StoreFixed(StoreFixed(rest.data(), entry.tag), entry.row);
      return spill.Add(entry.key, {rest.data(), rest.size()});
    });
  }

  Result<std::string> Pack(const Packing& packing) override {
    KeyTreeWriter writer(packing.leaf_bytes, packing.sink);
    const auto add = [&writer](const KeyEntry& entry) { return writer.Add(entry); };
    const auto add_spilled = [&writer](std::string_view key, std::string_view rest) {
      return writer.Add({key, static_cast<uint8_t>(rest[0]), LoadFixed<RowNumber>(&rest[1])});
    };
    STELE_RETURN_IF_ERROR(
        packing.spill == nullptr ? Drain(add) : packing.spill->Merge(packing.runs, add_spilled));
    return writer.Finish();
  }

 private:
  struct Item {
    uint64_t word;    // Seven bytes of the key, then how many it has from there on, up to eight.
    uint32_t offset;  // In keys_, of:  u8 tag | u8 bytes | key.  It rises with the row.
    RowNumber row;
  };

  void PrefetchKey(std::span<const Item> items, size_t at) const {
    if (at + kPrefetchDistance < items.size()) {
      __builtin_prefetch(keys_.view().begin() + items[at + kPrefetchDistance].offset);
    }
  }

  KeyEntry EntryOf(const Item& item) const {
    const char* at = keys_.view().begin() + item.offset;
    return {{at + 2, static_cast<uint8_t>(at[1])}, static_cast<uint8_t>(at[0]), item.row};
  }

  // REQUIRES: the keys are longer than `depth`, if that is not 0, and the same up to there.
  void Sort(std::span<Item> items, size_t depth) {
    for (size_t at = 0; at < items.size(); ++at) {
      PrefetchKey(items, at);
      const std::string_view rest = EntryOf(items[at]).key.substr(depth);
      const uint64_t mask = ~(~uint64_t{0} >> 8 * std::min(rest.size(), kBytesPerWord));
      items[at].word = (__builtin_bswap64(LoadFixed<uint64_t>(rest.begin())) & mask) |
                       std::min(rest.size(), kBytesPerWord + 1);
    }
    boost::sort::pdqsort_branchless(items.begin(), items.end(), [](const Item& a, const Item& b) {
      return (__uint128_t{a.word} << 64 | a.offset) < (__uint128_t{b.word} << 64 | b.offset);
    });
    for (size_t first = 0, end = 0; first < items.size(); first = end) {
      const uint64_t word = items[first].word;
      while (end < items.size() && items[end].word == word) ++end;
      if (end - first > 1 && (word & 0xff) > kBytesPerWord) {
        Sort(items.subspan(first, end - first), depth + kBytesPerWord);
      }
    }
  }

  template <typename Take>
  Status Drain(const Take& take) {
    Sort(items_, 0);
    for (size_t at = 0; at < items_.size(); ++at) {
      PrefetchKey(items_, at);
      STELE_RETURN_IF_ERROR(take(EntryOf(items_[at])));
    }
    items_ = std::vector<Item>();
    keys_ = Buffer();
    return {};
  }

  const size_t memory_bytes_;
  KeyFinder finder_;
  Buffer keys_;
  std::vector<Item> items_;
};

}  // namespace

std::unique_ptr<TreeBuilder> NewKeyTreeBuilder(Kind kind, size_t memory_bytes) {
  return std::make_unique<KeyTreeBuilder>(kind, memory_bytes);
}

}  // namespace stele::index
