// The syntax of CSV and TSV: RFC 4180, with any separator and any line ends.
//
// A quote opens a quoted field only at the start of a field. Elsewhere it is data, as in 5" disk.
// Outside quotes, each CR and LF ends a row, so CR LF leaves an empty one.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.h"

namespace stele::records {

inline constexpr size_t kMaxColumns = size_t{1} << 20;

struct Dialect {
  char separator = ',';
  bool quotes = true;
  bool spaced = false;   // Spaces around a field are no part of it.
  char line_end = '\n';  // What line numbers count.
};

// Finds line ends at rising offsets, and looks at no byte twice for the same one.
class LineEnds {
 public:
  explicit LineEnds(std::string_view text) : text_(text), cr_(Find('\r', 0)), lf_(Find('\n', 0)) {}

  // The first CR or LF at or after `offset`, or else the text's size.
  size_t From(size_t offset) {
    if (cr_ < offset) cr_ = Find('\r', offset);
    if (lf_ < offset) lf_ = Find('\n', offset);
    return std::min(cr_, lf_);
  }

 private:
  size_t Find(char byte, size_t offset) const {
    return std::min(text_.find(byte, offset), text_.size());
  }

  std::string_view text_;
  size_t cr_;
  size_t lf_;
};

// The size of the rows at the start of `text` that have their line end, as RowReader would read
// them. It visits only quotes and line ends.
size_t WholeRowBytes(std::string_view text, const Dialect& dialect);

struct DelimitedRow {
  std::string_view text;
  uint64_t line = 0;
  std::vector<std::string_view> fields;  // Without quotes. Cut off after kMaxColumns + 1.
  // The rest of `text` from the first quote that is never closed, or from the first closing quote
  // that does not end its field.
  std::optional<std::string_view> unclosed;
  std::optional<std::string_view> stray;

  // How many fields there are, up to the last that is not blank.
  size_t Extent() const;
  // Whether an empty field was written "".
  bool IsQuotedEmpty(size_t field) const {
    return fields[field].data() != text.data() && fields[field].data()[-1] == '"';
  }
};

class RowReader {
 public:
  // `text` starts with a row, on `line`.
  RowReader(std::string_view text, uint64_t line, const Dialect& dialect);

  // Passes over empty lines. Null at the end. The row lasts until the next call, and the bytes of
  // its fields as long as the reader and the text.
  const DelimitedRow* Next();

 private:
  size_t SkipSpaces(size_t offset) const;
  // Each starts at `at_`, and leaves it at the separator or line end that follows.
  std::string_view ReadPlain();
  std::string_view ReadQuoted();

  const std::string_view text_;
  const Dialect dialect_;
  LineEnds ends_;
  size_t at_ = 0;
  uint64_t line_;
  Buffer unquoted_;  // Fields that had "" in them. It has room for all, so it never moves.
  DelimitedRow row_;
};

}  // namespace stele::records
