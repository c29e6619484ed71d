// The server's side of one connection, apart from its socket: requests in, replies out.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "rpc/frame_buffers.h"
#include "rpc/handlers.h"
#include "rpc/scan_table.h"
#include "rpc/server_state.h"

namespace stele::rpc {

// For one network thread, on which it never waits. A call that would is moved to a worker, and a
// write is left to the log; either is then "away". REQUIRES, to destroy it: idle().
class Session {
 public:
  enum class State : uint8_t {
    kServing,
    kDraining,  // Takes no more requests. Close the socket once all replies are out.
    kDropped,   // Close the socket now.
  };

  // `reads` belong to this thread. `wake` is called on any thread, and must have Advance called.
  Session(ServerState& server, ReadHandlers& reads, std::function<void()> wake);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { --server_.connections; }

  // Serves the requests in the inbox until Saturated, and adds finished calls to the outbox.
  void Advance();
  // Whether it holds so much that it must not take another request yet.
  bool Saturated() const;
  // Claims the memory for inbox().Room(). If this is false, ask again shortly.
  bool MayReceive();

  // Accounts for the replies that the socket has not taken.
  void CountUnsent() { unsent_lease_.Resize(outbox_.size()); }
  // Call it every kPulsePeriod. Returns whether it added a pulse to the outbox.
  bool Pulse();

  void Drain();
  // Drains because the server is stopping.
  void Stop();
  void Drop();

  Inbox& inbox() { return inbox_; }
  Outbox& outbox() { return outbox_; }
  ScanTable& scans() { return scans_; }
  State state() const { return state_; }
  bool greeted() const { return write_gate_ != nullptr; }
  bool idle() const { return away_.empty(); }

 private:
  // While it is away, only the thread that runs it touches it.
  struct Call {
    Buffer request;
    Lease lease;
    Buffer reply;
    Status status;
    bool malformed = false;
    bool holds_gate = false;
    uint64_t scan_id = 0;
    std::unique_ptr<RowStream> stream;

    Frame frame() const { return Frame(request.view()); }
  };
  using CallRef = std::list<Call>::iterator;

  void Serve(const Frame& request);
  Status Greet(const Frame& request);
  Status ServeAtOnce(const Frame& request, Decoder& in);
  void Refuse(uint64_t call_id, const Status& error);
  bool hosted() const { return lane_ == &server_.hosted; }
  ReadHandler& reads() { return hosted() ? reads_.hosted : reads_.routed; }
  ThreadPool& PoolFor(const Frame& request);
  CallContext ContextOf(const Frame& request, bool may_block) const;

  void SendAway();
  void PostToWorker(CallRef call);
  void RunOnWorker(CallRef call, Duration waited);
  Status StartWrite(CallRef call, const CallContext& context);
  void Finish(CallRef call, const Status& status);
  void CollectFinished();
  void Reply(Call& call);

  ServerState& server_;
  Lane* lane_;  // The hello chooses it.
  ReadHandlers& reads_;
  const std::function<void()> wake_;
  std::atomic<State> state_ = State::kServing;

  Hello peer_;
  bool wants_pulses_ = false;
  bool owes_last_word_ = false;
  std::shared_ptr<WriteGate> write_gate_;
  Inbox inbox_;
  Lease inbox_lease_;
  Outbox outbox_;
  Lease unsent_lease_;
  ScanTable scans_;

  std::list<Call> away_;
  size_t away_bytes_ = 0;
  size_t reads_away_ = 0;
  // What to expect of each read that is away. It starts high, and follows recent replies.
  size_t expected_reply_bytes_ = size_t{2} << 20;

  std::mutex mutex_;
  std::vector<CallRef> finished_;  // Guarded by mutex_.
};

}  // namespace stele::rpc
