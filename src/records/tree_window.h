// The part of an input that has been read, and not yet cut into chunks.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "base/buffer.h"
#include "records/input.h"
#include "records/source.h"

namespace stele::records {

// How much of an input is looked at to tell what it holds.
inline constexpr size_t kLookAheadBytes = 4 * kChunkBytes;

// White space, which is the same in XML and JSON.
constexpr bool IsSpace(char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r'; }

// The first place from `at` on that has none, or the end.
inline size_t SkipSpace(std::string_view text, size_t at) {
  while (at < text.size() && IsSpace(text[at])) ++at;
  return at;
}

uint64_t CountLineEnds(std::string_view text);

class TreeWindow {
 public:
  explicit TreeWindow(std::unique_ptr<Input> input) : input_(std::move(input)) {}

  const Input& input() const { return *input_; }
  // Valid until the next read.
  std::string_view text() const { return bytes_.view().substr(start_); }
  // Whether the input has nothing after text().
  bool at_end() const { return at_end_; }

  // Makes text() at least this long, unless the input ends first.
  Status Fill(size_t bytes);
  // For when what starts at `at` runs past the end. It grows by enough that scanning it again after
  // each call takes linear time in all.
  Status Extend(size_t at);
  void Drop(size_t bytes) { start_ += bytes; }

 private:
  std::unique_ptr<Input> input_;
  Buffer bytes_;
  size_t start_ = 0;
  bool at_end_ = false;
};

}  // namespace stele::records
