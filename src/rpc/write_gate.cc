#include "rpc/write_gate.h"

#include "base/errors.h"

namespace stele::rpc {

Status WriteGate::Enter(uint64_t connection) {
  const std::lock_guard lock(mutex_);
  if (connection < connection_) {
    return Fail(Code::kUnavailable, "the client has moved to a newer connection");
  }
  if (connection > connection_ && running_ > 0) {
    return Fail(Code::kUnavailable, "writes from the client's last connection are still running");
  }
  connection_ = connection;
  ++running_;
  return {};
}

void WriteGate::Leave() {
  const std::lock_guard lock(mutex_);
  --running_;
}

std::shared_ptr<WriteGate> WriteGates::For(uint64_t client) {
  if (client == 0) return std::make_shared<WriteGate>();
  const auto forget = [this, client](WriteGate* unused) {
    delete unused;
    const std::lock_guard lock(mutex_);
    const auto found = gates_.find(client);
    if (found != gates_.end() && found->second.expired()) gates_.erase(found);
  };
  const std::lock_guard lock(mutex_);
  std::weak_ptr<WriteGate>& known = gates_[client];
  std::shared_ptr<WriteGate> gate = known.lock();
  if (gate == nullptr) {
    gate.reset(new WriteGate, forget);
    known = gate;
  }
  return gate;
}

}  // namespace stele::rpc
