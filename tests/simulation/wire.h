// Carries requests and replies, and delays, loses or resets them.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "simulation/scheduler.h"
#include "stele/status.h"

namespace stele::sim {

// A machine or a service. Must last as long as the simulation.
struct Endpoint {
  std::string name;
  Duration latency = 100us;  // What it usually adds to a message, each way.
  Duration down_until{};     // It refuses connections.
  Duration slow_until{};
  Duration feed_stalled_until{};
  // What it sends there is lost, or arrives only when the cut has ended.
  std::map<std::string, Duration> cut_until;
  // Like a server of src/rpc, it shows signs of life while it works on a call. Its callers give up
  // without those, and soon if it has been silent for a while already.
  bool pulses = false;
  mutable std::map<std::string, Duration> silent_since;  // By caller.
};

// What happens to any message. Each is "one time in", and 0 is never.
struct Noise {
  uint64_t losses = 0;
  uint64_t resets = 0;  // The sender gives up at once, and yet a request may arrive.
  uint64_t delays = 0;
  Duration longest_delay = 1s;
};

Noise& TheNoise();
// No message that has been sent so far arrives after this.
Duration LastArrival();
// How long a message takes. Nothing if it is lost.
std::optional<Duration> Transit(const Endpoint& from, const Endpoint& to);

// One request, and its reply.
class Call : public std::enable_shared_from_this<Call> {
 public:
  using Deliver = std::function<void(const std::shared_ptr<Call>&)>;

  Call(const Endpoint& from, const Endpoint& to) : from_(from), to_(to) {}

  // Returns when the call is answered. kUnavailable if the request will never arrive, and otherwise
  // kOutcomeUnknown. `deliver` is an event, and may run long after this has returned.
  Status Make(Duration timeout, Deliver deliver);
  // Ends the caller's wait.
  void Abandon() { Conclude(0s, Fate::kReset); }

  void ServeIn(const Process& process) { server_ = &process; }
  // For the far end. Only the first of them counts.
  void Answer() { Reply(Fate::kAnswered); }
  void Refuse() { Reply(Fate::kRefused); }
  void Reset() { Reply(Fate::kReset); }

 private:
  enum class Fate : uint8_t { kUnknown, kAnswered, kRefused, kReset };

  void AwaitFate(Duration deadline);
  bool HearsPulse() const;
  void Reply(Fate fate);
  void Conclude(Duration delay, Fate fate);

  const Endpoint& from_;
  const Endpoint& to_;
  const Process* server_ = nullptr;
  bool replied_ = false;
  Fate fate_ = Fate::kUnknown;
  WaitQueue caller_;
};

inline Status NoReply() { return {Code::kOutcomeUnknown, {}}; }

// One attempt to get what the event `serve` returns, a Status or a Result.
template <typename Serve>
auto Ask(const Endpoint& from, const Endpoint& to, Duration timeout, const Serve& serve) {
  using Reply = decltype(serve());
  const auto reply = std::make_shared<Reply>(NoReply());
  const auto deliver = [reply, serve](const std::shared_ptr<Call>& call) {
    *reply = serve();
    call->Answer();
  };
  const Status status = std::make_shared<Call>(from, to)->Make(timeout, deliver);
  return status.ok() ? Reply(std::move(*reply)) : Reply(status);
}

// For a request that is safe to send again.
template <typename Reply>
Reply Repeatable(Reply reply) {
  Status status;
  if constexpr (std::is_same_v<Reply, Status>) {
    status = reply;
  } else {
    status = reply.status();
  }
  if (status.code() != Code::kOutcomeUnknown) return reply;
  return Status(Code::kUnavailable, std::string(status.message()));
}

}  // namespace stele::sim
