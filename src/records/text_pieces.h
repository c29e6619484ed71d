// Cuts text into pieces of about a chunk's size, each of whole records.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "base/buffer.h"
#include "records/input.h"

namespace stele::records {

// How often `byte` occurs in `text`. Fast where it is rare.
uint64_t CountByte(std::string_view text, char byte);

struct TextPiece {
  Buffer text;
  uint64_t line = 1;  // Where it starts.
};

class TextPieces {
 public:
  // The size of the whole records that the text starts with, or 0 if there is none.
  using Cut = std::function<size_t(std::string_view text)>;

  explicit TextPieces(std::unique_ptr<Input> input, uint64_t line = 1)
      : input_(std::move(input)), rest_{.line = line} {}

  // Reads on until `cut` finds a record, and returns that size. At the end of the input, all that
  // is left counts as whole. Returns 0 if nothing is, or if is_overlong().
  Result<size_t> Fill(const Cut& cut);
  // Takes bytes off the front of rest(). Each `line_end` among them counts as a line.
  TextPiece Take(size_t bytes, char line_end);

  // What has been read and not taken.
  std::string_view rest() const { return rest_.text.view(); }
  uint64_t line() const { return rest_.line; }
  bool is_overlong() const { return overlong_; }  // A record is over kMaxRecordBytes.
  bool has_ended() const { return ended_; }
  const Input& input() const { return *input_; }

 private:
  std::unique_ptr<Input> input_;
  TextPiece rest_;
  bool ended_ = false;
  bool overlong_ = false;
};

}  // namespace stele::records
