// The options of `stele`. CLI11 is slow to compile: keep it in this file.
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <thread>

#include "base/errors.h"
#include "cli/commands.h"
#include "cli/shell.h"
#include "rpc/address.h"

namespace stele::cli {
namespace {

// CLI11 alone would read "-1" and overlong numbers as the greatest one, and "010" as eight.
CLI::Validator Decimal() {
  return {[](std::string& text) {
            uint64_t number = 0;
            const auto [rest, error] =
                std::from_chars(text.data(), text.data() + text.size(), number);
            if (error == std::errc::result_out_of_range) return Quoted(text) + " is too big";
            if (error != std::errc()) return Quoted(text) + " does not start with a digit";
            text = std::to_string(number) + rest;
            return std::string();
          },
          ""};
}

// `off` leaves `port` empty.
void AddPort(CLI::App& command, const char* name, std::optional<uint16_t>& port, const char* help) {
  const auto parse = [name, &port](const std::string& text) {
    port = rpc::ParsePort(text);
    if (!port && text != "off") {
      throw CLI::ValidationError(name, Quoted(text) + " is neither a port from 0 to 65535 nor off");
    }
  };
  command.add_option_function<std::string>(name, parse, help)->type_name("PORT|off");
}

// Returns the options, which make sense only with --data.
std::vector<CLI::Option*> AddEngineOptions(CLI::App& command, Options& options) {
  const auto size = [&](const char* name, uint64_t& bytes, const char* help) {
    return command.add_option(name, bytes, help)
        ->transform(CLI::AsSizeValue(false).description(""))
        ->transform(Decimal())
        ->type_name("SIZE");
  };
  std::vector<CLI::Option*> added = {
      size("--memory", options.memory_bytes, "For memtables, the cache and buffers (default 1G)"),
      size("--cache-size", options.cache_bytes, "A cap on the block cache, within --memory"),
      size("--flush-size", options.flush_bytes, "A tablet flushes at this size (default 128M)"),
      size("--split-size", options.split_bytes, "A tablet splits at this size (default 1G)"),
      command.add_flag("--direct-io", options.direct_io, "Keep cell files out of the page cache"),
      command
          .add_option("--induce-failure", options.induced_failures,
                      "Fail the Nth time that a point is reached")
          ->type_name("NAME:exit|error:N")
          ->allow_extra_args(false)
          ->delimiter(',')};
  for (CLI::Option* option : added) option->group("Engine");
  return added;
}

// Returns --data.
CLI::Option* AddTarget(CLI::App& command, Target& target) {
  CLI::App& where = *command.add_option_group("Where the data is")->require_option(1);
  CLI::Option* data =
      where.add_option("--data", target.directory, "Open this directory")->type_name("DIR");
  where.add_option("--connect", target.address, "Use a server")->type_name("HOST[:PORT],...");
  command
      .add_option_function<uint32_t>(
          "--timeout",
          [&target](uint32_t seconds) { target.options.timeout = std::chrono::seconds(seconds); },
          "How long one call may wait, retries included (default 60)")
      ->transform(Decimal())
      ->type_name("SECONDS");
  return data;
}

int Run(int argc, char** argv) {
  CLI::App app("Stele: sorted, sparse, versioned tables.", "stele");
  app.set_version_flag("--version", "stele " STELE_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(36);
  Target target;
  bool json = false;

  std::optional<std::string> script;
  CLI::App& shell = *app.add_subcommand("shell", "Run HQL from a terminal, a pipe or -e");
  shell.add_option("-e,--execute", script, "Run these statements and exit")->type_name("HQL");
  CLI::Option* data = AddTarget(shell, target);
  for (CLI::Option* option : AddEngineOptions(shell, target.options)) option->needs(data);

  std::string directory;
  rpc::ServerOptions server{.network_threads = std::max(std::thread::hardware_concurrency(), 1U)};
  CLI::App& serve = *app.add_subcommand("serve", "Serve a directory over the network");
  serve.add_option("--data", directory, "Open or create this directory")
      ->type_name("DIR")
      ->required();
  serve.add_option("--host", server.host, "Listen on this address (default 127.0.0.1)")
      ->type_name("HOST");
  std::optional<uint16_t> port = rpc::kDefaultPort;
  AddPort(serve, "--port", port, "The native protocol; 0 picks a free port (default 7400)");
  serve.add_option("--threads", server.network_threads, "Network threads (default: one per core)")
      ->transform(Decimal())
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N");
  AddEngineOptions(serve, target.options);

  std::string table;
  CLI::App& tablets = *app.add_subcommand("tablets", "List a table's tablets");
  tablets.add_option("table", table, "The table's path")->type_name("")->required();
  CLI::App& check =
      *app.add_subcommand("check", "Verify the catalog, the files and their checksums");
  for (CLI::App* report : {&tablets, &check}) {
    report->add_flag("--json", json, "Print JSON");
    AddTarget(*report, target);
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitError;
  }
  if (shell) return RunShell(target.Reach().value(), script);
  if (serve) {
    server.port = port.value_or(0);
    return Serve(directory, target.options, port ? std::optional(server) : std::nullopt);
  }
  if (!tablets && !check) {
    fmt::print(stderr, "{}", app.help());
    return kExitError;
  }
  const int status = tablets ? ListTablets(target, table, json) : Check(target, json);
  if (std::fflush(stdout) != 0) throw Error(SystemError(errno, "cannot write the report"));
  return status;
}

void PrepareProcess() {
  // A file or socket would take the number of a closed standard stream, and receive its output.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
  // Every cell file and connection takes a descriptor, and the usual soft limit is 1024.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  // A file past the size limit then fails its write, as on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace
}  // namespace stele::cli

int main(int argc, char** argv) try {
  stele::cli::PrepareProcess();
  return stele::cli::Run(argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "stele: %s\n", error.what());
  return stele::cli::kExitError;
}
