// A client's unanswered calls: when each is sent, sent again, or given up.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <random>

#include "rpc/call.h"
#include "rpc/frame_buffers.h"

namespace stele::rpc {

// Whether the call changes something, so that a lost reply leaves its outcome unknown.
bool Mutates(Op op);
// Whether the call refers to something that only the present connection has.
bool NeedsItsConnection(Op op);

// For one thread at a time. It reads no clock and touches no socket.
class CallTable {
 public:
  // `end` is called once for each call, when its status is set.
  CallTable(uint32_t seed, std::function<void(Call&)> end) : random_(seed), end_(std::move(end)) {}

  void Add(Call& call, Instant now);
  bool HasReady() const { return !ready_.empty(); }
  // Moves ready calls to `outbox` until it is well filled.
  void Send(Outbox& outbox, Instant now);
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
    bool may_have_applied = false;  // An earlier sending reached the socket and got no answer.
    Status last_error;
  };
  using Entries = std::map<uint64_t, Entry>;

  static Instant DueAt(const Entry& entry);
  void Retry(Entry& entry, const Status& cause, Instant now);
  Entries::iterator End(Entries::iterator position, Status status);

  std::minstd_rand random_;
  const std::function<void(Call&)> end_;
  uint64_t last_id_ = kNoCall;
  Entries entries_;
  std::deque<uint64_t> ready_;  // May name calls that have ended.
  Instant next_tick_ = Instant::max();
};

}  // namespace stele::rpc
