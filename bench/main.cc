// The command line of each engine's benchmark program.
#include <CLI/CLI.hpp>
#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include "subject.h"
#include "workloads.h"

int main(int argc, char** argv) {
  using stele::bench::Workloads;

  stele::bench::Settings settings;
  uint32_t rows = 0;
  double seconds = 1;
  std::vector<std::string> names;
  const CLI::AsSizeValue size(/*kb_is_1000=*/false);
  CLI::App app("Runs workloads on one engine, and prints a line of JSON for each.");
  app.add_option("--engine", settings.engine,
                 "stele or stele-server; or for RocksDB, (cells|packed)-(leveled|universal)")
      ->required();
  app.add_option("--at", settings.location, "The directory, or the server's port on loopback")
      ->required();
  app.add_option("--rows", rows, "The table's size")->required()->check(CLI::Range(100, 1 << 30));
  app.add_option("--cache", settings.cache_bytes, "The block cache's size")->transform(size);
  app.add_option("--memtables", settings.memtable_bytes, "Their total size")->transform(size);
  app.add_flag("--direct-io", settings.direct_io, "Keep data files out of the page cache");
  app.add_option("--seconds", seconds, "How long each workload runs");
  app.add_option("workloads", names,
                 std::string(Workloads::kNames) + ". With none, they are read from stdin");
  CLI11_PARSE(app, argc, argv);

  try {
    const auto subject = stele::bench::OpenSubject(settings);
    Workloads workloads(*subject, rows, seconds);
    for (const std::string& name : names) std::cout << workloads.Run(name) << '\n' << std::flush;
    for (std::string name; names.empty() && std::cin >> name;) {
      std::cout << workloads.Run(name) << '\n' << std::flush;
    }
  } catch (const std::exception& error) {
    std::cerr << settings.engine << ": " << error.what() << '\n';
    return 1;
  }
  return 0;
}
