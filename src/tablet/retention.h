// A family's retention tree, flattened so that judging a version takes a comparison or two.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "model/ids.h"
#include "stele/schema.h"

namespace stele {

// Any tree of versions, ages, unions and intersections discards a version exactly when, for one
// of a few steps, its rank is at least the step's and it is older than the step's age. So what a
// newest-first column loses is always a tail.
class RetentionRule {
 public:
  RetentionRule() = default;
  RetentionRule(const Retention& retention, TimeUnit unit);

  // Whether it discards versions by age alone, and whether by rank, with or without age.
  bool limits_age() const { return !steps_.empty() && steps_.front().min_rank == 0; }
  bool limits_versions() const { return first_rank_ != kNoRank; }
  // Whether it discards all but a column's first version, whatever their age.
  bool keeps_one_version() const {
    return !steps_.empty() && steps_.back().min_rank == 1 && steps_.back().age_micros == kAnyAge;
  }

  // Timestamps below this are discarded, whatever their rank.
  Timestamp OldestKept(int64_t now_nanos) const {
    return limits_age() ? Cutoff(steps_.front(), now_nanos) : kMinTimestamp;
  }
  // Whether a version with `rank` others before it is discarded on their account.
  bool PushesOut(uint64_t rank, Timestamp timestamp, int64_t now_nanos) const {
    return rank >= first_rank_ && MeetsRankedStep(rank, timestamp, now_nanos);
  }

 private:
  static constexpr uint64_t kNoRank = std::numeric_limits<uint64_t>::max();
  static constexpr int64_t kAnyAge = -1;
  struct Step {
    uint64_t min_rank = 0;
    int64_t age_micros = kAnyAge;
  };

  static std::vector<Step> Flatten(const Retention& retention, TimeUnit unit);
  Timestamp Cutoff(const Step& step, int64_t now_nanos) const;
  bool MeetsRankedStep(uint64_t rank, Timestamp timestamp, int64_t now_nanos) const;

  std::vector<Step> steps_;  // Ranks rise and ages fall.
  uint64_t first_rank_ = kNoRank;
  int64_t nanos_per_tick_ = 1;
};

// A PastRetention (catalog/records.h), ready for use.
struct PastRule {
  FamilyId family = 0;
  RetentionRule rule;
  Sequence last_sequence = 0;
  int64_t ended_nanos = 0;
};

}  // namespace stele
