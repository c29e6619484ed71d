// A record with its row key and columns settled. It names its families, so it can pass between
// processes, and be made before the table exists.
//
//   cells  := family...                                      in order of name, each once
//   family := string name | varint count | cell...           in order of qualifier
//   cell   := varint (qualifier bytes << 1 | dated) | qualifier | [i64 timestamp] | string value
//
// A timestamp is in the table's unit. Only dated cells share a column, in any order of time; of two
// with the same timestamp, the later counts. In a family of numbers, a value is 8 big-endian bytes,
// to be folded in.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "base/coding.h"
#include "stele/status.h"
#include "stele/types.h"

namespace stele::records {

struct Record {
  std::string_view row;
  std::string_view cells;  // Not empty.
  uint64_t order = 0;      // Rises through the input.
};

struct RecordCell {
  std::string_view family;
  std::string_view qualifier;
  std::optional<Timestamp> timestamp;
  std::string_view value;
};

// Reads any bytes safely.
class CellReader {
 public:
  explicit CellReader(std::string_view cells) : bytes_(cells) {}

  // Updates `cell`, which must hold the previous one if there was one. False at the end, and at
  // bytes that make no sense.
  bool Next(RecordCell& cell) {
    if (bytes_.empty()) return false;
    if (left_ == 0) {
      cell.family = bytes_.String();
      left_ = bytes_.Varint();
    }
    --left_;
    const uint64_t head = bytes_.Varint();
    cell.qualifier = bytes_.Bytes(head >> 1);
    cell.timestamp.reset();
    if ((head & 1) != 0) cell.timestamp = bytes_.Fixed<Timestamp>();
    cell.value = bytes_.String();
    return bytes_.ok();
  }
  bool ok() const { return bytes_.ok() && left_ == 0; }

 private:
  ByteReader bytes_;
  uint64_t left_ = 0;  // In this family.
};

// For one thread.
class RecordSink {
 public:
  // Done with the record's bytes on return.
  virtual Status Add(const Record& record) = 0;

 protected:
  ~RecordSink() = default;
};

// All the records of an input, once.
class Feed {
 public:
  virtual ~Feed() = default;
  // Shares them out among the sinks, with a thread for each. Each thread uses a few MiB.
  virtual Status Run(std::span<RecordSink* const> sinks) = 0;
  // After Run: the families that they have.
  virtual std::set<std::string> families() const = 0;
};

}  // namespace stele::records
