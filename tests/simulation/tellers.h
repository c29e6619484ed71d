// Runs the workloads of tests/isolation, in clients that die and start again, and keeps their
// history.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "isolation/history.h"
#include "isolation/teller.h"
#include "simulation/world.h"

namespace stele::sim {

// The public API, for a client on `machine`. It and its tables are for the calling process.
struct Connection {
  // One that does not route sends all to one node. `spring` runs at each `moment` of a commit.
  Connection(World& world, const Endpoint& machine, Duration timeout, bool routes = true,
             const std::string& moment = "never", Task spring = nullptr);

  Database database;
  std::vector<Table> tables;  // World::transaction_tables.
};

class Tellers final : private isolation::Surroundings {
 public:
  // REQUIRES: the world has its transaction_tables.
  explicit Tellers(World& world);

  // They work until the world is calm.
  void Start();
  size_t working() const { return working_; }

  // Each returns whether it is done, and can be repeated.
  bool FundBank() { return examiner_.FundBank(); }
  bool SettleDoubts();
  bool RecordLastState() { return examiner_.RecordLastState(); }
  // Fails the run if the history has a problem.
  void Judge() const;

 private:
  uint64_t Below(uint64_t end) override { return Dice().Below(end); }
  int64_t Now() override { return ++ticks_; }
  uint64_t Generation() override { return sim::Now() / 4s; }
  void Record(const std::string& line) override;
  void Note(std::string_view call, const Status& status) override;

  isolation::Teller NewTeller(const std::string& name, Connection connection);
  void StartClient(const Endpoint& machine);
  void Work(const Endpoint& machine);
  void Die(const Endpoint& machine, const std::string& when);
  void AskAboutAny(isolation::Teller& teller);

  World& world_;
  isolation::History history_;
  int64_t ticks_ = 0;
  bool leases_held_ = true;
  std::deque<Process> processes_;
  size_t working_ = 0;
  isolation::Teller examiner_;
};

}  // namespace stele::sim
