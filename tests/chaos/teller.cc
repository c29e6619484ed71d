// A client of transactions, which runs the workloads of tests/isolation.
//
//   chaos_teller moments                       lists the moments of a commit
//   chaos_teller ADDRESS,... HISTORY SEED JOB  where JOB is one of these:
//
//   open          makes the tables, and funds the bank
//   work MOMENT   works for a while, unless it kills itself at that moment of a commit first
//   ask FILE...   asks for the outcomes that those histories lack, and for some others
//   close         records the last state
//
// It exits with status 3 if the cluster kept it from finishing, and logs its calls' failures.
#include "isolation/teller.h"

#include <fmt/core.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <random>
#include <thread>

#include "client/client_access.h"
#include "client/local_backend.h"
#include "client/peer_pool.h"
#include "isolation/history.h"
#include "isolation/step_trap.h"
#include "router/router.h"

namespace stele::chaos {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

constexpr int kUnfinished = 3;
constexpr milliseconds kLease = 400ms;
constexpr milliseconds kLongestLife = 2s;
constexpr std::chrono::nanoseconds kGeneration = 2s;

class Job final : private isolation::Surroundings {
 public:
  Job(std::string addresses, const std::filesystem::path& history, uint64_t seed)
      : addresses_(std::move(addresses)), name_(history.stem()), history_(history), random_(seed) {
    history_.exceptions(std::ios::failbit | std::ios::badbit);
  }

  bool Open() {
    const Database database = *Connect(addresses_);
    for (const std::string_view name : isolation::kTableNames) {
      database.CreateTable(name, isolation::SchemaOf(name), {"5", "b"}).status().OrThrow();
    }
    auto teller = Reach({}, "never");
    return teller && teller->FundBank();
  }

  bool Work(const std::string& moment) {
    moments_left_ = 1 + Below(4);
    pauses_ = Below(3) == 0;
    // The shorter gives up before a failover ends, which leaves outcomes unknown.
    auto teller = Reach({.timeout = Below(2) == 0 ? 1s : 8s}, moment);
    if (!teller) return false;
    teller->options = {.timeout = 8s, .lease = kLease};
    for (const auto end = std::chrono::steady_clock::now() + kLongestLife;
         std::chrono::steady_clock::now() < end;) {
      Below(2) == 0 ? teller->WorkOnBank() : teller->WorkOnLists();
      std::this_thread::sleep_for(milliseconds(Below(30)));
    }
    return true;
  }

  bool Ask(std::span<const std::string> files) {
    isolation::History history;
    for (const std::string& path : files) {
      std::ifstream file(path);
      for (std::string line; std::getline(file, line);) history.Add(line);
    }
    auto teller = Reach({.timeout = 8s}, "never");
    return teller && std::ranges::all_of(history.attempts, [&](const auto& named) {
             const auto& [name, attempt] = named;
             return attempt.id.empty() || (attempt.committed && Below(10) != 0) ||
                    teller->Ask(name, attempt.id);
           });
  }

  bool Close() {
    auto teller = Reach({}, "never");
    return teller && teller->RecordLastState();
  }

 private:
  std::optional<isolation::Teller> Reach(const ConnectOptions& options, const std::string& moment) {
    const Result<Database> real = Connect(addresses_, options);
    Note("connect", real.status());
    if (!real.ok()) return std::nullopt;
    Backend& backend = ClientAccess::BackendOf(*real);
    struct Trapped {
      std::optional<Database> database;
      SystemClock clock;
      PeerPool peers;
      std::unique_ptr<Router> router;
      std::unique_ptr<isolation::StepTrap> trap;
    };
    const auto own = std::make_shared<Trapped>();
    own->database = *real;
    std::vector<std::string> nodes;
    const std::vector<net::Address> parsed = net::ParseAddresses(addresses_, 0).value();
    std::ranges::transform(parsed, std::back_inserter(nodes), &net::Address::ToString);
    own->router = NewRouter(own->clock, own->peers, {nodes, random_() | 1});
    own->trap = std::make_unique<isolation::StepTrap>(*own->router, moment, [this] { Spring(); });
    const Database database(NewLocalBackend(*own->trap, backend.admin(), options.timeout, own));
    std::vector<Table> tables;
    for (const std::string_view name : isolation::kTableNames) {
      const Result<Table> table = database.OpenTable(name);
      Note("open", table.status());
      if (!table.ok()) return std::nullopt;
      tables.push_back(*table);
    }
    return isolation::Teller(name_, *this, database, tables);
  }

  void Spring() {
    // So that it does not die in the midst of a line.
    const std::lock_guard lock(mutex_);
    if (--moments_left_ == 0) std::raise(SIGKILL);
    if (std::exchange(pauses_, false)) std::this_thread::sleep_for(2 * kLease);
  }

  uint64_t Below(uint64_t end) override { return random_() % end; }
  int64_t Now() override { return std::chrono::steady_clock::now().time_since_epoch().count(); }
  uint64_t Generation() override { return Now() / kGeneration.count(); }

  void Record(const std::string& line) override {
    const std::lock_guard lock(mutex_);
    history_ << line << '\n' << std::flush;
  }

  void Note(std::string_view call, const Status& status) override {
    const Code code = status.code();
    if (code == Code::kOk || code == Code::kConflict) return;
    fmt::print(stderr, "{}: {}: {}\n", name_, call, status.ToString());
    // No fault here is an excuse for an error that is not worth a retry.
    if (code < Code::kConflict || (code >= Code::kIoError && code != Code::kExpired)) {
      status.OrThrow();
    }
  }

  const std::string addresses_;
  const std::string name_;
  std::mutex mutex_;
  std::ofstream history_;
  uint64_t moments_left_ = 0;
  bool pauses_ = false;
  std::mt19937_64 random_;
};

// An exception ends the process, and is printed.
int Main(const std::vector<std::string>& words) {
  if (words.at(0) == "moments") {
    for (const std::string& moment : isolation::CommitMoments()) fmt::print("{}\n", moment);
    return 0;
  }
  Job job(words.at(0), words.at(1), std::stoull(words.at(2)));
  const std::map<std::string, std::function<bool()>> jobs = {
      {"open", [&] { return job.Open(); }},
      {"work", [&] { return job.Work(words.at(4)); }},
      {"ask", [&] { return job.Ask(std::span(words).subspan(4)); }},
      {"close", [&] { return job.Close(); }}};
  return jobs.at(words.at(3))() ? 0 : kUnfinished;
}

}  // namespace
}  // namespace stele::chaos

int main(int argc, char** argv) { return stele::chaos::Main({argv + 1, argv + argc}); }
