// Text whose records end at line ends, so that it can be read from any record on.
#pragma once

#include <cstdint>
#include <memory>

#include "records/delimited_rows.h"
#include "records/input.h"

namespace stele::records {

// Of a source. Both calls come before its first chunk is taken.
class LinedText {
 public:
  struct Body {
    Dialect dialect;  // Which line ends end a record.
    // Where the records start in the Input, below any header.
    uint64_t offset = 0;
    uint64_t line = 1;
  };

  virtual Body body() const = 0;
  // Reads `rest` in place of the records. It starts with one, on `line`.
  virtual void JumpTo(std::unique_ptr<Input> rest, uint64_t line) = 0;

 protected:
  ~LinedText() = default;
};

}  // namespace stele::records
