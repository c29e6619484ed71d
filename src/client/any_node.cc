#include "client/any_node.h"

#include <algorithm>
#include <random>
#include <thread>
#include <utility>

#include "base/back_off.h"
#include "base/clock.h"
#include "rpc/call_table.h"
#include "service/request_rules.h"

namespace stele {

AnyNode::AnyNode(PeerPool& peers, const std::vector<std::string>& addresses, uint64_t seed)
    : peers_(peers), seed_(seed) {
  for (const std::string& address : addresses) given_.push_back(peers.ReachRemote(address));
  current_ = given_.front();
}

Status AnyNode::Run(rpc::Call& call) {
  RunAndKeep(call);
  return call.status;
}

std::shared_ptr<RemotePeer> AnyNode::RunAndKeep(rpc::Call& call) {
  const rpc::Op op = call.op();
  const Duration margin = std::min<Duration>(call.timeout / 4, std::chrono::seconds(1));
  std::minstd_rand random(static_cast<uint32_t>(seed_));
  Instant deadline = SteadyNow() + call.timeout;
  bool in_doubt = false;
  bool extended = false;
  Status cause;
  std::shared_ptr<RemotePeer> node;
  for (size_t failures = 1;; ++failures) {
    node = Current();
    rpc::Call attempt{.request = std::move(call.request), .timeout = deadline - SteadyNow()};
    const Status status = node->Run(attempt);
    call.request = std::move(attempt.request);
    const bool unknown = status.code() == Code::kOutcomeUnknown;
    if (!IsResumable(status) && (!unknown || rpc::IsUnrepeatable(op))) {
      call.reply = std::move(attempt.reply);
      call.status = in_doubt && !status.ok() ? ErrorInDoubt(status) : status;
      return node;
    }
    in_doubt |= unknown;
    // What a node says of etcd or the store tells more than that the next one is out of reach.
    if (cause.ok() || !attempt.reply.empty()) cause = status;

    // A slow call may have used up its time on a node that then went away.
    const bool broke_off = attempt.reply.empty() && rpc::IsSlow(op);
    if (broke_off && !extended && SteadyNow() + margin > deadline && attempt.timeout > 2 * margin) {
      deadline = SteadyNow() + call.timeout;
      extended = true;
    }
    const size_t nodes = MoveOnFrom(node);
    const Duration delay = failures % nodes == 0
                               ? BackOff(static_cast<unsigned>(failures / nodes), random)
                               : Duration::zero();
    if (SteadyNow() + delay + margin > deadline) break;
    std::this_thread::sleep_for(delay);
  }
  call.status = in_doubt ? ErrorInDoubt(cause) : cause;
  return node;
}

std::shared_ptr<RemotePeer> AnyNode::Current() {
  const std::lock_guard lock(mutex_);
  return current_;
}

size_t AnyNode::MoveOnFrom(const std::shared_ptr<RemotePeer>& failed) {
  const std::vector<std::shared_ptr<RemotePeer>> known = peers_.Known();
  const std::lock_guard lock(mutex_);
  if (current_ == failed) {
    const auto place = static_cast<size_t>(std::ranges::find(known, failed) - known.begin());
    current_ = known[(place + 1) % known.size()];
  }
  return known.size();
}

}  // namespace stele
