// One thread at a time is the driver: it runs the event loop, for everyone's calls. A thread that
// waits for a call drives if nobody else does, so a lone call involves no other thread. A
// background thread drives while there are calls that nobody waits for. Calls that are submitted
// while the driver is busy leave together in its next write.
//
// An exception would leave the others with no driver, or with a pointer to a call that is gone, so
// it ends the process. The link itself deals with a reply that is too big for memory.
#include "rpc/channel.h"

#include <pthread.h>

#include <algorithm>
#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "base/errors.h"
#include "rpc/link.h"
#include "rpc/waiter.h"

namespace stele::rpc {
namespace {

using namespace std::chrono_literals;

constexpr Duration kMaxConnectTime = 5s;
constexpr size_t kMaxStartedBytes = size_t{64} << 20;

size_t CostOf(const Call& call) { return call.request.size() + 1024; }

class SharedChannel final : public Channel {
 public:
  // Throws std::system_error.
  explicit SharedChannel(LinkOptions options)
      : to_node_(options.to_node),
        link_(io_, std::move(options), [this](Call& call) { End(call); }),
        background_([this] { DriveInBackground(); }) {}

  ~SharedChannel() override {
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
      WakeDriver();
    }
    background_wake_.notify_one();
    background_.join();
    Admit();
    link_.Close();
  }

  Status Run(Call& call) noexcept override {
    Waiter waiter;
    call.waiter = &waiter;
    const bool look_first = Mutates(call) || call.op() >= Op::kLocate;
    std::unique_lock lock(mutex_);
    Submit(call);
    waiting_.push_back(&call);
    while (driving_ && !waiter.ended()) {
      lock.unlock();
      waiter.Sleep();
      if (waiter.ended()) return call.status;
      lock.lock();
    }
    if (!waiter.ended()) Drive(std::move(lock), look_first, [&] { return waiter.ended(); });
    return call.status;
  }

  void Start(Call call, std::function<void(Call&)> done) noexcept override {
    call.done = std::move(done);
    std::unique_lock lock(mutex_);
    started_bytes_ += CostOf(call);
    started_to_await_ += IsAwaited(call) ? 1 : 0;
    Submit(*std::make_unique<Call>(std::move(call)).release());  // End deletes it.
    const bool wake = !driving_;
    lock.unlock();
    if (wake) background_wake_.notify_one();
  }

  bool AwaitRoom(bool may_block) override {
    std::unique_lock lock(mutex_);
    room_.wait(lock, [&] { return started_bytes_ < kMaxStartedBytes || !may_block; });
    return started_bytes_ < kMaxStartedBytes;
  }

  bool reached_cluster() const override { return link_.reached_cluster(); }

 private:
  bool IsAwaited(const Call& call) const { return !to_node_ && !NeedsItsConnection(call.op()); }

  // These two REQUIRE mutex_.
  void Submit(Call& call) {
    submitted_.push_back(&call);
    if (submitted_.size() == 1) WakeDriver();
  }
  void WakeDriver() {
    if (driving_) asio::post(io_, [this] { Admit(); });
  }

  void Admit() {
    {
      const std::lock_guard lock(mutex_);
      admitted_.swap(submitted_);
    }
    link_.Add(admitted_);
    admitted_.clear();
  }

  // Nobody watches an idle socket. `look_first` finds out whether the server has closed it before
  // a call goes into it that would then be in doubt, or that nobody would retry.
  template <typename Predicate>
  void Drive(std::unique_lock<std::mutex> lock, bool look_first, Predicate enough) noexcept {
    driving_ = true;
    lock.unlock();
    if (look_first) io_.poll();
    Admit();
    for (lock.lock(); !enough(); lock.lock()) {
      lock.unlock();
      io_.run_one();
    }
    driving_ = false;
    if (!waiting_.empty()) {
      Waiter& next = *waiting_.front()->waiter;
      next.PromiseWake();
      lock.unlock();
      next.Wake();
    } else if (started_bytes_ > 0) {
      background_wake_.notify_one();
    }
  }

  void DriveInBackground() {
    pthread_setname_np(pthread_self(), "stele-client");
    const auto may_quit = [this] { return closing_ && started_to_await_ == 0; };
    while (true) {
      std::unique_lock lock(mutex_);
      background_wake_.wait(lock, [&] { return may_quit() || (started_bytes_ > 0 && !driving_); });
      if (may_quit()) return;
      Drive(std::move(lock), true, [&] { return may_quit() || started_bytes_ == 0; });
    }
  }

  void End(Call& call) {
    if (Waiter* const waiter = call.waiter) {
      {
        const std::lock_guard lock(mutex_);
        std::erase(waiting_, &call);
        waiter->PromiseWake();
        waiter->End();
      }
      return waiter->Wake();
    }
    const std::unique_ptr<Call> started(&call);
    {
      const std::lock_guard lock(mutex_);
      started_bytes_ -= CostOf(call);
      started_to_await_ -= IsAwaited(call) ? 1 : 0;
    }
    room_.notify_all();
    call.done(call);
  }

  const bool to_node_;
  asio::io_context io_{1};
  asio::executor_work_guard<asio::io_context::executor_type> keep_running_{io_.get_executor()};
  Link link_;
  std::vector<Call*> admitted_;  // The driver's.

  std::mutex mutex_;  // Guards all below.
  std::condition_variable background_wake_;
  std::condition_variable room_;
  std::vector<Call*> submitted_;
  std::vector<Call*> waiting_;  // Calls from Run that have not ended.
  size_t started_bytes_ = 0;
  size_t started_to_await_ = 0;
  bool driving_ = false;
  bool closing_ = false;
  std::thread background_;
};

Result<std::unique_ptr<Channel>> NewChannel(LinkOptions options) {
  try {
    return std::make_unique<SharedChannel>(std::move(options));
  } catch (const std::system_error& error) {
    return Fail(Code::kIoError, "cannot start a client: {}", error.what());
  }
}

}  // namespace

Result<std::unique_ptr<Channel>> Channel::Open(std::vector<net::Address> addresses, uint64_t client,
                                               Duration timeout, Credentials credentials) {
  const Duration connect_time = std::min(kMaxConnectTime, timeout / std::ssize(addresses));
  STELE_ASSIGN_OR_RETURN(auto channel, NewChannel({.addresses = std::move(addresses),
                                                   .client = client,
                                                   .connect_time = connect_time,
                                                   .credentials = std::move(credentials)}));
  // The margin lets the last address fail with its own reason.
  Call ping{.request = NewRequest(Op::kPing), .timeout = timeout + 100ms};
  STELE_RETURN_IF_ERROR(channel->Run(ping));
  return channel;
}

Result<std::unique_ptr<Channel>> Channel::ToNode(net::Address address,
                                                 std::shared_ptr<ClusterPin> pin,
                                                 Credentials credentials) {
  return NewChannel({.addresses = {std::move(address)},
                     .connect_time = kMaxSilence,
                     .to_node = true,
                     .pin = std::move(pin),
                     .credentials = std::move(credentials)});
}

}  // namespace stele::rpc
