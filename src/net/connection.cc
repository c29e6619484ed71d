#include "net/connection.h"

#include <algorithm>
#include <asio/post.hpp>
#include <new>
#include <utility>

#include "net/sockets.h"

namespace stele::net {
namespace {

constexpr Duration kMemoryPollDelay = std::chrono::milliseconds(2);

}  // namespace

auto Connection::AdvanceAfter(bool& waiting) {
  waiting = true;
  return [self = shared_from_this(), &waiting](std::error_code /*error*/) {
    waiting = false;
    self->Advance();
  };
}

Connection::Connection(Port& port, Loop& loop, asio::ip::tcp::socket socket)
    : port_(port),
      loop_(&loop),
      socket_(std::move(socket)),
      memory_timer_(loop.io()),
      session_(protocol_.new_session(loop.index(), [this] { AdvanceSoon(); })) {
  ++port_.connections;
}

void Connection::Start() {
  if (protocol_.tls == nullptr) {
    session_->Introduce(peer_, {});
    return Advance();
  }
  shaking_hands_ = true;
  last_progress_ = std::chrono::steady_clock::now();
  ShakeHands();
}

void Connection::Advance() {
  if (is_leaving_) [[unlikely]]
    return LeaveOnceQuiet();
  try {
    session_->Advance();
    if (std::exchange(this_thread_lane.met_bulk_call, false)) choice_.NoteBulkCall();
    if (session_->state() != Session::State::kDropped) Send();
    if (session_->state() == Session::State::kServing) Receive();
  } catch (const std::bad_alloc&) {
    protocol_.warn("out of memory: dropping a connection");
    session_->Drop();
  }
  if (session_->state() == Session::State::kServing) return FollowChoice();
  if (session_->idle() && session_->outbox().empty()) session_->Drop();
  if (session_->state() != Session::State::kDropped) return;
  Close();
}

void Connection::Stop() {
  if (shaking_hands_) return Refuse("");
  session_->Stop();
  Advance();
}

void Connection::Sweep(Instant now, bool impatient) {
  if (shaking_hands_) {
    const Duration limit = std::min<Duration>(kHandshakeTimeout, protocol_.stall_timeout);
    if (now - last_progress_ <= limit) return;
    return Refuse(tls_->failure().empty() ? kSlowHandshake : std::string_view(tls_->failure()));
  }
  if (is_leaving_) return;
  choice_.Review(now);
  const bool owes_bytes = receiving_ && session_->is_owed_bytes();
  if (std::exchange(progressed_, false) || !(sending_ || owes_bytes)) last_progress_ = now;
  if (now - last_progress_ > protocol_.stall_timeout || (impatient && sending_)) {
    session_->Drop();
    Advance();
  } else if (session_->Sweep(now)) {
    Advance();
    progressed_ = false;  // What that sent is not the peer's doing.
  } else if (session_->state() == Session::State::kServing) {
    FollowChoice();
  }
}

void Connection::FollowChoice() {
  if (choice_.lane() == loop_.load()->lane() || !port_.transit.Begin()) return;
  is_leaving_ = true;
  std::error_code ignored;
  socket_.cancel(ignored);
  memory_timer_.cancel();
  AdvanceSoon();
}

void Connection::LeaveOnceQuiet() {
  if (receiving_ || sending_ || awaiting_memory_) return;
  Loop& from = *loop_.exchange(nullptr);
  Loop& to = from.twin();
  if (MoveSocket(socket_, to.io())) session_->Drop();
  memory_timer_ = asio::steady_timer(to.io());
  const std::shared_ptr<Connection> self = shared_from_this();
  from.Forget(self);
  asio::post(to.io(), [self, &to] { self->Arrive(to); });
}

void Connection::Arrive(Loop& loop) {
  loop.Keep(shared_from_this());
  protocol_.move_session(*session_, loop.index());
  is_leaving_ = false;
  loop_ = &loop;
  port_.transit.End();
  Advance();
}

void Connection::ShakeHands() try {
  if (tls_ == nullptr) {
    tls_ = TlsStream::Accept(socket_.native_handle(), *protocol_.tls, protocol_.tls_terms);
  }
  const TlsStream::Progress progress = tls_->Handshake();
  if (progress == TlsStream::Progress::kFailed) return Refuse(tls_->failure());
  if (progress != TlsStream::Progress::kDone) {
    return socket_.async_wait(WaitFor(progress), [self = shared_from_this()](std::error_code) {
      if (self->shaking_hands_) self->ShakeHands();
    });
  }
  shaking_hands_ = false;
  session_->Introduce(peer_, tls_->identity());
  Advance();
} catch (const std::bad_alloc&) {
  Refuse("out of memory");
}

void Connection::Refuse(std::string_view why) {
  port_.refusals.Add(protocol_.warn, peer_, why);
  shaking_hands_ = false;
  session_->Drop();
  Close();
}

void Connection::Close() {
  if (tls_ != nullptr && socket_.is_open()) tls_->EndSending();
  std::error_code ignored;
  socket_.close(ignored);
  if (session_->idle()) loop_.load()->Forget(shared_from_this());
}

void Connection::AdvanceSoon() {
  Loop* const loop = loop_;
  if (loop == nullptr) return;
  asio::post(loop->io(), [weak = weak_from_this(), loop] {
    if (const auto self = weak.lock(); self != nullptr && self->loop_ == loop) self->Advance();
  });
}

void Connection::Send() {
  Outbox& outbox = session_->outbox();
  if (!outbox.empty() && !sending_) {
    const size_t unsent = outbox.size();
    if (SendSome(socket_, tls_.get(), outbox)) return session_->Drop();
    choice_.NoteTransfer(unsent - outbox.size());
    progressed_ = true;
    if (!outbox.empty()) SendLater();
  }
  session_->CountUnsent();
}

void Connection::SendLater() {
  sending_ = true;
  socket_.async_wait(
      asio::ip::tcp::socket::wait_write, [self = shared_from_this()](std::error_code) {
        self->sending_ = false;
        if (self->session_->state() != Session::State::kDropped && !self->is_leaving_) self->Send();
        self->Advance();
      });
}

void Connection::Receive() {
  if (receiving_ || awaiting_memory_ || session_->Saturated()) return;
  Inbox& inbox = session_->inbox();
  const size_t frame_bytes = session_->frame_bytes();
  // Other connections get a turn before the rest of what this one has sent.
  if (frame_bytes != 0 && frame_bytes <= inbox.unread().size()) return AdvanceSoon();
  if (!session_->MayReceive()) {
    memory_timer_.expires_after(kMemoryPollDelay);
    return memory_timer_.async_wait(AdvanceAfter(awaiting_memory_));
  }
  const std::span<char> room = inbox.Room(frame_bytes);
  receiving_ = true;
  if (tls_ != nullptr) {
    return AwaitReceiving(socket_, *tls_, [self = shared_from_this(), room](std::error_code) {
      self->Decrypt(room);
    });
  }
  socket_.async_read_some(asio::buffer(room.data(), room.size()),
                          [self = shared_from_this()](std::error_code error, size_t count) {
                            self->Received(error, count);
                          });
}

void Connection::Decrypt(std::span<char> room) {
  if (!socket_.is_open()) return Received(asio::error::operation_aborted, 0);
  if (const std::optional<size_t> count = tls_->Receive(room)) return Received({}, *count);
  if (tls_->failure().empty()) return Received(asio::error::eof, 0);
  Received(asio::error::connection_aborted, 0);
}

void Connection::Received(std::error_code error, size_t count) {
  receiving_ = false;
  progressed_ = true;
  session_->inbox().Received(count);
  choice_.NoteTransfer(count);
  if (is_leaving_ && error == asio::error::operation_aborted) return Advance();
  if (!std::exchange(has_heard_, true) && tls_ == nullptr &&
      StartsLikeTls(session_->inbox().unread())) [[unlikely]] {
    port_.refusals.Add(protocol_.warn, peer_, kUnwantedTls);
  }
  if (error == asio::error::eof) {
    session_->Drain();
  } else if (error) {
    session_->Drop();
  }
  Advance();
}

}  // namespace stele::net
