#include "cli/replicas.h"

#include <csignal>
#include <thread>

#include "base/errors.h"
#include "base/text.h"
#include "cli/report_text.h"
#include "client/client_access.h"
#include "model/schema_rules.h"
#include "replica/replicator.h"
#include "stele/replica.h"

namespace stele::cli {
namespace {

replica::Side SideOf(const Database& db, const Path& path) {
  Backend& backend = ClientAccess::BackendOf(db);
  const CallContext context{.timeout = backend.context().timeout, .priority = Priority::kBulk};
  return {backend.data(), backend.admin(), context, path.text()};
}

}  // namespace

int Replicate(const Target& target, const std::string& table, ReplicateFlags flags) {
  SystemClock clock;
  const Log log;
  replica::ReplicatorOptions options{.recopies = flags.recopy, .say = log.At(LogLevel::kInfo)};
  if (flags.once) options.until_nanos = clock.WallNanos();
  const Path from = Path::OfTable(table).value();
  const Path to = Path::OfTable(flags.as.empty() ? table : flags.as).value();
  flags.source.options.timeout = target.options.timeout;
  const Database source = flags.source.Reach().value();
  const Database copy = target.Reach().value();
  std::signal(SIGPIPE, SIG_IGN);  // It outlives whatever was reading its log.

  replica::Replicator replicator({SideOf(source, from), SideOf(copy, to),
                                  fmt::format("{} at {}", from.text(), flags.source.address)},
                                 std::move(options), clock);
  while (true) {
    const Result<std::optional<Duration>> step = replicator.Step();
    if (replicator.halt()) {
      log.Write(LogLevel::kError, step.status().message());
      return kExitUnsound;
    }
    const std::optional<Duration> pause = step.value();
    if (!pause) return 0;
    std::this_thread::sleep_for(*pause);
  }
}

void ShowReplica(const Target& target, const std::string& table, bool json) {
  const ReplicaStatus status = target.Reach()->OpenTable(table)->Replication().value();
  const std::string as_of = IsoTime(
      std::chrono::floor<std::chrono::milliseconds>(std::chrono::nanoseconds(status.as_of_nanos)));
  const double lag = std::chrono::duration<double>(status.lag).count();
  if (json) {
    return PrintJson({{"source", Escaped(status.source)}, {"as_of", as_of}, {"lag_seconds", lag}});
  }
  PrintLine(fmt::format("A replica of {} as of {}, {:.3f} s ago", status.source, as_of, lag));
}

void ShowChecksum(const Target& target, const std::string& table, bool json) {
  const TableChecksum sum = target.Reach()->OpenTable(table)->Checksum().value();
  const std::string hash = fmt::format("{:016x}", sum.hash);
  if (json) return PrintJson({{"checksum", hash}, {"rows", sum.rows}, {"cells", sum.cells}});
  PrintLine(
      fmt::format("{} for {} and {}", hash, Counted(sum.rows, "row"), Counted(sum.cells, "cell")));
}

}  // namespace stele::cli
