// The options of `stele bench`.
#include <algorithm>
#include <array>
#include <memory>

#include "base/units.h"
#include "cli/bench.h"
#include "cli/option_kinds.h"
#include "stele/limits.h"

namespace stele::cli {
namespace {

// In the order of their enums.
constexpr std::array<std::string_view, 3> kBenchDurabilities = {"sync", "os", "async"};
constexpr std::array<std::string_view, 4> kBenchCodecs = {"none", "lz4", "zstd", "zlib"};

struct BenchArguments {
  Target target;
  BenchSettings settings;
};

template <typename Enum, size_t kCount>
Enum Named(const char* option, const std::array<std::string_view, kCount>& names,
           const std::string& text) {
  const auto found = std::ranges::find(names, text);
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  std::string list;
  for (const std::string_view name : names) (list += list.empty() ? "" : ", ") += name;
  throw CLI::ValidationError(option, Quoted(text) + " is not one of " + list);
}

template <typename Enum, size_t kCount>
CLI::Option* AddNamed(CLI::App& command, const char* option, Enum& value,
                      const std::array<std::string_view, kCount>& names, const char* help) {
  return command.add_option_function<std::string>(
      option,
      [option, &value, &names](const std::string& text) {
        value = Named<Enum>(option, names, text);
      },
      help);
}

CLI::Option* AddBenchCount(CLI::App& command, const char* name, uint32_t& count, uint32_t most,
                           const char* help) {
  return command.add_option(name, count, help)
      ->transform(Decimal())
      ->check(CLI::Range(1U, most).description(""))
      ->type_name("N");
}

void AddBenchTable(CLI::App& bench, workload::Suite& suite) {
  for (CLI::Option* option :
       {AsSize(bench.add_option("--data-size", suite.data_bytes,
                                "Of each table's keys and values (default 64M)")),
        AsSize(bench.add_option("--value-size", suite.value_bytes,
                                "A table for each (default 10,100,1000,10000)"))
            ->allow_extra_args(false)
            ->delimiter(','),
        AddBenchCount(bench, "--columns", suite.columns, 100'000, "Of a row (default 1)"),
        AddBenchCount(bench, "--tablets", suite.tablets, kMaxInitialSplits,
                      "Of a new table (default 16)"),
        AsSize(bench.add_option("--block-size", suite.storage.block_bytes, "(default 8K)")),
        AddNamed(bench, "--codec", suite.storage.codec, kBenchCodecs, "(default lz4)")
            ->type_name("lz4|zstd|zlib|none"),
        bench.add_option("--namespace", suite.parent, "Where to make the tables (default /)")
            ->type_name("PATH")}) {
    option->group("Tables");
  }
}

void AddBenchPace(CLI::App& bench, workload::Pace& pace) {
  using namespace std::chrono_literals;
  AddBenchCount(bench, "--threads", pace.threads, 4096, "Calls at once (default 16)");
  AddDuration(bench, "--duration", "Of a round of each workload but write (default 2s)", 1ms, 24h,
              [&pace](Duration time) { pace.duration = time; });
  AddBenchCount(bench, "--rate", pace.rate, 100'000'000,
                "Gets and puts a second (default: no limit)");
  AddBenchCount(bench, "--batch", pace.batch_rows, 100'000,
                "Rows in a call of write (default: 2M of them, up to 5000)");
  AddNamed(bench, "--durability", pace.durability, kBenchDurabilities, "(default sync)")
      ->type_name("sync|os|async");
}

}  // namespace

void AddBench(CLI::App& app, int& exit_status) {
  using workload::Workload;
  const auto given = std::make_shared<BenchArguments>();
  workload::Suite& suite = given->settings.suite;
  suite.workloads = {Workload::kScan,        Workload::kReadSequential, Workload::kReadUniform,
                     Workload::kReadZipfian, Workload::kMix95,          Workload::kMix50};
  const auto choose = [&suite](const std::vector<std::string>& names) {
    suite.workloads.clear();
    for (const std::string& name : names) {
      suite.workloads.insert(Named<Workload>("workload", workload::kWorkloadNames, name));
    }
  };
  CLI::App& bench = *app.add_subcommand("bench", "Measure a database, on tables of its own");
  bench
      .add_option_function<std::vector<std::string>>(
          "workload", choose,
          "write, scan, read-sequential, read-uniform, read-zipfian, mix-95, mix-50 or update "
          "(default: all but update)")
      ->type_name("");
  CLI::Option* data = AddTarget(bench, given->target);
  AddBenchPace(bench, suite.pace);
  AddBenchCount(bench, "--rounds", suite.rounds, 1'000'000, "Of each but write (default 1)");
  AddBenchCount(bench, "--connections", given->settings.connections, 1024,
                "Which the threads share (default 1)")
      ->excludes(data);
  bench.add_flag("--json", given->settings.json, "Print a line of JSON for each round");
  AddBenchTable(bench, suite);
  for (CLI::Option* option : AddEngineOptions(bench, given->target.options)) option->needs(data);
  bench.callback([given, &exit_status] { exit_status = RunBench(given->target, given->settings); });
}

}  // namespace stele::cli
