#include "simulation/traps.h"

#include <array>

#include "base/errors.h"
#include "simulation/report.h"
#include "simulation/scheduler.h"

namespace stele::sim {
namespace {

constexpr std::string_view kInduced = "induced failure";

struct Trap {
  uint64_t countdown = 0;
  std::string kind;
  Task spring;
};

std::array<Trap, kFailurePointNames.size()> traps;

std::string_view NameOf(FailurePoint point) {
  return kFailurePointNames[static_cast<size_t>(point)];
}

}  // namespace

std::vector<FailurePoint> ClusterFailurePoints() {
  std::vector<FailurePoint> points;
  for (size_t index = 0; index < traps.size(); ++index) {
    const auto point = static_cast<FailurePoint>(index);
    if (point == FailurePoint::kLogNewSegment || NameOf(point).starts_with("import-")) continue;
    points.push_back(point);
  }
  return points;
}

void SetTrap(FailurePoint point, uint64_t nth, std::string kind, Task spring) {
  traps[static_cast<size_t>(point)] = {nth, std::move(kind), std::move(spring)};
}

void ClearTraps() { traps = {}; }

std::string TrapName(FailurePoint point, std::string_view kind) {
  return fmt::format("{} at {}", kind, NameOf(point));
}

Status ReachFailurePoint(FailurePoint point) {
  Trap& set = traps[static_cast<size_t>(point)];
  if (set.countdown == 0) return {};
  if (--set.countdown != 0) return {};
  const Trap trap = std::move(set);
  Count(TrapName(point, trap.kind));
  SIM_TRACE("FAULT {}", TrapName(point, trap.kind));
  if (!trap.spring) return Fail(Code::kIoError, "{} at {}", kInduced, NameOf(point));
  trap.spring();
  return {};
}

bool IsInduced(const Status& status) {
  return status.message().find(kInduced) != std::string_view::npos;
}

}  // namespace stele::sim
