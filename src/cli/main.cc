// The options of `stele`, but for those in the files *_options.cc.
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <thread>

#include "base/errors.h"
#include "base/text.h"
#include "cli/bench.h"
#include "cli/commands.h"
#include "cli/config_file.h"
#include "cli/flag_values.h"
#include "cli/option_kinds.h"
#include "cli/proxy.h"
#include "cli/replicas.h"
#include "cli/shell.h"
#include "cli/usage.h"
#include "engine/engine.h"
#include "net/address.h"

namespace stele::cli {
namespace {

using namespace std::chrono_literals;

// What the command line says. Each command uses a part.
struct Arguments {
  Target target;
  bool json = false;
  bool undo = false;
  std::optional<std::string> script;
  std::string table;
  std::string row;
  std::string node;
  ReplicateFlags replicate;
  PortSettings ports{.network_threads = std::max(std::thread::hardware_concurrency(), 1U)};
  NodeSettings cluster;
  Log log;
};

void AddPort(CLI::App& command, const char* name, PortFlag& flag, const char* help) {
  const auto parse = [name, &flag](const std::string& text) {
    flag = {net::ParsePort(text), true};
    if (!flag.port && text != "off") {
      throw CLI::ValidationError(name, Quoted(text) + " is neither a port from 0 to 65535 nor off");
    }
  };
  command.add_option_function<std::string>(name, parse, help)->type_name("PORT|off");
}

// Returns the options, which make sense only with --etcd.
std::vector<CLI::Option*> AddClusterOptions(CLI::App& serve, NodeSettings& settings) {
  constexpr Duration kLongest = std::chrono::days(3650);
  const auto duration = [&](const char* name, Duration& value, Duration least, Duration most,
                            const char* help) {
    return AddDuration(serve, name, help, least, most, [&value](Duration time) { value = time; });
  };
  MemberOptions& member = settings.member;
  BalanceOptions& balance = member.balance;
  std::vector<CLI::Option*> added = {
      serve.add_option("--store", settings.store, "file:///DIR, s3://BUCKET/PREFIX or webhdfs://")
          ->type_name("URL"),
      serve.add_option("--log-store", settings.log_store, "For the logs (default: --store)")
          ->type_name("URL"),
      duration("--lease", member.lease, 200ms, 5min,
               "A node this silent loses its tablets (default 2s)"),
      serve
          .add_option("--disk-cache-dir", settings.cache_directory,
                      "For the disk cache (default: under ~/.cache/stele)")
          ->type_name("DIR"),
      AsSize(serve.add_option("--disk-cache", settings.disk_cache_bytes,
                              "Its size; 0 turns it off (default: up to 10G for S3 and HDFS)")),
      duration("--merge-after", balance.merge_after, 0s, kLongest,
               "Small, idle tablets merge at this age (default 1h)"),
      duration("--major-period", balance.major_period, 0s, kLongest,
               "Compact tablets whole this often; 0 is never (default 7d)"),
      AddParsed(serve, "--off-peak", "Start those compactions only then, in UTC", ParseTimesOfDay,
                [&balance](const TimesOfDay& window) {
                  balance.off_peak_start = window.start;
                  balance.off_peak_end = window.end;
                })
          ->type_name("HH:MM-HH:MM"),
      duration("--collect-period", member.collection_period, 100ms, kLongest,
               "Delete unused files this often (default 5m)"),
      duration("--checkpoint-period", member.checkpoint_period, 100ms, 24h,
               "Copy the catalog to the store this often (default 1m)"),
      serve
          .add_option_function<uint32_t>(
              "--busy-rate", [&balance](uint32_t rate) { balance.busy_rate = rate; },
              "Requests a second that make a node busy (default 500)")
          ->transform(Decimal())
          ->check(CLI::Range(1U, UINT32_MAX).description(""))
          ->type_name("N"),
      duration("--drain-timeout", settings.drain_timeout, 1ms, 24h,
               "For handing over tablets at SIGTERM (default 2m)")};
  for (CLI::Option* option : added) option->group("Cluster");
  return added;
}

void AddHttpOptions(CLI::App& serve, http::ServerOptions& options) {
  const auto check_name = [](const std::string& name) {
    const auto is_plain = [](char c) { return IsWordCharacter(c) || c == '.' || c == '-'; };
    if (!name.empty() && std::ranges::all_of(name, is_plain)) return std::string();
    return Quoted(name) + " is not a host's name, without a scheme or port";
  };
  serve.add_option("--http-allow-host", options.allowed_hosts, "Answer HTTP under this name too")
      ->check(check_name)
      ->allow_extra_args(false)
      ->delimiter(',')
      ->type_name("NAME");
  AddDuration(
      serve, "--http-transaction-idle", "Roll back one that is idle this long (default 60s)", 100ms,
      5min, [&options](Duration idle) {
        options.transaction_idle_timeout = std::chrono::ceil<std::chrono::milliseconds>(idle);
      });
}

void AddTlsOptions(CLI::App& serve, Arguments& given, CLI::Option* etcd) {
  net::TlsSettings& own = given.ports.tls;
  CLI::Option* cert =
      AddFile(serve, "--tls-cert", own.files.cert_file, "Use TLS on every port, with this");
  cert->needs(AddFile(serve, "--tls-key", own.files.key_file, "Its key")->needs(cert));
  AddFile(serve, "--tls-ca", own.files.ca_file, "The CA of nodes, and of users")->needs(cert);
  AddFile(serve, "--tls-client-ca", own.client_ca_file, "A CA of users only")->needs(cert);
  serve
      .add_flag("--insecure", given.ports.is_insecure,
                "Allow a --host beyond loopback without TLS and --auth")
      ->group("Security");
  AddEtcdFiles(serve, given.cluster.etcd_files, etcd);
}

void AddProxy(CLI::App& app) {
  const auto given = std::make_shared<ProxySettings>();
  CLI::App& proxy =
      *app.add_subcommand("proxy", "Add TLS and a user's identity for clients on this machine");
  const auto add = [&proxy](const char* name, const char* port_name, ProxiedPort& port,
                            const char* help, const char* port_help) {
    CLI::Option* servers = proxy.add_option(name, port.servers, help)->type_name("HOST[:PORT],...");
    const auto parse = [](std::string_view text) -> Result<uint16_t> {
      if (const std::optional<uint16_t> number = net::ParsePort(text)) return *number;
      return Invalid("{} is not a port from 0 to 65535", Quoted(text));
    };
    AddParsed(proxy, port_name, port_help, parse, [&port](uint16_t own) { port.local_port = own; })
        ->type_name("PORT")
        ->needs(servers);
  };
  add("--thrift", "--thrift-port", given->thrift, "The servers' Thrift ports",
      "Its own for that; 0 picks a free one (default 9090)");
  add("--bigtable", "--bigtable-port", given->bigtable, "The servers' Bigtable ports",
      "Its own for that (default 8086)");
  proxy.add_option("--host", given->host, "Listen on this loopback address (default 127.0.0.1)")
      ->type_name("HOST");
  AddCredentials(proxy, given->credentials);
  proxy.callback([given] { RunProxy(*given); });
}

void AddLogOptions(CLI::App& serve, Log& log) {
  const auto set_format = [&log](const std::string& name) { log.json = name == "json"; };
  const auto set_level = [&log](const std::string& name) {
    log.least =
        static_cast<LogLevel>(std::ranges::find(kLogLevelNames, name) - kLogLevelNames.begin());
  };
  const std::vector<std::string> levels(kLogLevelNames.begin(), kLogLevelNames.end());
  serve
      .add_option_function<std::string>("--log-format", set_format,
                                        "Of standard error (default text)")
      ->check(CLI::IsMember({"text", "json"}).description(""))
      ->type_name("text|json");
  serve
      .add_option_function<std::string>("--log-level", set_level,
                                        "debug, info (the default), warning or error")
      ->check(CLI::IsMember(levels).description(""))
      ->type_name("LEVEL");
}

CLI::App& AddServe(CLI::App& app, Arguments& arguments) {
  CLI::App& serve = *app.add_subcommand("serve", "Serve a directory, or be a node of a cluster");
  AddConfigFile(serve, [&arguments] { return CheckOptions(arguments.target.options); });
  CLI::App& where = *serve.add_option_group(kWhereGroup)->require_option(1);
  where.add_option("--data", arguments.target.directory, "Open or create this directory")
      ->type_name("DIR");
  CLI::Option* etcd =
      where.add_option("--etcd", arguments.cluster.etcd, "Join or found the cluster in this etcd")
          ->type_name("HOST[:PORT],...[/PREFIX]");
  serve.add_option("--host", arguments.ports.host, "Listen on this address (default 127.0.0.1)")
      ->type_name("HOST");
  PortSettings& ports = arguments.ports;
  AddPort(serve, "--port", ports.native, "The native protocol; 0 picks a free port (default 7400)");
  AddPort(serve, "--hbase-port", ports.hbase, "For HBase's Java client (default 16020)");
  AddPort(serve, "--thrift-port", ports.thrift, "For HBase's Thrift clients (default 9090)");
  AddPort(serve, "--bigtable-port", ports.bigtable, "For Cloud Bigtable's clients (default 8086)");
  AddPort(serve, "--http-port", ports.http, "For the console, metrics and HQL (default 7480)");
  AddHttpOptions(serve, ports.http_options);
  CLI::Option* auth =
      serve.add_flag("--auth", ports.authenticates, "Serve only users, and check their rights")
          ->group("Security");
  serve.add_option("--audit-log", ports.audit_file, "Append it here (default: standard error)")
      ->type_name("FILE")
      ->group("Security")
      ->needs(auth);
  AddParsed(serve, "--advertise", "Where others reach this node (default: --host, --port)",
            ParseAdvertised, [&ports](const net::Address& address) { ports.advertise = address; })
      ->type_name("HOST[:PORT]");
  serve
      .add_option("--threads", arguments.ports.network_threads,
                  "Network threads (default: one per core)")
      ->transform(Decimal())
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N");
  AddPortLimits(serve, ports);
  AddLogOptions(serve, arguments.log);
  AddDuration(serve, "--slow-request",
              "The console lists those that take this long (default 100ms)", 0ms, 1h,
              [&ports](Duration time) { ports.slow_request = time; });
  for (CLI::Option* option : AddClusterOptions(serve, arguments.cluster)) option->needs(etcd);
  AddTlsOptions(serve, arguments, etcd);
  AddEngineOptions(serve, arguments.target.options);
  return serve;
}

void Serve(Arguments arguments) {
  if (arguments.target.directory) {
    return ServeDirectory(*arguments.target.directory, arguments.target.options, arguments.ports,
                          arguments.log);
  }
  if (arguments.cluster.store.empty()) throw Error(Invalid("--etcd requires --store"));
  if (!arguments.ports.native.port)
    throw Error(Invalid("--port cannot be off: other nodes call it"));
  arguments.cluster.member.engine = arguments.target.options;
  ServeCluster(arguments.cluster, arguments.ports, arguments.log);
}

Status Hold(const Database& db, const std::string& path, bool held) {
  while (true) {
    STELE_ASSIGN_OR_RETURN(const Table table, db.OpenTable(path));
    STELE_ASSIGN_OR_RETURN(TableSchema schema, table.Schema());
    if (schema.fixed_tablets == held) return {};
    schema.fixed_tablets = held;
    Status status = db.AlterTable(path, schema);
    if (status.code() != Code::kConflict) return status;
  }
}

// Commands that work on a database that exists. Each runs as its parsing ends.
void AddOperations(CLI::App& app, Arguments& given, int& exit_status) {
  const auto add = [&](const char* name, const char* help, std::function<void()> run,
                       std::chrono::seconds timeout = 60s) {
    CLI::App* command = app.add_subcommand(name, help);
    AddTarget(*command, given.target, timeout);
    return command->callback([&given, run = std::move(run)] {
      given.target.options.create_if_missing = false;
      run();
    });
  };
  const auto db = [&given] { return given.target.Reach().value(); };
  const auto table = [&given, db] { return db().OpenTable(given.table).value(); };

  CLI::App* status = add("status", "Show the nodes, their load, and hot spots",
                         [&given] { ShowStatus(given.target, given.json); });
  CLI::App* tablets = add("tablets", "List a table's tablets",
                          [&given] { ListTablets(given.target, given.table, given.json); });
  CLI::App* check = add("check", "Verify the catalog, the files and who serves them",
                        [&] { exit_status = Check(given.target, given.json); });
  CLI::App* flush =
      add("flush", "Write a table's memtables to files", [table] { table().Flush().OrThrow(); });
  CLI::App* compact = add(
      "compact", "Compact each of a table's tablets whole",
      [table] { table().Compact().OrThrow(); }, 1h);
  CLI::App* split = add("split", "Make a row the first of a tablet",
                        [&given, table] { table().Split(given.row).OrThrow(); });
  CLI::App* merge = add("merge", "Join the tablet that starts at a row to the one before",
                        [&given, table] { table().Merge(given.row).OrThrow(); });
  CLI::App* move = add("move", "Give the tablet that holds a row to a node",
                       [&given, table] { table().Move(given.row, given.node).OrThrow(); });
  CLI::App* hold = add("hold", "Keep a table's tablets from splitting, merging and moving",
                       [&given, db] { Hold(db(), given.table, !given.undo).OrThrow(); });
  CLI::App* drain = add(
      "drain", "Have a node hand over its tablets, and take no more",
      [&given, db] { (given.undo ? db().Undrain(given.node) : db().Drain(given.node)).OrThrow(); },
      1h);

  for (CLI::App* command : {tablets, flush, compact, split, merge, move, hold}) {
    command->add_option("table", given.table, "The table's path")->type_name("")->required();
  }
  for (CLI::App* command : {split, merge, move}) {
    AddParsed(*command, "row", R"(A row key, with \xNN for any byte)", ParseRow,
              [&given](const std::string& row) { given.row = row; })
        ->type_name("")
        ->required();
  }
  for (CLI::App* command : {move, drain}) {
    command->add_option("node", given.node, "A node's address or id")->type_name("")->required();
  }
  for (CLI::App* command : {hold, drain}) command->add_flag("--undo", given.undo, "End that");
  for (CLI::App* command : {status, tablets, check}) {
    command->add_flag("--json", given.json, "Print JSON");
  }
}

// Each runs as its parsing ends.
void AddReplication(CLI::App& app, Arguments& given, int& exit_status) {
  const auto add = [&](const char* name, const char* help, std::function<void()> run) {
    CLI::App* command = app.add_subcommand(name, help);
    AddTarget(*command, given.target);
    command->add_option("table", given.table, "The table's path")->type_name("")->required();
    return command->callback([&given, command, run = std::move(run)] {
      given.target.options.create_if_missing = command->get_name() == "replicate";
      run();
    });
  };
  ReplicateFlags& flags = given.replicate;
  CLI::App* replicate = add("replicate", "Copy a table of another database, and follow its changes",
                            [&] { exit_status = Replicate(given.target, given.table, flags); });
  replicate->add_option("--from", flags.source.address, "The server or cluster that has the table")
      ->type_name("HOST[:PORT],...")
      ->required();
  flags.source.credentials.variable_prefix = "STELE_FROM_";
  AddCredentials(*replicate, flags.source.credentials, "from-");
  replicate->add_option("--as", flags.as, "The replica's path (default: the same)")
      ->type_name("PATH");
  replicate->add_flag("--once", flags.once, "Exit once the replica has caught up");
  replicate->add_flag("--recopy", flags.recopy, "If it cannot follow, replace it by a fresh copy");
  add("replica", "Show a replica's source and lag", [&given] {
    ShowReplica(given.target, given.table, given.json);
  })->add_flag("--json", given.json, "Print JSON");
  add("promote", "Make a replica an ordinary table, which takes writes",
      [&given] { given.target.Reach()->Promote(given.table).OrThrow(); });
  add("checksum", "Read a table, and sum up all its versions", [&given] {
    ShowChecksum(given.target, given.table, given.json);
  })->add_flag("--json", given.json, "Print JSON");
}

int Run(int argc, char** argv) {
  CLI::App app("Stele: sorted, sparse, versioned tables.", "stele");
  app.set_version_flag("--version", "stele " STELE_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(42);
  app.failure_message([](const CLI::App* /*app*/, const CLI::Error& error) {
    return Printable(error.what()) + "\nRun with --help for more information.\n";
  });
  Arguments given;
  int exit_status = 0;

  CLI::App& shell = *app.add_subcommand("shell", "Run HQL from a terminal, a pipe or -e");
  shell.add_option("-e,--execute", given.script, "Run these statements and exit")->type_name("HQL");
  CLI::Option* data = AddTarget(shell, given.target);
  for (CLI::Option* option : AddEngineOptions(shell, given.target.options)) option->needs(data);
  CLI::App& serve = AddServe(app, given);
  AddProxy(app);
  AddTransfers(app, exit_status);
  AddBackupCommands(app, exit_status);
  AddOperations(app, given, exit_status);
  AddControls(app);
  AddBench(app, exit_status);
  AddReplication(app, given, exit_status);
  AddUsageCommands(app);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitError;
  }
  if (shell) return RunShell(given.target.Reach().value(), given.script);
  if (serve) {
    // The server outlives whatever was reading its output.
    std::signal(SIGPIPE, SIG_IGN);
    try {
      Serve(given);
    } catch (const std::exception& error) {
      if (!given.log.json) throw;
      given.log.Write(LogLevel::kError, error.what());
      return kExitError;
    }
    return 0;
  }
  if (app.get_subcommands().empty()) {
    fmt::print(stderr, "{}", app.help());
    return kExitError;
  }
  if (std::fflush(stdout) != 0) throw Error(SystemError(errno, "cannot write the report"));
  return exit_status;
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
  std::fprintf(stderr, "stele: %s\n", stele::Printable(error.what()).c_str());
  return stele::cli::kExitError;
}
