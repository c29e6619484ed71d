#include "cluster/health.h"

#include <algorithm>

#include "base/errors.h"
#include "cluster/store_probe.h"

namespace stele {
namespace {

// In leases.
constexpr int kRoutinePeriod = 5;
constexpr int kTestimony = 3;
constexpr int kLongestGap = 2;
constexpr int kRises = 3;

}  // namespace

Health::Health(Seat& seat, const ObjectLog& log)
    : seat_(seat),
      log_(log),
      routine_at_(seat.Now() + seat.options.lease * kRoutinePeriod),
      prober_(seat.runtime, "a store failed a probe", [this] { return ProbeIfDue(); }) {}

Status Health::ProbeIfDue() {
  const bool anyone_in_trouble = seat_.map.Read([](const ClusterState& state) {
    return std::ranges::any_of(
        state.nodes, [](const auto& node) { return !node.second.record.trouble.empty(); });
  });
  const bool due = suspected_.exchange(false) || anyone_in_trouble || seat_.Now() >= routine_at_;
  if (!due || seat_.lease.ended()) return {};
  routine_at_ = seat_.Now() + seat_.options.lease * kRoutinePeriod;

  NoteProbing(seat_.parts.files);
  Status probed = ProbeFiles(seat_.parts);
  if (probed.ok() && &seat_.parts.files != &seat_.parts.logs) {
    NoteProbing(seat_.parts.logs);
    probed = ProbeLogs(seat_.parts);
  }
  if (probed.ok()) {
    ++passed_;
  } else {
    Suspect();
  }
  const std::lock_guard lock(mutex_);
  probing_ = nullptr;
  return last_probe_ = probed;
}

void Health::NoteProbing(const SharedStore& store) {
  const std::lock_guard lock(mutex_);
  probing_ = &store;
  probing_since_ = seat_.Now();
}

Status Health::Trouble() {
  STELE_RETURN_IF_ERROR(log_.stall());
  const std::lock_guard lock(mutex_);
  STELE_RETURN_IF_ERROR(last_probe_);
  if (probing_ == nullptr || seat_.Now() - probing_since_ < seat_.options.log.stall_after)
    return {};
  return Fail(Code::kUnavailable, "a probe of {} has had no answer", probing_->url());
}

Health::Verdict Health::Judge() {
  Status trouble = Trouble();
  if (trouble.ok()) witnesses_.clear();
  const bool must_resign = !trouble.ok() && HasWitness();
  return {std::move(trouble), passed_, must_resign};
}

// After an outage, some node is the first to get through. It must keep at it for a while.
bool Health::HasWitness() {
  const Duration lease = seat_.options.lease;
  const Duration testimony = std::max(lease * kTestimony, seat_.options.log.stall_after);
  return seat_.map.Read([&](const ClusterState& state) {
    const Instant now = seat_.Now();
    std::erase_if(witnesses_,
                  [&](const auto& witness) { return !state.TakesTablets(witness.first, now); });
    bool convincing = false;
    for (const auto& [id, node] : state.nodes) {
      if (id == seat_.id || !state.TakesTablets(id, now)) continue;
      const uint64_t passed = node.record.probes_passed;
      Witness& witness = witnesses_.try_emplace(id, Witness{passed}).first->second;
      if (passed == witness.passed) continue;
      if (now - witness.last_rise > lease * kLongestGap) witness.rises = 0;
      if (++witness.rises == 1) witness.first_rise = now;
      witness.last_rise = now;
      witness.passed = passed;
      if (witness.rises >= kRises && now - witness.first_rise >= testimony) convincing = true;
    }
    return convincing;
  });
}

}  // namespace stele
