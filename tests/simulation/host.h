// A machine that runs `stele serve`, and starts it again whenever it ends.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "cluster/member.h"
#include "simulation/wire.h"

namespace stele::sim {

struct World;

// One run of the program.
class Server {
 public:
  Server(World& world, const Endpoint& endpoint);

  // The process's main function. Returns once it is told to stop, or cannot start.
  void Run();
  // Without `leave`, it hands over nothing.
  void Stop(bool leave);
  // Resets the connections of the calls in progress, and refuses any more.
  void HangUp();

  // Runs `handle` on a new thread, and answers the call if that returns true. `call` may be null.
  void Serve(const std::shared_ptr<Call>& call, std::function<bool(Server&)> handle);
  // For `handle`.
  Member& member() { return *member_; }
  // Keeps a scan between two of its batches, but not for long. Never returns the same ticket twice.
  uint64_t Park(std::unique_ptr<RowStream> scan);
  // Null if it is gone.
  std::unique_ptr<RowStream> Unpark(uint64_t ticket);

  size_t calls() const { return calls_.size(); }

  Process process;

 private:
  void JoinAndServe();

  World& world_;
  const Endpoint& endpoint_;
  Member* member_ = nullptr;
  bool listens_ = false;
  bool joined_ = false;
  bool stopping_ = false;
  bool leaves_ = false;
  std::vector<std::shared_ptr<Call>> calls_;  // In progress.
  std::map<uint64_t, std::unique_ptr<RowStream>> scans_;
  WaitQueue changed_;
};

class Host {
 public:
  Host(World& world, std::string name)
      : endpoint{.name = std::move(name), .pulses = true}, world_(world) {}

  // Does nothing if it is running, or retired.
  void Start();
  // These two may be called by the server's own threads.
  void Crash();
  void Pause(Duration duration);
  void SetWallClock(Duration skew);

  // Null while none is running.
  Server* server() const { return server_; }
  // Where a request goes once it has arrived.
  void Accept(const std::shared_ptr<Call>& call, std::function<bool(Server&)> handle);

  Endpoint endpoint;
  bool retired = false;  // It is not started again.

 private:
  void OnExit();

  World& world_;
  std::deque<Server> servers_;
  Server* server_ = nullptr;
  bool powered_ = true;  // If not, nothing tells a caller that nobody is there.
  Duration skew_{};
};

}  // namespace stele::sim
