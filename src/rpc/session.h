// The server's side of one connection of the native protocol.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "net/session.h"
#include "rpc/handlers.h"
#include "rpc/inbox.h"
#include "rpc/scan_table.h"
#include "rpc/server_state.h"

namespace stele::rpc {

// A call that would wait is moved to a worker, and a write or a transaction's step is left to the
// log.
class Session final : public net::Session {
 public:
  // `reads` belong to this thread. `wake` is called on any thread, and must have Advance called.
  Session(ServerState& server, ReadHandlers& reads, std::function<void()> wake);
  ~Session() override { --server_.connections; }

  void MoveTo(ReadHandlers& reads) { reads_ = &reads; }

  void Advance() override;
  bool Sweep(Instant now) override;
  void Stop() override;
  void Drop() override;
  bool Saturated() const override;

  Inbox& inbox() override { return inbox_; }
  size_t frame_bytes() const override { return inbox_.claimed_bytes(); }
  bool is_owed_bytes() const override { return !greeted() || !inbox_.empty(); }
  bool idle() const override { return away_.empty(); }

 private:
  // While it is away, only the thread that runs it touches it.
  struct Call {
    Buffer request;
    net::Lease lease;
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
  Status Authenticate();
  Status CheckNewcomer();
  Status Welcome(const Frame& request, Buffer& out);
  Status CheckMayAsk(Op op) const;
  Status ServeAtOnce(const Frame& request, Decoder& in);
  void Refuse(uint64_t call_id, const Status& error);
  bool greeted() const { return write_gate_ != nullptr; }
  bool hosted() const { return lane_ == &server_.hosted; }
  // Empty without a gate, and for a node, which works for all users.
  std::string_view user() const { return admitted_ ? peer_.principal : std::string_view(); }
  ReadHandler& reads() { return (hosted() ? reads_->hosted : reads_->routed).On(*data_); }
  ThreadPool& PoolFor(const Frame& request);
  CallContext ContextOf(const Frame& request, bool may_block) const;

  void SendAway();
  void PostToWorker(CallRef call);
  void RunOnWorker(CallRef call, Duration waited);
  Status Start(CallRef call, const CallContext& context) noexcept;
  void Finish(CallRef call, const Status& status);
  void CollectFinished();
  void Reply(Call& call);

  ServerState& server_;
  Lane* lane_;  // The hello chooses it.
  ReadHandlers* reads_;
  const std::function<void()> wake_;

  // With a gate, the hello replaces these by the parts of what that gives.
  DataService* data_ = &lane_->data;
  AdminService* admin_ = &server_.admin;
  Peer* node_ = server_.options.peer;
  std::optional<Backing> admitted_;

  Hello peer_;
  bool is_past_limit_ = false;  // Of connections, when it came.
  bool wants_pulses_ = false;
  bool owes_last_word_ = false;
  std::shared_ptr<WriteGate> write_gate_;
  Inbox inbox_;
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
