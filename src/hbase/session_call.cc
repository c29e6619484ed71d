#include "hbase/session_call.h"

#include <new>
#include <utility>

#include "hbase/session.h"

namespace stele::hbase {
namespace {

// The call whose handler this thread is in, until that finishes it. Such a Finish on the network
// thread needs no lock.
thread_local const SessionCall* t_running = nullptr;

// Returns whether the handler finished the call. If not, another thread will, or already has.
bool RunHandler(SessionCall& call) {
  t_running = &call;
  try {
    call.method->handler(call);
  } catch (const std::bad_alloc&) {
    if (t_running != nullptr) call.Finish({Exception::kIo, "out of memory"});
  }
  return std::exchange(t_running, nullptr) == nullptr;
}

size_t BytesOf(const SessionCall& call) {
  return sizeof call + call.frame.capacity() + call.response.capacity() +
         call.response_cells.capacity();
}

}  // namespace

bool SessionCall::RunAtOnce() {
  context.may_block = false;
  return RunHandler(*this);
}

void SessionCall::RunOnWorker() {
  context.may_block = true;
  response.Clear();
  response_cells.Clear();
  RunHandler(*this);
}

void SessionCall::Finish(Outcome result) {
  outcome = std::move(result);
  if (t_running == this) {
    t_running = nullptr;
    if (!context.may_block) return;
  }
  session->Return(*this);
}

std::unique_ptr<SessionCall> SpareCalls::Take() {
  if (calls_.empty()) return std::make_unique<SessionCall>();
  std::unique_ptr<SessionCall> call = std::move(calls_.back());
  calls_.pop_back();
  bytes_ -= BytesOf(*call);
  return call;
}

void SpareCalls::GiveBack(std::unique_ptr<SessionCall> call) {
  constexpr size_t kKeptBufferBytes = size_t{512} << 10;
  constexpr size_t kKeptBytes = size_t{4} << 20;
  call->lease.reset();
  call->frame.Reset(net::Inbox::kSharedBytes);
  call->response.Reset(kKeptBufferBytes);
  call->response_cells.Reset(kKeptBufferBytes);
  const size_t bytes = BytesOf(*call);
  if (bytes_ + bytes > kKeptBytes) return;
  calls_.push_back(std::move(call));
  bytes_ += bytes;
}

}  // namespace stele::hbase
