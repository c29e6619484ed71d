// The master's slow chores in the catalog: the remains of tables, and old revisions.
#pragma once

#include <deque>
#include <utility>

#include "cluster/loop.h"
#include "cluster/seat.h"

namespace stele {

// Thread-safe. What it is given outlives it.
class Tidier {
 public:
  explicit Tidier(Seat& seat)
      : seat_(seat), loop_(seat.runtime, "the catalog was not tidied", [this] { return Pass(); }) {}

  void Start() { loop_.Start(seat_.options.lease / 2); }
  void Close() { loop_.Join(); }

 private:
  Status Pass();
  Status DropFailedCreations();
  // For a table that is dropped, or whose creator has gone.
  Status Bury(const TableRecord& table);
  Status ForgetHistory(bool is_master);

  Seat& seat_;
  std::deque<std::pair<Instant, Revision>> history_;
  Loop loop_;
};

}  // namespace stele
