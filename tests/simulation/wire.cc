#include "simulation/wire.h"

#include <utility>

#include "base/errors.h"
#include "simulation/report.h"

namespace stele::sim {
namespace {

constexpr Duration kPulsePeriod = 250ms;
constexpr Duration kLongestSilence = 6 * kPulsePeriod;

Noise noise;
Duration last_arrival{};

Duration Latency(const Endpoint& endpoint) {
  if (endpoint.slow_until > Now()) return Dice().Spread(5ms, 700ms);
  return Dice().Between(endpoint.latency / 2, 2 * endpoint.latency);
}

Duration CutUntil(const Endpoint& from, const Endpoint& to) {
  const auto cut = from.cut_until.find(to.name);
  return cut == from.cut_until.end() ? Duration() : cut->second;
}

}  // namespace

Noise& TheNoise() { return noise; }
Duration LastArrival() { return last_arrival; }

std::optional<Duration> Transit(const Endpoint& from, const Endpoint& to) {
  if (&from == &to) return 20us;
  Random& dice = Dice();
  Duration delay = Latency(from) + Latency(to);
  if (const Duration cut_until = CutUntil(from, to); cut_until > Now()) {
    if (dice.OneIn(2)) return std::nullopt;
    delay += cut_until - Now() + dice.Spread(1ms, 1s);
  } else if (dice.OneIn(noise.losses)) {
    Count("messages lost");
    return std::nullopt;
  } else if (dice.OneIn(noise.delays)) {
    Count("messages delayed");
    delay += dice.Spread(5ms, noise.longest_delay);
  }
  last_arrival = std::max(last_arrival, Now() + delay);
  return delay;
}

Status Call::Make(Duration timeout, Deliver deliver) {
  SchedulingPoint();
  const Duration deadline = Now() + std::min<Duration>(timeout, 24h);
  if (to_.down_until > Now()) {
    Conclude(Latency(from_), Fate::kRefused);
  } else if (std::optional<Duration> delay = Transit(from_, to_)) {
    if (Dice().OneIn(noise.resets)) {
      Count("requests that outlive a reset");
      Conclude(*delay, Fate::kReset);
      *delay += Dice().Spread(100us, noise.longest_delay);
      last_arrival = std::max(last_arrival, Now() + *delay);
    }
    After(*delay, [call = shared_from_this(), deliver = std::move(deliver)] { deliver(call); });
  }
  AwaitFate(deadline);
  const Fate fate = fate_;
  SchedulingPoint();
  if (fate == Fate::kAnswered) return {};
  if (fate == Fate::kRefused) return Fail(Code::kUnavailable, "{} refuses connections", to_.name);
  return Fail(Code::kOutcomeUnknown, "{} {}", to_.name,
              fate == Fate::kReset ? "reset the connection" : "did not answer in time");
}

void Call::AwaitFate(Duration deadline) {
  if (to_.pulses) to_.silent_since.try_emplace(from_.name, Now());
  for (Duration heard = Now(); fate_ == Fate::kUnknown && Now() < deadline;) {
    Wait(caller_, "a reply", to_.pulses ? std::min(deadline, Now() + kPulsePeriod) : deadline);
    if (!to_.pulses) continue;
    Duration& silent_since = to_.silent_since.try_emplace(from_.name, Now()).first->second;
    if (HearsPulse()) heard = silent_since = Now();
    if (Now() - std::min(heard, silent_since) >= kLongestSilence) break;
  }
  if (fate_ != Fate::kUnknown) to_.silent_since.erase(from_.name);
}

bool Call::HearsPulse() const {
  return server_ != nullptr && !replied_ && !server_->dead && server_->paused_until <= Now() &&
         CutUntil(to_, from_) <= Now();
}

void Call::Reply(Fate fate) {
  if (std::exchange(replied_, true)) return;
  if (fate == Fate::kAnswered && Dice().OneIn(noise.resets)) fate = Fate::kReset;
  if (const std::optional<Duration> delay = Transit(to_, from_)) Conclude(*delay, fate);
}

void Call::Conclude(Duration delay, Fate fate) {
  After(delay, [self = shared_from_this(), fate] {
    if (self->fate_ == Fate::kUnknown) self->fate_ = fate;
    WakeAll(self->caller_);
  });
}

}  // namespace stele::sim
