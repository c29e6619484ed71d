// Finds the latest delete that covers a timestamp, in logarithmic time however many there are.
#pragma once

#include <vector>

#include "model/ids.h"
#include "stele/types.h"

namespace stele {

struct TimeDelete {
  TimeRange time;
  Sequence sequence = 0;
  FamilyId family = 0;  // Among the deletes of a row and its families: 0 for the whole row.

  bool Implies(const TimeDelete& other) const {
    return sequence >= other.sequence && time.min <= other.time.min && time.max >= other.time.max;
  }
};

// For a walk through time in one direction, which adds each delete on coming to its range.
class OpenDeletes {
 public:
  void Clear() { heap_.clear(); }
  void Add(const TimeDelete& opened);
  // Null if none covers it. Lasts until the next call.
  const TimeDelete* LatestAt(Timestamp timestamp) {
    while (!heap_.empty() && !heap_.front().time.Contains(timestamp)) DropLatest();
    return heap_.empty() ? nullptr : &heap_.front();
  }

 private:
  void DropLatest();

  std::vector<TimeDelete> heap_;
};

// For timestamps in any order.
class DeleteTimeline {
 public:
  // Reorders `deletes`.
  void Assign(std::vector<TimeDelete>& deletes);
  // The delete's sequence, or 0.
  Sequence LatestAt(Timestamp timestamp) const { return steps_.empty() ? 0 : Search(timestamp); }

 private:
  // Holds until the next step.
  struct Step {
    Timestamp from;
    Sequence sequence;
  };

  Sequence Search(Timestamp timestamp) const;

  std::vector<Step> steps_;
  OpenDeletes open_;
};

}  // namespace stele
