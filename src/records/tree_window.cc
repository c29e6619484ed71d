#include "records/tree_window.h"

#include <algorithm>
#include <cstring>

#include "base/errors.h"

namespace stele::records {

uint64_t CountLineEnds(std::string_view text) {
  // The compiler turns a loop of fixed length into vector instructions, but not std::count.
  constexpr size_t kBlock = 128;
  uint64_t count = 0;
  for (; text.size() >= kBlock; text.remove_prefix(kBlock)) {
    uint8_t in_block = 0;
    for (size_t i = 0; i < kBlock; ++i) in_block += text[i] == '\n' ? 1 : 0;
    count += in_block;
  }
  return count + std::ranges::count(text, '\n');
}

Status TreeWindow::Fill(size_t bytes) {
  const size_t held = text().size();
  if (at_end_ || held >= bytes) return {};
  if (start_ > 0) {
    std::memmove(bytes_.data(), bytes_.data() + start_, held);
    bytes_.Truncate(held);
    start_ = 0;
  }
  char* const room = bytes_.Room(bytes - held);
  STELE_ASSIGN_OR_RETURN(const size_t count, input_->Read({room, bytes - held}));
  bytes_.EndAt(room + count);
  at_end_ = count < bytes - held;
  return {};
}

Status TreeWindow::Extend(size_t at) {
  const size_t unfinished = text().size() - at;
  return Fill(text().size() + std::max(unfinished / 2, kChunkBytes / 4));
}

}  // namespace stele::records
