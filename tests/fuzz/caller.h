// Stands for the socket and the network thread of one session.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "net/session.h"

namespace stele::fuzz {

// It must outlive the session.
class Caller {
 public:
  // For the session's constructor.
  std::function<void()> waker() {
    return [this] {
      const std::lock_guard lock(mutex_);
      woken_ = true;
      wake_.notify_one();
    };
  }

  // Delivers `bytes`, at most `step` at a time, for as long as the session takes them. Returns when
  // every call has been answered.
  void Send(net::Session& session, std::string_view bytes, size_t step = SIZE_MAX) {
    while (true) {
      session.Advance();
      for (net::Outbox& outbox = session.outbox(); !outbox.empty();) {
        replies_ += outbox.unsent();
        outbox.Sent(outbox.unsent().size());
      }
      session.CountUnsent();
      const bool listens = session.state() == net::Session::State::kServing && !session.Saturated();
      const size_t frame_bytes = session.frame_bytes();
      if (listens && frame_bytes != 0 && frame_bytes <= session.inbox().unread().size()) continue;
      if (listens && !bytes.empty() && session.MayReceive()) {
        const std::span<char> room = session.inbox().Room(frame_bytes);
        const size_t count = bytes.copy(room.data(), std::min(room.size(), step));
        session.inbox().Received(count);
        bytes.remove_prefix(count);
      } else if (session.idle()) {
        return;
      } else {
        std::unique_lock lock(mutex_);
        wake_.wait(lock, [this] { return std::exchange(woken_, false); });
      }
    }
  }

  const std::string& replies() const { return replies_; }

 private:
  std::string replies_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool woken_ = false;
};

}  // namespace stele::fuzz
