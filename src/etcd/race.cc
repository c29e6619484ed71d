#include "etcd/race.h"

#include <algorithm>
#include <thread>
#include <vector>

namespace stele::etcd {
namespace {

using namespace std::chrono_literals;

constexpr Duration kHeadStart = 100ms;
// After this, a member is asked over a new connection.
constexpr Duration kReadTimeout = 1500ms;
// Before a member that has failed is asked again.
constexpr Duration kPause = 50ms;
// Only one call can be waited for at a time, so they take turns.
constexpr Duration kTurn = 5ms;

struct Runner {
  std::optional<Call> call;
  Instant start_at;
};

}  // namespace

Result<std::shared_ptr<Connection>> Race(Members& members, Lane lane, std::string_view request,
                                         Instant deadline, pb::RangeResponse& reply) {
  const size_t first = members.preferred();
  std::vector<Runner> runners(members.size());
  Instant others_start_at = SteadyNow() + kHeadStart;
  Status failure;
  for (bool running = true; running || SteadyNow() < deadline;) {
    if (!running) std::this_thread::sleep_for(kTurn);
    running = false;
    for (size_t i = 0; i < runners.size(); ++i) {
      Runner& runner = runners[i];
      if (!runner.call) {
        const bool due =
            SteadyNow() >= (i == 0 ? runner.start_at : std::max(runner.start_at, others_start_at));
        if (!due || SteadyNow() >= deadline) continue;
        runner.call.emplace(members, members.Connect((first + i) % runners.size(), lane), kRange,
                            request, std::min(deadline, SteadyNow() + kReadTimeout));
      }
      const Result<bool> answered = runner.call->Next(SteadyNow() + kTurn, reply);
      if (answered.ok() && *answered) {
        if (i != 0) members.Prefer(runner.call->connection()->member);
        return runner.call->connection();
      }
      if (answered.ok()) {
        running = true;
        continue;
      }
      if (!MemberFailed(answered.status())) return answered.status();
      // A call that the deadline has cut short says less than an earlier one.
      if (failure.ok() || SteadyNow() < deadline) failure = answered.status();
      runner.call.reset();
      runner.start_at = SteadyNow() + kPause;
      others_start_at = Instant();
    }
  }
  if (failure.ok()) return Fail(Code::kUnavailable, "etcd at {}: no time was left", members.url());
  return AsUnavailable(failure);
}

}  // namespace stele::etcd
