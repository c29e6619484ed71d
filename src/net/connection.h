// One socket of a listener, and the session that it feeds.
#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <string_view>
#include <system_error>

#include "net/lane_choice.h"
#include "net/loop.h"

namespace stele::net {

// Its loop owns it until the socket is closed and no call is away.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Port& port, Loop& loop, asio::ip::tcp::socket socket);
  ~Connection() { --port_.connections; }

  void Start();

  // Does all that can be done now: serves what has arrived, sends the replies in one write, and
  // asks for more.
  void Advance();
  void Stop();

  // `impatient` drops a peer at once if it has replies to take.
  void Sweep(Instant now, bool impatient);

 private:
  // A move takes three steps: the waits are cancelled, their handlers run, and then it leaves.
  // Its callers may touch it afterwards, so it leaves only from a handler of its own.
  void FollowChoice();
  void LeaveOnceQuiet();

  // Advancing makes up for any wake that came on the way.
  void Arrive(Loop& loop);
  void ShakeHands();

  // Ends a connection whose session has not begun.
  void Refuse(std::string_view why);
  void Close();

  // Thread-safe.
  void AdvanceSoon();

  // A handler for a wait, during which `waiting` is true.
  auto AdvanceAfter(bool& waiting);

  void Send();

  // Sending comes first, for a session that fills its outbox only as that empties.
  void SendLater();
  void Receive();
  void Decrypt(std::span<char> room);
  void Received(std::error_code error, size_t count);

  Port& port_;
  const Protocol& protocol_ = port_.protocol;
  std::atomic<Loop*> loop_;  // Null between two.
  LaneChoice choice_;
  bool is_leaving_ = false;
  asio::ip::tcp::socket socket_;
  const Address peer_ = PeerOf(socket_.native_handle());
  std::unique_ptr<TlsStream> tls_;
  asio::steady_timer memory_timer_;
  const std::unique_ptr<Session> session_;
  bool shaking_hands_ = false;
  bool has_heard_ = false;
  bool receiving_ = false;
  bool sending_ = false;
  bool awaiting_memory_ = false;
  bool progressed_ = true;  // Since the last sweep. A flag spares each request a clock reading.
  Instant last_progress_;
};

}  // namespace stele::net
