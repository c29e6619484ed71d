#include "cli/bench.h"

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "base/text.h"
#include "cli/allocator.h"
#include "cli/progress_bar.h"
#include "cli/report_text.h"
#include "cli/stop_signal.h"

namespace stele::cli {
namespace {

using workload::Latencies;
using workload::Measurement;
using workload::SuiteStep;

constexpr int kExitBenchStopped = 130;
constexpr std::string_view kBenchColumns =
    "{:<15}  {:>7}  {:>10}  {:>8}  {:<6}{:>9}{:>9}{:>9}{:>9}\n";

double MicrosAt(const Latencies& latencies, double share) {
  return static_cast<double>(latencies.Quantile(share).count()) / 1e3;
}

Json LatencyJson(const Latencies& latencies) {
  if (latencies.calls() == 0) return nullptr;
  return {{"calls", latencies.calls()},
          {"p50_us", MicrosAt(latencies, 0.5)},
          {"p99_us", MicrosAt(latencies, 0.99)},
          {"p999_us", MicrosAt(latencies, 0.999)},
          {"max_us", MicrosAt(latencies, 1)}};
}

std::string RoundAsJson(const SuiteStep& step, const Measurement& done) {
  const Json round = {{"workload", NameOf(step.workload)},
                      {"value_bytes", step.data.value_bytes()},
                      {"table", step.table},
                      {"table_rows", step.data.rows()},
                      {"fingerprint", step.data.Fingerprint()},
                      {"seconds", done.seconds},
                      {"rows", done.rows},
                      {"bytes", done.bytes},
                      {"rows_per_second", static_cast<double>(done.rows) / done.seconds},
                      {"reads", LatencyJson(done.reads)},
                      {"writes", LatencyJson(done.writes)}};
  return round.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + '\n';
}

// A line for its reads, and one for its writes.
std::string RoundAsText(const SuiteStep& step, const Measurement& done) {
  std::string text;
  const auto add = [&](std::string_view call, const Latencies& latencies) {
    if (latencies.calls() == 0) return;
    const auto once = [&text](const std::string& cell) { return text.empty() ? cell : ""; };
    const auto millis = [&latencies](double share) {
      const double time = MicrosAt(latencies, share) / 1e3;
      return fmt::format("{:.{}f}", time, time < 1 ? 4 : time < 100 ? 2 : 0);
    };
    text += fmt::format(
        kBenchColumns, once(std::string(NameOf(step.workload))),
        once(std::to_string(step.data.value_bytes())),
        once(fmt::format("{:.0f}", static_cast<double>(done.rows) / done.seconds)),
        once(fmt::format("{:.1f}", static_cast<double>(done.bytes) / done.seconds / 1e6)), call,
        millis(0.5), millis(0.99), millis(0.999), millis(1));
  };
  add(step.workload == workload::Workload::kScan ? "scan" : "get", done.reads);
  add(step.workload == workload::Workload::kWrite ? "batch" : "put", done.writes);
  return text;
}

ProgressLine::Describe DescribeStep(const SuiteStep& step, const workload::Watch& watch) {
  if (step.is_compaction || step.workload != workload::Workload::kWrite) {
    const std::string_view name = step.is_compaction ? "compacting" : NameOf(step.workload);
    return [name](double seconds) { return fmt::format("{}  {:.0f} s", name, seconds); };
  }
  return [&watch, rows = step.data.rows(), row_bytes = step.data.row_bytes()](double seconds) {
    const uint64_t written = watch.rows_written;
    return ProgressBar("write", static_cast<double>(written) / static_cast<double>(rows),
                       written * row_bytes, seconds);
  };
}

}  // namespace

int RunBench(const Target& target, const BenchSettings& settings) {
  KeepFreedBuffers();
  workload::CheckSuite(settings.suite).OrThrow();
  // The thread that hears the signal outlives this call.
  const auto watch = std::make_shared<workload::Watch>();
  const StopSignal stop([watch](std::string_view /*message*/) {
    watch->stop = true;
    std::fputs("\nStopping. A second signal stops at once, and may leave the table.\n", stderr);
  });
  // The table must go even if whatever was reading the output has gone.
  std::signal(SIGPIPE, SIG_IGN);

  std::vector<Database> connections;
  while (connections.size() < settings.connections) connections.push_back(target.Reach().value());

  std::string heading = fmt::format(kBenchColumns, "WORKLOAD", "VALUE", "ROWS/S", "MB/S", "CALL",
                                    "P50 MS", "P99", "P99.9", "MAX");
  std::optional<ProgressLine> line;
  const auto on_start = [&](const SuiteStep& step) {
    line.reset();
    if (step.workload == workload::Workload::kWrite && !step.is_compaction) {
      fmt::print(stderr, "Table {}: {}\n", Printable(step.table), Counted(step.data.rows(), "row"));
    }
    line.emplace(DescribeStep(step, *watch));
  };
  const auto on_measured = [&](const SuiteStep& step, const Measurement& done) {
    line.reset();
    const std::string text = settings.json ? RoundAsJson(step, done)
                                           : std::exchange(heading, "") + RoundAsText(step, done);
    const bool is_out = std::fputs(text.c_str(), stdout) >= 0 && std::fflush(stdout) == 0;
    return is_out ? Status() : SystemError(errno, "cannot write the report");
  };
  const Status status =
      workload::RunSuite(connections, settings.suite, {on_start, on_measured}, *watch);
  line.reset();
  if (watch->stop && status.code() == Code::kCancelled) return kExitBenchStopped;
  status.OrThrow();
  return 0;
}

}  // namespace stele::cli
