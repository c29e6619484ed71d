// A write, or a step of a transaction, goes in rounds. Each shares out what is still open among the
// nodes, sends the parts together, and ends when all are answered. Between rounds the call waits on
// a timer and a look-up, and holds no thread.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "router/patience.h"
#include "router/routing.h"
#include "router/running.h"

namespace stele::router {

// Whoever starts a round holds it open until all its parts are sent, so it cannot end, and let the
// request's memory go, under them. A node may answer after the router is gone: once `ended_` is
// set, its callbacks touch nothing but this object.
template <typename Reply>
class CallInRounds : public Running::Call,
                     public std::enable_shared_from_this<CallInRounds<Reply>> {
 public:
  // Sends what is open, and adds each part to `unanswered_`. REQUIRES: the round is held.
  virtual void SendParts() = 0;

  // Gives up one hold on the round. The last one ends the call, or arranges the next round.
  void Release() {
    std::unique_lock lock(mutex_);
    if (--unanswered_ > 0 || ended_) return;
    if (!HasOpen()) return End(lock, Close({}));
    const std::optional<Duration> delay = patience_.NextDelay(resending_);
    if (!delay) return End(lock, Close(patience_.GiveUp()));
    if (!std::exchange(has_waited_, true)) ++resending_;
    routing_.writers.PostAfter(*delay, [self = this->shared_from_this(),
                                        mark = routing_.locator.Mark()] { self->Locate(mark); });
  }

 protected:
  using TargetsByTable = std::map<TableId, std::vector<Target>>;

  // The first round is held open. `resending` counts the calls like it that have had to wait.
  CallInRounds(Routing& routing, Running& running, std::atomic<size_t>& resending,
               Patience patience, std::function<void(Result<Reply>)> done)
      : routing_(routing),
        running_(running),
        patience_(std::move(patience)),
        resending_(resending),
        done_(std::move(done)) {}

  // These require mutex_.
  virtual bool HasOpen() const = 0;
  // What must be looked up before the next round.
  virtual TargetsByTable Targets() = 0;
  // The call's answer, in which what is still open has failed with `cause`.
  virtual Result<Reply> Close(const Status& cause) = 0;

  // `reason` is why some of a part is still open, if any is.
  void OnSettled(const Status& reason) {
    reason.ok() ? patience_.OnProgress() : patience_.OnFailure(reason);
  }

  void End(std::unique_lock<std::mutex>& lock, Result<Reply> result) {
    ended_ = true;
    if (has_waited_) --resending_;
    lock.unlock();
    std::exchange(done_, nullptr)(std::move(result));
    if (entry_) running_.Remove(*entry_);
  }

  Routing& routing_;
  Running& running_;

  std::mutex mutex_;
  Patience patience_;
  size_t unanswered_ = 1;  // Parts of this round, and the hold on it.
  std::optional<Running::Entry> entry_;
  bool ended_ = false;

 private:
  void Locate(uint64_t mark) {
    std::unique_lock lock(mutex_);
    if (ended_) return;
    TargetsByTable tables = Targets();
    unlocated_ = tables.size();
    lock.unlock();
    for (auto& [table, targets] : tables) {
      routing_.locator.Refresh(
          table, std::move(targets), mark, patience_.deadline(),
          [self = this->shared_from_this()](const Status& outcome) { self->OnLocated(outcome); });
    }
  }

  void OnLocated(const Status& outcome) {
    std::unique_lock lock(mutex_);
    if (ended_) return;
    if (IsFinalLookup(outcome)) missing_table_ = outcome;
    patience_.OnLookup(outcome);
    if (--unlocated_ > 0) return;
    if (!missing_table_.ok()) return End(lock, Close(missing_table_));
    routing_.writers.Post([self = this->shared_from_this()] { self->Resend(); });
  }

  void Resend() {
    std::unique_lock lock(mutex_);
    if (ended_) return;
    if (patience_.IsSpent()) return End(lock, Close(patience_.GiveUp()));
    unanswered_ = 1;
    lock.unlock();
    SendParts();
    Release();
  }

  std::atomic<size_t>& resending_;
  std::function<void(Result<Reply>)> done_;
  size_t unlocated_ = 0;  // Tables that are being looked up.
  Status missing_table_;
  bool has_waited_ = false;
};

}  // namespace stele::router
