// What a tablet keeps for a transaction that is not yet settled. The log and the file of intents
// hold the same bytes:
//
//   note := u8 kind | u64 client | u64 serial | varint primary's table | string primary's row
//           | varint lease | i64 when that ends, by the tablet's clock | row...
//   row  := varint table | string key | string (string run)...
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "service/txn_request.h"

namespace stele {

// Refers to memory that it does not own.
struct TxnNote {
  enum class Kind : uint8_t {
    // The rows that one prewrite locked here, in order, each with a run for each of its mutations.
    kIntents = 0,
    // It has committed here, and the rows are those whose intents may still wait elsewhere.
    kCommit = 1,
  };
  struct Entry {
    TableId table = 0;
    std::string_view row;
    std::string_view runs;
  };

  Kind kind = Kind::kIntents;
  TxnRef txn;
  Duration lease{};  // For how long its client is left to finish it.
  int64_t due_nanos = 0;
  std::vector<Entry> rows;

  // Takes any bytes.
  static Result<TxnNote> Parse(std::string_view bytes);
  void AppendTo(Buffer& out) const;
  // More rows can follow what AppendTo wrote.
  static void AppendRow(const Entry& entry, Buffer& out);
};

// Calls `visit` with each of an entry's runs.
template <typename Visit>
void ForEachRun(std::string_view runs, Visit visit) {
  for (ByteReader bytes(runs); !bytes.empty();) visit(bytes.String());
}

inline uint64_t CountRuns(std::string_view runs) {
  uint64_t count = 0;
  ForEachRun(runs, [&count](std::string_view /*run*/) { ++count; });
  return count;
}

// A transaction's id as 16 bytes, which sort as it does.
std::string TxnKey(WriteToken id);
WriteToken TxnOfKey(std::string_view key);

}  // namespace stele
