// A row with its mutations and idempotency token: all of a MutateRow, or one entry of a MutateRows.
#pragma once

#include <string_view>

#include "bigtable/mutation_list.h"
#include "model/write_request.h"

namespace stele::bigtable {

struct WriteEntry {
  // The numbers of its fields, which differ between the two calls.
  struct Fields {
    int row_key;
    int mutations;
    int idempotency;
  };

  std::string_view row;
  WriteToken token;
  // Why it must not be applied, although it is well formed.
  Status refusal;

  // Replaces the contents of `mutations`. Fails if the entry is malformed.
  Status Parse(std::string_view message, Fields numbers, MutationList& mutations);
};

// Nothing tells a client's first sending from its retry, so one with a token may always be either.
inline WriteRequest RequestFor(const Table& table, std::span<const RowWrite> rows,
                               WriteToken token = {}) {
  return {
      .table = table.card->id, .rows = rows, .token = token, .is_retry = static_cast<bool>(token)};
}

}  // namespace stele::bigtable
