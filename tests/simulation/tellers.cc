#include "simulation/tellers.h"

#include "client/client_access.h"
#include "client/local_backend.h"
#include "client/remote_admin.h"
#include "isolation/checker.h"
#include "isolation/step_trap.h"
#include "router/router.h"
#include "simulation/network.h"
#include "simulation/remote_data.h"
#include "simulation/report.h"

namespace stele::sim {
namespace {

constexpr size_t kMostOfAKindShown = 3;

Database Connect(World& world, const Endpoint& machine, Duration timeout, bool routes,
                 const std::string& moment, Task spring) {
  static SystemClock clock;
  struct Services {
    std::unique_ptr<Network> network;
    std::unique_ptr<DataService> data;
    std::unique_ptr<isolation::StepTrap> trap;
    const std::unique_ptr<AdminService> admin = NewRemoteAdmin(
        [](rpc::Call& /*call*/) { return Status(Code::kUnimplemented, "tellers do not"); }, {});
  };
  const auto own = std::make_shared<Services>();
  own->network = ConnectNetwork(world, machine);
  own->data = routes ? NewRouter(clock, *own->network, {world.Addresses(), Dice().Next() | 1})
                     : ConnectData(machine, Dice().Among(world.hosts), Serving::kRouted);
  own->trap = std::make_unique<isolation::StepTrap>(*own->data, moment, std::move(spring));
  return Database(NewLocalBackend(*own->trap, *own->admin, timeout, own));
}

std::chrono::milliseconds Millis(Duration duration) {
  return std::chrono::duration_cast<std::chrono::milliseconds>(duration);
}

}  // namespace

Connection::Connection(World& world, const Endpoint& machine, Duration timeout, bool routes,
                       const std::string& moment, Task spring)
    : database(Connect(world, machine, timeout, routes, moment, std::move(spring))) {
  for (const TableId table : world.transaction_tables) {
    tables.push_back(ClientAccess::TableOf(ClientAccess::BackendOf(database).HandleFor(table)));
  }
}

Tellers::Tellers(World& world)
    : world_(world),
      examiner_(NewTeller("auditor", {world, world.NewClientMachine("auditor"), 20s})) {}

isolation::Teller Tellers::NewTeller(const std::string& name, Connection connection) {
  isolation::Teller teller(name, *this, std::move(connection.database),
                           std::move(connection.tables));
  teller.options.lease = Millis(world_.plan.transaction_lease);
  teller.options.timeout = 20s;
  return teller;
}

void Tellers::Start() {
  for (; working_ < world_.plan.tellers; ++working_) {
    StartClient(world_.NewClientMachine(fmt::format("teller{}", working_)));
  }
}

void Tellers::StartClient(const Endpoint& machine) {
  const Duration skew = Dice().Between(-world_.plan.clock_skew, world_.plan.clock_skew);
  Process& process = processes_.emplace_back(Process{.name = fmt::format("t{}", processes_.size()),
                                                     .steady_offset = Dice().Spread(1s, 1000h),
                                                     .wall_offset = kWallClockAtStart + skew});
  Spawn(process, "main", [this, &machine] {
    Work(machine);
    ThisProcess().points_to_ambush = 0;
    if (world_.calm) {
      --working_;
    } else {
      StartClient(machine);
    }
  });
}

void Tellers::Work(const Endpoint& machine) {
  const Plan& plan = world_.plan;
  Random& dice = Dice();
  const std::string& moment = dice.Among(isolation::CommitMoments());
  const auto spring = [&] {
    if (plan.gentle || world_.calm || dice.OneIn(2)) return;
    if (!dice.OneIn(3)) return Die(machine, moment);
    SIM_TRACE("FAULT it pauses {}", moment);
    Count("clients paused in a commit");
    Pause(ThisProcess(), dice.Spread(10ms, 3 * plan.transaction_lease));
  };
  isolation::Teller teller = NewTeller(
      ThisProcess().name,
      {world_, machine, plan.call_timeout, plan.gentle || !dice.OneIn(4), moment, spring});
  if (!plan.gentle && dice.OneIn(4)) {
    ThisProcess().points_to_ambush = dice.Between(1, 3000);
    ThisProcess().ambush = [this, &machine] { Die(machine, "anywhere"); };
  }
  for (uint64_t left = dice.Between(5, 40); left > 0 && !world_.calm; --left) {
    Sleep(dice.Between(0s, plan.transaction_gap * dice.Of({0, 0, 6})));
    switch (dice.Among(plan.errands)) {
      case Errand::kBank:
        teller.WorkOnBank();
        break;
      case Errand::kLists:
        teller.WorkOnLists();
        break;
      case Errand::kQuestion:
        AskAboutAny(teller);
        break;
    }
  }
}

void Tellers::Die(const Endpoint& machine, const std::string& when) {
  SIM_TRACE("FAULT it is killed {}", when);
  Count("clients killed " + when);
  After(Dice().Spread(10ms, 1s), [this, &machine] { StartClient(machine); });
  Kill(ThisProcess());
}

// Mostly the latest of some client, which may be in the midst of its commit.
void Tellers::AskAboutAny(isolation::Teller& teller) {
  const std::pair<const std::string, isolation::Attempt>* chosen = nullptr;
  for (const auto& named : history_.attempts) {
    if (named.second.id.empty() || Dice().OneIn(2)) continue;
    if (chosen == nullptr || named.second.began > chosen->second.began) chosen = &named;
  }
  if (chosen != nullptr) teller.Ask(chosen->first, chosen->second.id);
}

bool Tellers::SettleDoubts() {
  return std::ranges::all_of(history_.attempts, [this](const auto& named) {
    const auto& [name, attempt] = named;
    if (attempt.id.empty() || (attempt.committed && !Dice().OneIn(20))) return true;
    if (!examiner_.Ask(name, attempt.id)) return false;
    if (attempt.committed) return true;
    Count(attempt.answers.back() ? "doubts that had committed" : "doubts that had not committed");
    return true;
  });
}

void Tellers::Record(const std::string& line) {
  SIM_TRACE("{}", line);
  leases_held_ &= world_.leases_hold;
  history_.Add(line);
}

void Tellers::Note(std::string_view call, const Status& status) {
  Fingerprint(static_cast<uint64_t>(ticks_) ^ static_cast<uint64_t>(status.code()));
  if (status.ok()) return Count(fmt::format("tellers: {}", call));
  SIM_TRACE("a {} fails: {}", call, status.ToString());
  Count(fmt::format("tellers' failures: {}", CodeName(status.code())));
  // Clocks time leases, and even a gentle history steps them.
  const bool is_excused = status.code() == Code::kConflict || status.code() == Code::kExpired ||
                          (status.code() > Code::kConflict && (!world_.plan.gentle || world_.calm));
  if (!is_excused) FailRun(fmt::format("a {} fails without cause: {}", call, status.ToString()));
  if (status.code() != Code::kExpired) world_.Judge(call, status);
}

void Tellers::Judge() const {
  using isolation::Reads;
  const std::vector<std::string> problems =
      FindProblems(history_, leases_held_ ? Reads::kCurrent : Reads::kMayBeStale);
  if (problems.empty()) return;
  std::string text = "the transactions are not serializable:";
  Counts kinds;
  for (const std::string& problem : problems) {
    if (++kinds[problem.substr(0, problem.find(':'))] <= kMostOfAKindShown) text += "\n" + problem;
  }
  FailRun(text);
}

}  // namespace stele::sim
