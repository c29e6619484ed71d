#include "tablet/retention.h"

#include <algorithm>
#include <tuple>

#include "model/time_scale.h"

namespace stele {

RetentionRule::RetentionRule(const Retention& retention, TimeUnit unit)
    : steps_(Flatten(retention, unit)), nanos_per_tick_(NanosPerTick(unit)) {
  for (const Step& step : steps_) {
    if (step.min_rank > 0) first_rank_ = std::min(first_rank_, step.min_rank);
  }
}

std::vector<RetentionRule::Step> RetentionRule::Flatten(const Retention& retention, TimeUnit unit) {
  using Kind = Retention::Kind;
  if (retention.kind == Kind::kMaxVersions) return {{static_cast<uint64_t>(retention.limit)}};
  if (retention.kind == Kind::kMaxAge && unit != TimeUnit::kRaw) return {{0, retention.limit}};

  std::vector<Step> steps;
  for (const Retention& child : retention.rules) {
    std::vector<Step> candidates;
    if (retention.kind == Kind::kUnion || &child == retention.rules.data()) {
      candidates = Flatten(child, unit);
      candidates.insert(candidates.end(), steps.begin(), steps.end());
    } else {
      for (const Step& a : Flatten(child, unit)) {
        for (const Step& b : steps) {
          candidates.push_back(
              {std::max(a.min_rank, b.min_rank), std::max(a.age_micros, b.age_micros)});
        }
      }
    }
    std::ranges::sort(candidates, {},
                      [](const Step& step) { return std::tuple(step.min_rank, step.age_micros); });
    steps.clear();
    for (const Step& step : candidates) {
      if (steps.empty() || step.age_micros < steps.back().age_micros) steps.push_back(step);
    }
  }
  return steps;
}

Timestamp RetentionRule::Cutoff(const Step& step, int64_t now_nanos) const {
  const WideNanos nanos = WideNanos{now_nanos} - WideNanos{step.age_micros} * 1000;
  if (nanos_per_tick_ == 1) return Saturate(nanos);
  // Division rounds toward zero, and this must round up.
  return Saturate((nanos > 0 ? nanos + nanos_per_tick_ - 1 : nanos) / nanos_per_tick_);
}

bool RetentionRule::MeetsRankedStep(uint64_t rank, Timestamp timestamp, int64_t now_nanos) const {
  return std::ranges::any_of(steps_, [&](const Step& step) {
    return step.min_rank > 0 && rank >= step.min_rank &&
           (step.age_micros == kAnyAge || timestamp < Cutoff(step, now_nanos));
  });
}

}  // namespace stele
