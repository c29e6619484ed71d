// A client's unanswered calls: when each is sent, sent again, or given up.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <random>

#include "net/buffers.h"
#include "rpc/call.h"
#include "rpc/protocol.h"

namespace stele::rpc {

// Whether the call changes something, so that a lost reply leaves its outcome unknown.
bool Mutates(const Call& call);
// Whether it has no token, and a second sending would not end as the first did.
bool IsUnrepeatable(Op op);
// Whether it takes as long as the data makes it. Its timeout covers only reaching the server.
bool IsSlow(Op op);
// Whether the call refers to something that only the present connection has.
bool NeedsItsConnection(Op op);

// For one thread at a time. It reads no clock and touches no socket.
class CallTable {
 public:
  // `end` is called once for each call, when its status is set. Without `retries`, none is sent
  // twice.
  CallTable(uint32_t seed, bool retries, std::function<void(Call&)> end)
      : random_(seed), retries_(retries), end_(std::move(end)) {}

  void Add(Call& call, Instant now);
  bool empty() const { return entries_.empty(); }
  bool HasReady() const { return !ready_.empty(); }
  // Moves ready calls to `outbox` until it is well filled.
  void Send(net::Outbox& outbox, Instant now);
  void Receive(Buffer reply, Instant now);

  // The connection broke, or could not be made, after `bytes_sent` bytes of its outbox had left.
  void Disconnected(const Status& cause, uint64_t bytes_sent, Instant now);
  void FailAll(const Status& error);

  // Ends the calls that are out of time and readies those that have backed off. Call it at or
  // after next_tick(). `connection_error` is why there is no connection, if there is none.
  void Tick(Instant now, const Status& connection_error);
  Instant next_tick() const { return next_tick_; }

 private:
  enum class Stage : uint8_t { kReady, kSent, kBackingOff };
  struct Entry {
    Call* call = nullptr;
    Stage stage = Stage::kReady;
    Instant deadline;
    Instant retry_at;
    uint64_t last_byte = 0;  // Of the request, counted along the connection.
    unsigned sendings = 0;
    Status last_error;
  };
  using Entries = std::map<uint64_t, Entry>;

  static Instant DueAt(const Entry& entry);
  bool MayRetry(const Call& call) const;
  void Retry(Entry& entry, const Status& cause, Instant now);
  Entries::iterator End(Entries::iterator position, Status status);

  std::minstd_rand random_;
  const bool retries_;
  const std::function<void(Call&)> end_;
  uint64_t last_id_ = kNoCall;
  Entries entries_;
  std::deque<uint64_t> ready_;  // May name calls that have ended.
  Instant next_tick_ = Instant::max();
};

}  // namespace stele::rpc
