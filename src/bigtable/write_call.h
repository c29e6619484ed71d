// What the four calls that write have in common: finding the table, and doubting what was found.
//
// In a cluster, a node's card of a table can be a moment old. So a call that the card has refused,
// or whose table turns out to be gone, is run once more from the start with a fresh card. That is
// safe only because in both cases none of it has been written.
#pragma once

#include <memory>
#include <string_view>

#include "bigtable/table.h"
#include "grpcserver/call.h"

namespace stele::bigtable {

// Small enough for a callback to hold without allocating.
struct WriteCall {
  const Backing& backing;
  grpcserver::Call& call;

  // Whether the card is no older than the call.
  bool has_fresh_card() const { return backing.is_embedded() || call.state != nullptr; }

  // The table that the request names in one of these fields.
  Result<Table> Find(int table_name_field, int authorized_view_name_field) const;

  // Ends the call, or runs it again if an old card may be to blame. REQUIRES: it wrote nothing.
  void Refuse(const Status& status) const;
  // The same for a write that was started and has failed as a whole.
  void Abandon(const Status& status) const {
    // A write that may have been applied never says that its table is not found.
    status.code() == Code::kNotFound ? Refuse(status) : call.Finish(status);
  }
};

// If this fails, nothing was written. Otherwise the call is finished or will be.
Status StartMutateRows(WriteCall write, const Table& table);

}  // namespace stele::bigtable
