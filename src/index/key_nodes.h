// The nodes of a B-tree of values or qualifiers. Entries sort by key, then row.
//
//   leaf  := entry...
//   entry := varint bytes shared with the previous key | string rest | u8 tag | varint row
//   inner := separator... | u32 where each ends
//
// An entry with the same key as the previous one holds the difference of their rows. A leaf's
// separator is at most its first key, and at least the last key of the leaf before.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/buffer.h"
#include "index/entries.h"
#include "index/tree.h"

namespace stele::index {

class KeyTreeWriter {
 public:
  // REQUIRES: `leaf_bytes` has room for any one entry.
  KeyTreeWriter(size_t leaf_bytes, const LeafSink& sink) : leaf_bytes_(leaf_bytes), sink_(sink) {}

  // REQUIRES: entries come in order.
  Status Add(const KeyEntry& entry);
  // Returns the inner nodes.
  Result<std::string> Finish();

 private:
  void Append(const KeyEntry& entry, size_t shared, bool repeats);

  const size_t leaf_bytes_;
  const LeafSink& sink_;
  Buffer leaf_;
  std::array<char, kMaxKeyBytes> key_{};
  size_t key_bytes_ = 0;
  RowNumber row_ = 0;
  std::string separators_;
  std::vector<uint32_t> ends_;
};

// Reads any bytes safely.
class KeyLeafReader {
 public:
  explicit KeyLeafReader(std::string_view leaf) : bytes_(leaf) {}

  // False at the end, and at bytes that make no sense. The key lasts until the next call.
  bool Next(KeyEntry& entry) {
    if (bytes_.empty()) return false;
    const uint64_t shared = bytes_.Varint();
    const std::string_view rest = bytes_.String();
    if (shared > key_bytes_ || shared + rest.size() > kMaxKeyBytes) {
      bytes_.Fail();
      return false;
    }
    repeats_key_ = shared == key_bytes_ && rest.empty();
    StoreBytes(key_.data() + shared, rest);
    key_bytes_ = shared + rest.size();
    const auto tag = bytes_.Fixed<uint8_t>();
    row_ = (repeats_key_ ? row_ : 0) + static_cast<RowNumber>(bytes_.Varint());
    entry = {{key_.data(), key_bytes_}, tag, row_};
    return bytes_.ok();
  }
  // Whether the key is the previous entry's, or for the first, empty.
  bool repeats_key() const { return repeats_key_; }
  bool ok() const { return bytes_.ok(); }

 private:
  ByteReader bytes_;
  std::array<char, kMaxKeyBytes> key_{};
  size_t key_bytes_ = 0;
  RowNumber row_ = 0;
  bool repeats_key_ = false;
};

// A view of the inner nodes.
class Separators {
 public:
  static bool AreWellFormed(std::string_view inner, uint32_t leaves);

  Separators(std::string_view inner, uint32_t leaves)
      : start_(inner.begin()), ends_(inner.end() - sizeof(uint32_t) * leaves), leaves_(leaves) {}

  std::string_view Of(uint32_t leaf) const;
  // The first leaf that may hold one of `keys`, and the one after the last.
  std::pair<uint32_t, uint32_t> LeavesOf(const KeyRange& keys) const;

 private:
  uint32_t End(uint32_t leaf) const { return LoadFixed<uint32_t>(ends_ + sizeof(uint32_t) * leaf); }
  uint32_t CountBelow(std::string_view key) const;

  const char* start_;
  const char* ends_;
  uint32_t leaves_;
};

}  // namespace stele::index
