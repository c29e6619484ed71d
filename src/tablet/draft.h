// Writes that are worked out before they have a place in the tablet's order.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/buffer.h"
#include "model/time_scale.h"
#include "tablet/version.h"

namespace stele {

// A tablet's time during one turn at writing.
struct WriteTime {
  int64_t now_nanos = 0;
  Timestamp last_automatic = 0;
};

// The timestamp of a write that names none. In nanoseconds, they rise.
inline Timestamp AutomaticTimestamp(int64_t nanos_per_tick, int64_t now_nanos, Timestamp last) {
  return nanos_per_tick == 1 ? std::max(now_nanos, last + 1)
                             : FloorDivide(now_nanos, nanos_per_tick);
}

// A snapshot with private writes on top. For one thread.
class Draft {
 public:
  // `held` is the tablet itself, if nobody else can write to it meanwhile. That saves a copy.
  Draft(Snapshot base, MemtableMeter& meter, const VersionSlot* held = nullptr)
      : base_(std::move(base)), meter_(meter), slot_(held), sequence_(base_.sequence) {}

  // Appends a run to `runs`, as a string, for each mutation that stores something. Each sees those
  // before it. Call it once for a row.
  Status Encode(std::string_view row, std::span<const std::string> mutations, WriteTime& time,
                bool may_block, Buffer& runs);
  // The same, but it puts them on top.
  Status Apply(std::string_view row, std::span<const std::string> mutations, bool may_block);
  // Puts on top what Encode gave.
  void AddRuns(std::string_view row, std::string_view runs);

  Snapshot Finish() &&;

 private:
  // `runs` may be null.
  Status Mutate(std::string_view row, std::span<const std::string> mutations, WriteTime& time,
                bool may_block, Buffer* runs);
  void AddRun(std::string_view row, std::string_view run);
  void StartTop();

  Snapshot base_;
  MemtableMeter& meter_;
  const VersionSlot* slot_;
  std::optional<VersionSlot> own_slot_;
  std::shared_ptr<Generation> top_;
  Sequence sequence_;
};

// Appends to `out` the run with all its entries at `sequence`, and returns it. It leaves out
// families that have been dropped since it was made, and so may be empty.
std::string_view Resequence(std::string_view run, Sequence sequence, const TableLayout& layout,
                            Buffer& out);

}  // namespace stele
