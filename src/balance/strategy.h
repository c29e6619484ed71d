// Decides where tablets go, and when they split, merge and are compacted whole. It only plans: the
// master carries the steps out, and a step that is out of date fails harmlessly.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "model/ids.h"

namespace stele {

struct NodeLoad {
  NodeId id = 0;
  // If not, it is draining or in trouble. It hands over its tablets by itself.
  bool takes_tablets = true;
  double rate = 0;  // Requests a second to all its tablets, over the last few seconds.
};

struct TabletLoad {
  TableId table = 0;
  TabletId id = 0;
  NodeId owner = 0;  // 0: it needs one.
  uint64_t bytes = 0;
  // Nodes report these two for their busiest tablets only. The rest share what is left of the
  // node's rate evenly, and have no median.
  double rate = 0;
  std::string_view median;  // Where a split would halve its requests. Empty if none would.

  bool fixed = false;       // Its table has fixed_tablets, so it is only placed and compacted.
  bool busy = false;        // It is opening, or a step for it is under way.
  bool compacting = false;  // That step is a kCompact.
  // It is one file per group, compacted whole, and has no data that ages out.
  bool is_compact = false;
  int64_t made_nanos = 0;
  int64_t placed_nanos = 0;
  int64_t major_nanos = 0;  // 0: never.
};

struct ClusterLoad {
  int64_t now_nanos = 0;
  std::span<const NodeLoad> nodes;  // The live ones.
  // By table, then in the order of their rows. One that is being moved shows its next owner.
  std::span<const TabletLoad> tablets;
};

struct Step {
  enum class Kind : uint8_t {
    kPlace,    // Give a tablet without an owner to `node`.
    kMove,     // To `node`.
    kSplit,    // At its median.
    kMerge,    // With the next tablet, which is first moved to this one's owner.
    kCompact,  // Whole.
  };

  Kind kind = Kind::kPlace;
  size_t tablet = 0;  // An index into ClusterLoad::tablets.
  NodeId node = 0;
};

// For one thread at a time. Any node may be master next, so it should keep no state.
class Strategy {
 public:
  virtual ~Strategy() = default;
  // Places every tablet that needs an owner, if any node takes tablets. No two steps, and no step
  // but a kPlace, may involve the same tablet or a busy one.
  virtual std::vector<Step> Plan(const ClusterLoad& load) const = 0;
};

struct BalanceOptions {
  // Below this many requests a second, a node's load is no reason to move or split its tablets.
  double busy_rate = 500;
  // A tablet's rate is trusted, and it may be moved or split for its load, once it has been in one
  // place for this long.
  Duration settle_time = std::chrono::seconds(3);
  // Cold neighbours at least this old merge, if together they are smaller than `merge_bytes`.
  Duration merge_after = std::chrono::hours(1);
  uint64_t merge_bytes = uint64_t{128} << 20;
  // Each tablet is compacted whole about this often. 0: never.
  Duration major_period = std::chrono::days(7);
  // Those compactions start only between these times of day, in UTC. Equal: at any time.
  std::chrono::minutes off_peak_start{0};
  std::chrono::minutes off_peak_end{0};
  // The most tablets that one plan moves off a node, and that may be on their way to one.
  size_t moves_per_source = 16;
  size_t moves_per_target = 64;
};

// Evens out each table's tablets, all tablets and the requests. Its rules are in rules.h.
std::unique_ptr<Strategy> NewEvenStrategy(const BalanceOptions& options);

}  // namespace stele
