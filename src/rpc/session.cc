#include "rpc/session.h"

#include <algorithm>
#include <new>
#include <utility>

#include "base/errors.h"
#include "rpc/txn_codec.h"
#include "service/gate.h"
#include "service/running_requests.h"
#include "service/txn_doubt.h"

namespace stele::rpc {
namespace {

// What one connection may hold.
constexpr size_t kConnectionBytes = size_t{8} << 20;

// With a gate, this many past the limit may say who they are. So tenants that have taken all the
// connections keep out neither the nodes, nor an operator who comes to raise the limit.
constexpr size_t kSpareConnections = 16;

Status TooManyConnections(size_t limit) {
  return Fail(Code::kOverloaded, "the server has its limit of {} connections", limit);
}

// Even a tiny call counts for something, which bounds the number of calls too.
size_t CostOf(const Frame& request) { return std::max<size_t>(request.size(), 4096); }

bool IsRead(Op op) { return op == Op::kGet || op == Op::kScanOpen || op == Op::kScanNext; }

// Whether the service is left to call back.
bool IsStarted(Op op) { return op == Op::kWrite || op == Op::kTransact; }

bool CanWrite(const Frame& request) {
  return request.op() == Op::kTransact ? StepCanWrite(StepOf(request)) : request.op() == Op::kWrite;
}

bool FetchesRows(const Frame& request) {
  if (request.op() == Op::kReadChanges) return true;
  return request.op() == Op::kTransact ? StepOf(request) == TxnStep::kRead : IsRead(request.op());
}

}  // namespace

Session::Session(ServerState& server, ReadHandlers& reads, std::function<void()> wake)
    : net::Session(server.routed.budget),
      server_(server),
      lane_(&server.routed),
      reads_(&reads),
      wake_(std::move(wake)),
      scans_(server.options, *lane_) {
  // Waiting for the hello would let silent peers use up the process's descriptors.
  const size_t limit = server_.options.max_connections;
  const size_t count = ++server_.connections;
  is_past_limit_ = count > limit;
  if (count > limit + (server_.options.gate != nullptr ? kSpareConnections : 0)) {
    Refuse(kNoCall, TooManyConnections(limit));
  }
}

void Session::Advance() {
  // Nothing follows a hello while that is away.
  if (!greeted() && !idle()) CollectFinished();
  size_t prefetched = 0;
  while (state_ == State::kServing && (greeted() || idle())) {
    const size_t limit = greeted() ? kMaxFrameBytes : kMaxHelloBytes;
    if (inbox_.IsBroken(limit)) [[unlikely]] {
      Refuse(kNoCall, Invalid("a frame of Stele's native protocol has {} to {} bytes, not {}",
                              kHeaderBytes, limit, inbox_.claimed_bytes()));
      break;
    }
    const std::optional<Frame> request = inbox_.Peek();
    if (!request.has_value() || Saturated()) break;
    if (prefetched == 0 && greeted()) prefetched = reads().LookAhead(inbox_);
    if (prefetched > 0) --prefetched;
    Serve(*request);
  }
  if (greeted() && !idle()) CollectFinished();
  // Coming after all replies, this tells the client that its other requests have not run.
  if (owes_last_word_ && idle() && state_ == State::kDraining) {
    owes_last_word_ = false;
    Refuse(kNoCall, Fail(Code::kUnavailable, "the server is stopping"));
  }
}

bool Session::Saturated() const {
  if (!greeted() && !idle()) return true;
  const size_t held = outbox_.size() + away_bytes_ + reads_away_ * expected_reply_bytes_;
  return IsTooMuch(held, kConnectionBytes, lane_->budget);
}

void Session::Stop() {
  if (state_ == State::kServing) owes_last_word_ = wants_pulses_;
  Drain();
}

bool Session::Sweep(Instant now) {
  scans_.RemoveIdle(now);
  // The server pulses unasked because a ping could be stuck behind requests that it is not reading.
  const bool is_awaited = !idle() || !inbox_.empty();
  if (!wants_pulses_ || !is_awaited || !outbox_.empty() || state_ == State::kDropped) return false;
  EndReply(outbox_.buffer(), BeginReply(outbox_.buffer(), kPulse), {});
  return true;
}

void Session::Drop() {
  net::Session::Drop();
  scans_.Clear();
}

void Session::Refuse(uint64_t call_id, const Status& error) {
  FailReply(outbox_.buffer(), BeginReply(outbox_.buffer(), call_id), error);
  Drain();
}

ThreadPool& Session::PoolFor(const Frame& request) {
  const Op op = request.op();
  if (IsRead(op)) return op == Op::kGet ? lane_->readers : lane_->scanners;
  if (op == Op::kWrite || op == Op::kReplicate) return lane_->writers;
  if (op == Op::kTransact) return lane_->transactors;
  if (op == Op::kReadChanges) return lane_->followers;
  if (op == Op::kOperate) {
    using Kind = TabletOrder::Kind;
    const auto kind = Decoder(request.body()).Read<Kind>();
    if (kind == Kind::kWarm) return server_.warmers;
    const bool rewrites =
        kind == Kind::kFlush || kind == Kind::kCompact || kind == Kind::kBuildIndexes;
    return rewrites ? server_.rewriters : server_.reshapers;
  }
  if (IsPeerCall(op)) return server_.informers;
  if (op == Op::kHello) return server_.greeters;
  if (op == Op::kUploadPart || op == Op::kCommitImport) return server_.importers;
  if (op == Op::kReadSnapshotFile || op == Op::kInstallImage) return server_.importers;
  if (op == Op::kAwaitImport) return server_.awaiters;
  const bool slow = op == Op::kFlush || op == Op::kCompact || op == Op::kBuildIndexes ||
                    op == Op::kCheck || op == Op::kSetAside;
  return slow ? server_.maintainers : server_.administrators;
}

CallContext Session::ContextOf(const Frame& request, bool may_block) const {
  return {.principal = peer_.principal,
          .timeout = request.timeout(),
          .priority = request.Has(kBulkFlag) ? Priority::kBulk : Priority::kInteractive,
          .may_block = may_block};
}

void Session::Serve(const Frame& request) {
  if (request.size() < kRequestHeaderBytes) [[unlikely]]
    return Refuse(request.call_id(), MalformedRequest());
  if (request.Has(kUnknownFlags)) [[unlikely]] {
    return Refuse(request.call_id(),
                  Fail(Code::kUnimplemented, "the request has a flag that this server lacks"));
  }
  if (IsStarted(request.op()) && greeted()) return SendAway();

  Buffer& out = outbox_.buffer();
  const size_t start = BeginReply(out, request.call_id());
  Decoder in(request.body());
  const Status status = greeted() ? ServeAtOnce(request, in) : Greet(request);
  if (status.code() == Code::kWouldBlock) {
    out.Truncate(start);
    return SendAway();
  }
  if (!greeted() || !in.ok()) [[unlikely]]
    Drain();
  EndReply(out, start, status);
  inbox_.PopFrame();
  inbox_lease_.Resize(0);
}

Status Session::Greet(const Frame& request) {
  Decoder in(request.body());
  in(peer_);
  if (request.op() != Op::kHello || peer_.magic != kMagic) {
    return Invalid("this port serves Stele's native protocol, which starts with a hello");
  }
  if (peer_.version != kVersion) {
    return Fail(Code::kUnimplemented, "the server speaks version {} of the protocol, not {}",
                kVersion, peer_.version);
  }
  // Whatever follows the fields that it knows is for later versions.
  if (!in.ok()) return MalformedRequest();
  STELE_RETURN_IF_ERROR(Authenticate());
  return Welcome(request, outbox_.buffer());
}

// A user that this node has yet to hear of is kWouldBlock, and a worker then looks again.
Status Session::Authenticate() {
  const std::string token = std::exchange(peer_.credentials, {});
  if (server_.options.gate == nullptr) return {};
  admitted_.emplace(server_.options.gate->Admit(VisitorOn("native", *this, token)));
  return is_past_limit_ ? WouldBlock() : Verify(*admitted_, false);
}

// The rest of Authenticate, on a worker.
Status Session::CheckNewcomer() {
  STELE_CHECK(admitted_.has_value());
  if (!is_past_limit_) return Verify(*admitted_, true);
  Status allowed = Require(*admitted_, kAdminRight, "/", "connect past the limit");
  if (allowed.code() != Code::kPermissionDenied) return allowed;
  return TooManyConnections(server_.options.max_connections);
}

// Nodes know each other by their certificates, even where there is no gate to check that.
Status Session::CheckMayAsk(Op op) const {
  if (op == Op::kLocate || admitted_ || !identity().is_encrypted || identity().is_node) return {};
  return Fail(Code::kPermissionDenied, "only a node can make call {}", static_cast<int>(op));
}

Status Session::Welcome(const Frame& request, Buffer& out) {
  const bool in_cluster = server_.options.peer != nullptr;
  const Result<std::string> cluster =
      in_cluster ? server_.options.peer->ClusterId() : NotInCluster();
  if (request.Has(kHostedFlag)) {
    STELE_RETURN_IF_ERROR(cluster.status());
    lane_ = &server_.hosted;
    inbox_lease_.SwitchTo(lane_->budget);
    unsent_lease_.SwitchTo(lane_->budget);
    scans_.SwitchTo(*lane_);
  }
  data_ = &lane_->data;
  if (admitted_) {
    data_ = hosted() ? &admitted_->hosted : &admitted_->routed;
    admin_ = &admitted_->admin;
    node_ = admitted_->caller->peer();
    // A node's calls say for themselves whose they are.
    peer_.principal = identity().is_node ? std::string_view() : UserOf(*admitted_);
  }
  wants_pulses_ = in_cluster && request.Has(kPulseFlag);
  write_gate_ = server_.write_gates.For(peer_.client);
  Encoder{out}(kMagic, kVersion, in_cluster, cluster.ok() ? *cluster : server_.options.database_id);
  return {};
}

Status Session::ServeAtOnce(const Frame& request, Decoder& in) {
  const bool small = request.size() <= Inbox::kSharedBytes;
  switch (request.op()) {
    case Op::kGet:
      return small ? reads().Get(ContextOf(request, false), in, outbox_.buffer()) : WouldBlock();
    case Op::kScanOpen: {
      if (!small) return WouldBlock();
      std::unique_ptr<RowStream> stream;
      const Status status =
          reads().OpenScan(ContextOf(request, false), in, outbox_.buffer(), stream);
      return stream == nullptr ? status : scans_.Add(request.call_id(), std::move(stream), user());
    }
    case Op::kScanClose:
      scans_.Remove(in.Read<uint64_t>());
      [[fallthrough]];
    case Op::kPing:
      return in.Finish() ? Status() : MalformedRequest();
    default:
      // This includes kScanNext, since a stream does not survive kWouldBlock.
      return WouldBlock();
  }
}

void Session::SendAway() {
  const auto call = away_.insert(away_.end(), Call{inbox_.TakeFrame(), inbox_lease_.Release()});
  const Frame request = call->frame();
  call->lease.Resize(CostOf(request));
  away_bytes_ += CostOf(request);
  reads_away_ += FetchesRows(request) ? 1 : 0;
  BeginReply(call->reply, request.call_id());

  Status status = WouldBlock();
  if (CanWrite(request)) {
    if (Status entered = write_gate_->Enter(peer_.connection); !entered.ok()) {
      return Finish(call, entered);
    }
    call->holds_gate = true;
  }
  if (IsStarted(request.op())) {
    if (request.size() <= Inbox::kSharedBytes) status = Start(call, ContextOf(request, false));
  } else if (request.op() == Op::kScanNext) {
    call->scan_id = Decoder(request.body()).Read<uint64_t>();
    call->stream = scans_.Lend(call->scan_id);
    if (call->stream == nullptr) status = Fail(Code::kUnavailable, "the scan is no longer open");
  }
  if (status.code() == Code::kWouldBlock) return PostToWorker(call);
  if (!status.ok()) Finish(call, status);
}

// Running out of memory here ends the server, on a worker or a network thread. The write may be in
// the log and only partly in memory, and recovery is what makes it whole.
Status Session::Start(CallRef call, const CallContext& context) noexcept {
  const Frame request = call->frame();
  Decoder in(request.body());
  const auto start = request.op() == Op::kWrite ? StartWrite : StartStep;
  Status status = start(*data_, context, request.Has(kRetryFlag), in, call->reply,
                        [this, call](const Status& outcome) { Finish(call, outcome); });
  if (!in.ok()) call->malformed = true;
  return status;
}

void Session::PostToWorker(CallRef call) {
  const Instant posted = std::chrono::steady_clock::now();
  PoolFor(call->frame()).Post([this, call, posted] {
    RunOnWorker(call, std::chrono::steady_clock::now() - posted);
  });
}

// Once a call is finished, the network thread may destroy it and this session.
void Session::RunOnWorker(CallRef call, Duration waited) {
  const Frame request = call->frame();
  const Op op = request.op();
  CallContext context = ContextOf(request, true);
  context.timeout -= waited;
  if (state_ == State::kDropped) return Finish(call, Fail(Code::kCancelled, "the client is gone"));
  if (context.timeout <= Duration::zero() && (IsRead(op) || IsStarted(op) || IsPeerCall(op))) {
    return Finish(call, Fail(Code::kOverloaded, "the call timed out waiting for a worker"));
  }
  if (IsStarted(op)) {
    if (const Status status = Start(call, context); !status.ok()) Finish(call, status);
    return;
  }

  Decoder in(request.body());
  Status status;
  try {
    ReadHandler reads(hosted());
    reads.On(*data_);
    if (op == Op::kHello && !greeted()) {
      status = CheckNewcomer();
    } else if (op == Op::kGet) {
      status = reads.Get(context, in, call->reply);
    } else if (op == Op::kScanOpen) {
      status = reads.OpenScan(context, in, call->reply, call->stream);
    } else if (op == Op::kScanNext) {
      in(call->scan_id);
      status = reads.ContinueScan(context, in, call->reply, call->stream);
    } else if (op == Op::kReadChanges) {
      status = HandleReadChanges(*data_, context, in, call->reply);
    } else if (op == Op::kReplicate) {
      status = HandleReplicate(*data_, context, in, call->reply);
    } else if (IsPeerCall(op)) {
      status = CheckMayAsk(op);
      if (status.ok()) status = HandlePeer(node_, op, context.timeout, in, call->reply);
    } else {
      const OnBehalfOf acting(context.principal);
      status = HandleAdmin(*admin_, op, in, call->reply);
    }
  } catch (const std::bad_alloc&) {
    status = Fail(IsRead(op) ? Code::kOverloaded : Code::kOutcomeUnknown, "out of memory");
  }
  call->malformed = !in.ok();
  Finish(call, status);
}

void Session::Finish(CallRef call, const Status& status) {
  if (call->holds_gate) write_gate_->Leave();
  call->status = status;
  // Waking under the lock keeps this session alive until `wake_` returns.
  const std::lock_guard lock(mutex_);
  finished_.push_back(call);
  if (finished_.size() == 1) wake_();
}

void Session::CollectFinished() {
  std::vector<CallRef> finished;
  {
    const std::lock_guard lock(mutex_);
    finished.swap(finished_);
  }
  for (const CallRef call : finished) {
    away_bytes_ -= CostOf(call->frame());
    if (FetchesRows(call->frame())) {
      --reads_away_;
      expected_reply_bytes_ = std::max(call->reply.size(), expected_reply_bytes_ / 4 * 3);
    }
    if (state_ != State::kDropped) Reply(*call);
    away_.erase(call);
  }
}

void Session::Reply(Call& call) {
  const Frame request = call.frame();
  if (!greeted()) {
    if (call.status.ok()) call.status = Welcome(request, call.reply);
    call.malformed = !call.status.ok();
  }
  if (!call.status.ok()) call.stream.reset();
  if (request.op() == Op::kScanNext) {
    scans_.GiveBack(call.scan_id, std::move(call.stream));
  } else if (call.stream != nullptr) {
    call.status = scans_.Add(request.call_id(), std::move(call.stream), user());
  } else if (CanWrite(request) && !server_.failures.Reach(FailurePoint::kReplySend).ok()) {
    return Drop();
  }
  EndReply(call.reply, 0, call.status);
  outbox_.Add(std::move(call.reply));
  if (call.malformed) Drain();
}

}  // namespace stele::rpc
