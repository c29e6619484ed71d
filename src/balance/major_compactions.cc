#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "balance/rules.h"

namespace stele::balance {
namespace {

bool IsOffPeak(int64_t now_nanos, const BalanceOptions& options) {
  const Duration now(now_nanos);
  const Duration time_of_day = now - std::chrono::floor<std::chrono::days>(now);
  const bool started = time_of_day >= options.off_peak_start;
  const bool ended = time_of_day >= options.off_peak_end;
  return options.off_peak_start < options.off_peak_end ? started && !ended : started || !ended;
}

// When it was last compacted whole, or else made, and its index.
using Candidate = std::pair<int64_t, size_t>;

std::optional<Candidate> LongestOverdue(const Draft& draft, const Server& server) {
  std::optional<Candidate> oldest;
  for (const size_t i : server.tablets) {
    const TabletLoad& tablet = draft.load().tablets[i];
    const Candidate candidate(tablet.major_nanos != 0 ? tablet.major_nanos : tablet.made_nanos, i);
    if (!draft.item(i).free || !draft.item(i).settled || tablet.is_compact ||
        draft.Since(candidate.first) < draft.options().major_period) {
      continue;
    }
    if (!oldest || candidate < *oldest) oldest = candidate;
  }
  return oldest;
}

}  // namespace

void StartMajorCompactions(Draft& draft) {
  const BalanceOptions& options = draft.options();
  if (options.major_period <= Duration(0) || !IsOffPeak(draft.load().now_nanos, options)) return;
  std::set<NodeId> compacting;
  for (const TabletLoad& tablet : draft.load().tablets) {
    if (tablet.compacting) compacting.insert(tablet.owner);
  }
  const size_t most = (draft.servers().size() + 9) / 10;
  if (compacting.size() >= most) return;

  std::vector<Candidate> candidates;
  for (const Server& server : draft.servers()) {
    if (compacting.contains(server.id)) continue;
    if (const auto candidate = LongestOverdue(draft, server)) candidates.push_back(*candidate);
  }
  std::ranges::sort(candidates);
  candidates.resize(std::min(candidates.size(), most - compacting.size()));
  for (const Candidate& candidate : candidates) draft.Compact(candidate.second);
}

}  // namespace stele::balance
