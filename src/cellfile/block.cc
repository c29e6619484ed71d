#include "cellfile/block.h"

namespace stele {

bool Block::IsWellFormed(std::string_view bytes) {
  if (bytes.size() < sizeof(uint32_t)) return false;
  const size_t before_count = bytes.size() - sizeof(uint32_t);
  const size_t ends_bytes =
      kEndsBytes * (size_t{LoadFixed<uint32_t>(bytes.data() + before_count)} + 1);
  if (ends_bytes > before_count) return false;
  const size_t ends_offset = before_count - ends_bytes;
  uint32_t key_end = 0;
  uint32_t body_end = 0;
  for (size_t at = ends_offset; at < before_count; at += kEndsBytes) {
    const auto key = LoadFixed<uint32_t>(bytes.data() + at);
    const auto body = LoadFixed<uint32_t>(bytes.data() + at + sizeof(uint32_t));
    if (key < key_end || body < body_end) return false;
    key_end = key;
    body_end = body;
  }
  return key_end <= ends_offset && body_end <= ends_offset;
}

void BlockBuilder::Add(std::string_view key, std::string_view body) {
  keys_.Append(key);
  // With room for what Finish adds, so that it does not move a huge body.
  bytes_.Room(bytes() - bytes_.size() + kItemOverheadBytes + body.size());
  bytes_.Append(body);
  ends_.push_back({static_cast<uint32_t>(keys_.size()), static_cast<uint32_t>(bytes_.size())});
}

std::string_view BlockBuilder::Finish() {
  const auto keys_offset = static_cast<uint32_t>(bytes_.size());
  bytes_.Append(keys_.view());
  bytes_.AppendFixed(Ends{keys_offset, 0});
  for (const Ends& ends : ends_) bytes_.AppendFixed(Ends{keys_offset + ends.key, ends.body});
  bytes_.AppendFixed(static_cast<uint32_t>(ends_.size()));
  return bytes_.view();
}

void BlockBuilder::Clear() {
  bytes_.Reset(size_t{1} << 20);
  keys_.Clear();
  ends_.clear();
}

}  // namespace stele
