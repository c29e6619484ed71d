#include "index/key_nodes.h"

#include <algorithm>
#include <ranges>

#include "base/errors.h"

namespace stele::index {

void KeyTreeWriter::Append(const KeyEntry& entry, size_t shared, bool repeats) {
  char* out = leaf_.Room(kMaxKeyBytes + 4 * kMaxVarintBytes);
  out = StoreVarint(StoreVarint(out, shared), entry.key.size() - shared);
  out = StoreFixed(StoreBytes(out, entry.key.substr(shared)), entry.tag);
  leaf_.EndAt(StoreVarint(out, entry.row - (repeats ? row_ : 0)));
}

Status KeyTreeWriter::Add(const KeyEntry& entry) {
  const std::string_view previous(key_.data(), key_bytes_);
  const auto shared =
      static_cast<size_t>(std::ranges::mismatch(previous, entry.key).in1 - previous.begin());
  const size_t bytes_before = leaf_.size();
  Append(entry, shared, shared == entry.key.size());
  if (bytes_before == 0 || leaf_.size() > leaf_bytes_) {
    if (bytes_before != 0) STELE_RETURN_IF_ERROR(sink_(leaf_.view().substr(0, bytes_before)));
    leaf_.Clear();
    Append(entry, 0, false);
    separators_ += bytes_before == 0 ? entry.key : entry.key.substr(0, shared + 1);
    ends_.push_back(static_cast<uint32_t>(separators_.size()));
  }
  StoreBytes(key_.data() + shared, entry.key.substr(shared));
  key_bytes_ = entry.key.size();
  row_ = entry.row;
  return {};
}

Result<std::string> KeyTreeWriter::Finish() {
  if (!leaf_.empty()) STELE_RETURN_IF_ERROR(sink_(leaf_.view()));
  for (const uint32_t end : ends_) PutFixed(separators_, end);
  return std::move(separators_);
}

bool Separators::AreWellFormed(std::string_view inner, uint32_t leaves) {
  if (inner.size() / sizeof(uint32_t) < leaves) return false;
  const Separators separators(inner, leaves);
  uint32_t end = 0;
  for (uint32_t leaf = 0; leaf < leaves; ++leaf) {
    if (separators.End(leaf) < end) return false;
    end = separators.End(leaf);
  }
  return end == inner.size() - sizeof(uint32_t) * leaves;
}

std::string_view Separators::Of(uint32_t leaf) const {
  const uint32_t from = leaf == 0 ? 0 : End(leaf - 1);
  return {start_ + from, End(leaf) - from};
}

uint32_t Separators::CountBelow(std::string_view key) const {
  const auto leaves = std::views::iota(uint32_t{0}, leaves_);
  const auto is_below = [&](uint32_t leaf) { return CompareBytes(Of(leaf), key) < 0; };
  return static_cast<uint32_t>(std::ranges::partition_point(leaves, is_below) - leaves.begin());
}

std::pair<uint32_t, uint32_t> Separators::LeavesOf(const KeyRange& keys) const {
  const uint32_t end = keys.end.empty() ? leaves_ : CountBelow(keys.end);
  return {std::min(std::max(CountBelow(keys.start), 1U) - 1, end), end};
}

}  // namespace stele::index
