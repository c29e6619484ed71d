// Waiting for writes that are on their way to the log, and making them visible once they are there.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <span>

#include "metrics/request_meter.h"
#include "tablet/tablet_writer.h"

namespace stele {

// Returns the first failure, counting `failure`.
inline Status AwaitTickets(std::span<const WriteTicket> tickets, Status failure) {
  for (const WriteTicket& ticket : tickets) {
    const Status status = ticket.log->Wait(ticket.goal);
    if (status.ok()) ticket.visible->Raise(ticket.sequence);
    if (failure.ok()) failure = status;
  }
  return failure;
}

// The same without waiting. `done` is given that failure, or else `reply`. `meter`, if there is
// one, counts the failure.
template <typename Reply>
void NotifyTickets(std::span<WriteTicket> tickets, const Status& failure, Reply reply,
                   std::function<void(Result<Reply>)> done,
                   metrics::RequestMeter* meter = nullptr) {
  // Each ticket is finished by its own log, and the last of them reports.
  struct Countdown {
    std::mutex mutex;
    size_t left = 0;
    Status failure;
    Reply reply;
    std::function<void(Result<Reply>)> done;
    metrics::RequestMeter* meter = nullptr;

    void Finish(const Status& status) {
      std::unique_lock lock(mutex);
      if (failure.ok()) failure = status;
      if (--left > 0) return;
      lock.unlock();
      if (!failure.ok() && meter != nullptr) meter->AddError(failure.code());
      done(failure.ok() ? Result<Reply>(std::move(reply)) : failure);
    }
  };
  const auto countdown = std::make_shared<Countdown>();
  countdown->left = tickets.size() + 1;
  countdown->reply = std::move(reply);
  countdown->done = std::move(done);
  countdown->meter = meter;
  for (WriteTicket& ticket : tickets) {
    // The callback must not hold the log, whose last reference it might then drop.
    ticket.log->Notify(ticket.goal, [countdown, visible = std::move(ticket.visible),
                                     sequence = ticket.sequence](const Status& status) {
      if (status.ok()) visible->Raise(sequence);
      countdown->Finish(status);
    });
  }
  countdown->Finish(failure);
}

}  // namespace stele
