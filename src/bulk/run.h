// Records in order of row and then of input, and the one way in which they are held:
//
//   record := string row | varint order | string cells
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "base/buffer.h"
#include "records/record.h"

namespace stele::bulk {

inline size_t MaxHeldBytes(const records::Record& record) {
  return record.row.size() + record.cells.size() + 3 * kMaxVarintBytes;
}

inline char* StoreRecord(char* to, const records::Record& record) {
  to = StoreBytes(StoreVarint(to, record.row.size()), record.row);
  return StoreBytes(StoreVarint(StoreVarint(to, record.order), record.cells.size()), record.cells);
}

inline records::Record LoadRecord(ByteReader& bytes) {
  records::Record record;
  record.row = bytes.String();
  record.order = bytes.Varint();
  record.cells = bytes.String();
  return record;
}

// For one thread.
class RunCursor {
 public:
  virtual ~RunCursor() = default;
  // The record's bytes last until this. REQUIRES: valid().
  virtual Status Advance() = 0;

  bool valid() const { return valid_; }
  const records::Record& record() const { return record_; }

 protected:
  bool valid_ = false;
  records::Record record_;
};

// Thread-safe, and outlives its cursors.
class SortedRun {
 public:
  virtual ~SortedRun() = default;
  // At the first record whose row is not below `row`. A cursor uses `scratch` only within a call,
  // so those of one thread can share it.
  virtual Result<std::unique_ptr<RunCursor>> Seek(std::string_view row, Buffer& scratch) const = 0;
};

}  // namespace stele::bulk
