#include "tablet/time_deletes.h"

#include <algorithm>

namespace stele {

void OpenDeletes::Add(const TimeDelete& opened) {
  heap_.push_back(opened);
  std::ranges::push_heap(heap_, {}, &TimeDelete::sequence);
}

void OpenDeletes::DropLatest() {
  std::ranges::pop_heap(heap_, {}, &TimeDelete::sequence);
  heap_.pop_back();
}

void DeleteTimeline::Assign(std::vector<TimeDelete>& deletes) {
  steps_.clear();
  if (deletes.empty()) return;
  open_.Clear();
  std::ranges::sort(deletes, {}, [](const TimeDelete& one) { return one.time.min; });
  const TimeDelete* latest = nullptr;
  for (auto next = deletes.begin();;) {
    const Timestamp next_start = next == deletes.end() ? kMaxTimestamp : next->time.min;
    Timestamp from = next_start;
    if (latest != nullptr && latest->time.max < next_start) {
      from = latest->time.max + 1;
    } else if (next != deletes.end()) {
      open_.Add(*next++);
    } else {
      return;
    }
    latest = open_.LatestAt(from);
    steps_.push_back({from, latest == nullptr ? 0 : latest->sequence});
  }
}

Sequence DeleteTimeline::Search(Timestamp timestamp) const {
  const auto after = std::ranges::upper_bound(steps_, timestamp, {}, &Step::from);
  return after == steps_.begin() ? 0 : (after - 1)->sequence;
}

}  // namespace stele
