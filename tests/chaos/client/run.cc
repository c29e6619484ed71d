#include "run.h"

#include <sstream>

namespace stele::chaos {
namespace {

using std::chrono::milliseconds;

// One gives up before a failover ends, which leaves outcomes unknown. The other retries through it.
constexpr milliseconds kShortTimeout{1000};
constexpr milliseconds kLongTimeout{8000};
constexpr uint64_t kLongestConnectionNanos = 20'000'000'000;

std::vector<std::string> SplitAtCommas(const std::string& list) {
  std::vector<std::string> items;
  std::istringstream stream(list);
  for (std::string item; std::getline(stream, item, ',');) items.push_back(item);
  return items;
}

}  // namespace

std::string RowOf(uint64_t number) {
  // The finalizer of SplitMix64, which gives no two numbers the same result.
  number = (number ^ (number >> 30)) * 0xbf58476d1ce4e5b9;
  number = (number ^ (number >> 27)) * 0x94d049bb133111eb;
  return fmt::format("{:016x}", number ^ (number >> 31));
}

int64_t Now() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

History::History(const std::filesystem::path& path) : file_(path) {
  file_.exceptions(std::ios::failbit | std::ios::badbit);
}

void History::Flush() {
  const std::lock_guard lock(mutex_);
  file_.flush();
}

Run::Run(std::string advertised, std::string direct, std::filesystem::path folder, uint64_t seed)
    : advertised_(std::move(advertised)),
      direct_(std::move(direct)),
      folder_(std::move(folder)),
      seed_(seed),
      database_(*Connect(advertised_)),
      errors_(folder_ / "errors.txt") {}

Table Run::CreateTable(std::string_view name, const TableSchema& schema) const {
  return *database_.CreateTable(name, schema, {"3", "6", "9", "c"});
}

void Run::Spawn(const std::string& table, milliseconds pause, std::function<void(Worker&)> step) {
  threads_.emplace_back([this, table, pause, step = std::move(step), id = threads_.size()] {
    Worker worker(*this, table, id);
    while (!stopping_) {
      if (worker.Connect()) step(worker);
      std::this_thread::sleep_for(milliseconds(worker.Below(2 * pause.count() + 1)));
    }
  });
}

void Run::Stop() {
  stopping_ = true;
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
}

void Run::Count(const std::string& event) {
  const std::lock_guard lock(mutex_);
  ++counts_[event];
}

std::string Run::Counts() {
  const std::lock_guard lock(mutex_);
  std::string fields;
  for (const auto& [event, count] : counts_) {
    fields += fmt::format(R"({}"{}": {})", fields.empty() ? "" : ", ", event, count);
  }
  return "{" + fields + "}";
}

std::string_view Run::Outcome(std::string_view call, const Status& status) {
  if (status.ok()) return "ok";
  const std::time_t now = std::time(nullptr);
  errors_.Add("{:02}:{:02}:{:02} {}: {}", now / 3600 % 24, now / 60 % 60, now % 60, call,
              status.ToString());
  errors_.Flush();
  switch (status.code()) {
    case Code::kConflict:
    case Code::kExpired:
    case Code::kUnavailable:
    case Code::kOverloaded:
    case Code::kDeadlineExceeded:
    case Code::kCancelled:
      Count("refused");
      return "refused";
    case Code::kOutcomeUnknown:
      Count("unknown");
      return "unknown";
    default:
      // No fault here is an excuse for an error that is not worth a retry.
      Count(fmt::format("unexpected {} in {}", CodeName(status.code()), call));
      return "unknown";
  }
}

Worker::Worker(Run& run, std::string table, uint64_t id)
    : run_(run), table_(std::move(table)), id_(id), random_(run.seed_ * 1000 + id) {}

bool Worker::Connect() {
  if (connection_ && Now() < connection_->ends) return true;
  ConnectOptions options;
  options.timeout = Below(2) == 0 ? kShortTimeout : kLongTimeout;
  options.route = Below(3) != 0;
  const std::vector<std::string> direct = SplitAtCommas(run_.direct_);
  const std::string address = options.route ? run_.advertised_ : direct[Below(direct.size())];
  const int64_t ends = Now() + static_cast<int64_t>(Below(kLongestConnectionNanos));

  const Result<Database> database = stele::Connect(address, options);
  const Result<Table> table = database.ok() ? database->OpenTable(table_) : database.status();
  if (run_.Outcome("connect", table.status()) == "ok") {
    connection_ = std::make_unique<Connection>(Connection{*database, *table, ends});
  } else if (connection_) {
    connection_->ends = ends;
  }
  return connection_ != nullptr;
}

}  // namespace stele::chaos
