// Tells the tables that are being flooded from the others, and keeps cores free for the others'
// reads. docs/limits.md has the rules.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>

#include "base/lanes.h"
#include "base/repeater.h"
#include "service/atlas.h"
#include "service/live_limits.h"
#include "service/service.h"

namespace stele::quota {

// Thread-safe.
class Fairness {
 public:
  static constexpr Duration kRound = std::chrono::milliseconds(250);
  // A tenant that scans and writes this much in a round is flooding.
  static constexpr uint64_t kFloodBytes = uint64_t{1} << 20;
  // What a call counts for, besides its bytes.
  static constexpr uint64_t kCallBytes = uint64_t{2} << 10;
  // A bulk lane that takes this much processor time in a round gets in the way of reads.
  static constexpr Duration kBusyTime = kRound / 50;
  // For how many rounds a flood, or a read, is remembered.
  static constexpr uint8_t kRoundsRemembered = 4;

  // Null unless the process is a server, which has declared `reserved-cores`: a library must leave
  // its program's threads alone. The arguments outlive it.
  static std::unique_ptr<Fairness> Start(Atlas& atlas, const LiveLimits& limits);
  // This one's rounds are the caller's to end.
  Fairness(Atlas& atlas, Dial reserved_cores) : atlas_(atlas), reserved_cores_(reserved_cores) {}

  // These two put the calling thread in the lane for a call on the table. The first also keeps
  // cores reserved, if that is the express lane.
  void NoteShortRead(const CallContext& context, TableId table) {
    if (Steer(context, table) == CoreLane::kBulk) return;
    if (!was_read_.load(std::memory_order_relaxed)) was_read_.store(true);
  }
  void NoteWork(const CallContext& context, TableId table) { Steer(context, table); }
  // False once the table has flooded this round, when a call's size no longer matters.
  bool TakesCharges(TableId table) {
    return GaugeOf(table).bytes.load(std::memory_order_relaxed) < kFloodBytes;
  }
  // For a write, or a batch of a scan.
  void Charge(TableId table, uint64_t bytes);

  // For one thread at a time.
  void EndRound(LaneTimes spent = {});

 private:
  // Tables whose ids collide share one, and so a lane. That costs at worst some latency.
  struct Gauge {
    std::atomic<TableId> table = 0;
    std::atomic<uint32_t> bytes = 0;  // In this round, and only up to about kFloodBytes.
    std::atomic<uint8_t> bulk_rounds = 0;
  };

  Gauge& GaugeOf(TableId table) { return gauges_[table % gauges_.size()]; }
  CoreLane Steer(const CallContext& context, TableId table) {
    const bool is_flooded = GaugeOf(table).bulk_rounds.load(std::memory_order_relaxed) != 0;
    this_thread_lane.serves_flood = is_flooded;
    if (is_flooded && !context.may_block) {
      this_thread_lane.met_bulk_call = true;
      return CoreLane::kBulk;
    }
    const CoreLane lane =
        is_flooded || this_thread_lane.is_always_bulk ? CoreLane::kBulk : CoreLane::kExpress;
    reserve_.Enter(lane);
    return lane;
  }

  Atlas& atlas_;
  const Dial reserved_cores_;
  std::array<Gauge, 4093> gauges_;
  std::atomic<bool> was_read_ = false;  // In the express lane, in this round.
  int reserved_rounds_ = 0;
  int apart_rounds_ = 0;
  CoreReserve reserve_;
  std::unique_ptr<Repeater> rounds_;
};

}  // namespace stele::quota
