// Cuts JSON into pieces of whole records: lines, objects laid out in any way, or an array's items.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "records/source.h"
#include "records/tree_window.h"

namespace stele::records {

enum class JsonFraming : uint8_t { kLines, kObjects, kArray };

// Lines, unless the start of the text shows otherwise.
JsonFraming FindJsonFraming(std::string_view start);

struct JsonPiece {
  Buffer text;  // Padded for ParseJsonRecords.
  std::vector<Origin> records;
  Status failure;  // Why the input cannot be read past these records.
};

class JsonCutter {
 public:
  JsonCutter(TreeWindow window, JsonFraming framing, uint64_t line = 1)
      : window_(std::move(window)), framing_(framing), line_(line) {}

  // REQUIRES: !is_done(). The piece must not outlive the cutter.
  Result<JsonPiece> Next();

  bool has_lines() const { return framing_ == JsonFraming::kLines; }
  bool is_done() const { return is_done_; }
  const Input& input() const { return window_.input(); }

 private:
  enum class Expect : uint8_t { kOpening, kFirstItem, kItem, kComma, kNothing };

  // Where the record at the start of `text` ends, or npos if that is yet to be read.
  size_t FindEnd(std::string_view text) const;
  // Whether `c` is a bracket or comma of the array, and so no part of a record.
  Result<bool> TakePunctuation(char c);

  TreeWindow window_;
  JsonFraming framing_;
  Expect expect_ = Expect::kOpening;
  uint64_t line_;
  bool is_done_ = false;
};

}  // namespace stele::records
