// The options of the commands that move data in and out.
#include <algorithm>
#include <map>
#include <memory>

#include "cli/export.h"
#include "cli/flag_values.h"
#include "cli/import.h"
#include "cli/job.h"
#include "cli/load.h"
#include "cli/option_kinds.h"
#include "cli/tail.h"
#include "stele/limits.h"

namespace stele::cli {
namespace {

// Each option of `import` is in a group, which says what kind of source takes it.
constexpr const char* kFiles = "Files";
constexpr const char* kMySql = "MySQL";
constexpr const char* kRecords = "Rows made from files or MySQL";
constexpr const char* kLoading = "Loading from files or MySQL";
constexpr const char* kSpark = "On Spark";
constexpr const char* kHBase = "HBase";
constexpr const char* kBigtable = "Bigtable";

struct TransferArguments {
  Target target;
  ImportSettings copy;
  LoadSettings load;
};

template <typename Value>
CLI::Option* Add(CLI::App& command, const char* group, const char* name, Value& value,
                 const char* type, const char* help) {
  return command.add_option(name, value, help)
      ->type_name(type)
      ->group(group)
      ->allow_extra_args(false);
}

template <typename Number>
CLI::Option* AddCount(CLI::App& command, const char* group, const char* name, Number& value,
                      uint64_t least, uint64_t most, const char* help) {
  return Add(command, group, name, value, "N", help)
      ->transform(Decimal())
      ->check(CLI::Range(least, most).description(""));
}

template <typename Choice, typename Value>
CLI::Option* AddChoice(CLI::App& command, const char* group, const char* name, Value& value,
                       std::map<std::string, Choice> choices, const char* type, const char* help) {
  const auto parse = [choices = std::move(choices),
                      type](const std::string& text) -> Result<Choice> {
    const auto found = choices.find(CLI::detail::to_lower(text));
    if (found == choices.end()) return Invalid("{} is none of {}", Quoted(text), type);
    return found->second;
  };
  return AddParsed(command, name, help, parse, [&value](Choice chosen) { value = chosen; })
      ->type_name(type)
      ->group(group);
}

template <typename Value>
void AddCharacter(CLI::App& command, const char* group, const char* name, Value& value,
                  const char* help) {
  const auto parse = [](const std::string& text) -> Result<char> {
    if (text == "\\t" || text == "tab") return '\t';
    if (text.size() == 1) return text.front();
    return Invalid("{} is not one ASCII character", Quoted(text));
  };
  AddParsed(command, name, help, parse, [&value](char c) { value = c; })
      ->type_name("C")
      ->group(group);
}

void AddFileOptions(CLI::App& command, records::ReadOptions& read) {
  using records::Format;
  AddChoice<Format>(command, kFiles, "--format", read.format,
                    {{"csv", Format::kCsv},
                     {"tsv", Format::kTsv},
                     {"dump", Format::kDump},
                     {"jsonl", Format::kJsonLines},
                     {"json", Format::kJsonLines},
                     {"geojson", Format::kGeoJson},
                     {"xml", Format::kXml}},
                    "csv|tsv|dump|jsonl|geojson|xml",
                    "By default, as the name or the first bytes show");
  Add(command, kFiles, "--encoding", read.encoding, "NAME", "Any that iconv knows (default UTF-8)");
  AddCharacter(command, kFiles, "--separator", read.separator, "Between the fields of CSV");
  AddCount(command, kFiles, "--header-line", read.header_line, 1, UINT32_MAX,
           "The line of the header, below any title");
  const auto split = [](const std::string& text) -> Result<std::vector<std::string>> {
    if (text.find_first_not_of(", ") == std::string::npos) return Invalid("there are no names");
    return CLI::detail::split(text, ',');
  };
  CLI::Option* names =
      AddParsed(command, "--names", "The fields of CSV that has no header", split,
                [&read](const std::vector<std::string>& given) { read.names = given; })
          ->type_name("NAME,...")
          ->group(kFiles);
  command
      .add_flag_callback(
          "--no-header", [&read] { read.names = std::vector<std::string>(); },
          "Call them column_1, column_2, ...")
      ->group(kFiles)
      ->excludes(names)
      ->excludes("--header-line");
  command.add_flag("--no-quotes", read.no_quotes, "A quote in CSV is data")->group(kFiles);
  command.add_flag("--exact", read.exact, "The CSV was exported with --exact")->group(kFiles);
  Add(command, kFiles, "--record", read.record, "ELEMENT", "The XML element that is a record");
  Add(command, kFiles, "--list", read.lists, "ELEMENT", "A child of it that is a list");
  command.add_flag("--plain-names", read.plain_names, "Take it for neither an export nor GeoJSON")
      ->group(kFiles);
}

void AddInputOptions(CLI::App& command, LoadSettings& load) {
  InputSettings& input = load.input;
  AddFileOptions(command, input.read);

  Add(command, kMySql, "--query", input.mysql.query, "SQL", "Read this, in place of a table");
  Add(command, kMySql, "--changed-column", input.mysql.changed_column, "COLUMN",
      "When a row last changed, for --since");
  Add(command, kMySql, "--password-file", input.mysql.password_file, "FILE",
      "Or set MYSQL_PWD, or use the URL");

  records::MappingOptions& mapping = input.mapping;
  Add(command, kRecords, "--key", mapping.key, "FIELD,...",
      "The row key (default: the first or primary)");
  AddCharacter(command, kRecords, "--key-separator", mapping.key_separator,
               "Between its parts (default #)");
  command.add_flag("--reverse-key", mapping.reverse_key, "Spell it backward")->group(kRecords);
  AddCount(command, kRecords, "--salt", mapping.salt_buckets, 1, 1'000'000,
           "Start it with its CRC-32 modulo N");
  CLI::Option* timestamp = Add(command, kRecords, "--timestamp", mapping.timestamp, "FIELD",
                               "Dates a record's cells (default: now)");
  Add(command, kRecords, "--timestamp-format", mapping.timestamp_format, "FORMAT",
      "s, ms, us, ns, or as for strptime")
      ->needs(timestamp);
  Add(command, kRecords, "--time-zone", mapping.time_zone, "ZONE",
      "For times without an offset (default UTC)")
      ->needs(timestamp);
  Add(command, kRecords, "--column", mapping.columns, "FIELD=FAMILY[:QUALIFIER]",
      "Moves a field, or LIST:*; FIELD= drops it");
  command.add_flag("--lowercase", mapping.lowercase, "Store names in lower case")->group(kRecords);
  Add(command, kRecords, "--point", mapping.points, "LON,LAT[=FAMILY[:QUALIFIER]]",
      "Makes a point of two fields, and indexes it");
  Add(command, kRecords, "--rejects", input.rejects, "FILE",
      "Set bad records aside there, and go on");
  AddCount(command, kRecords, "--tablets", load.tablets, 1, kMaxInitialSplits + 1,
           "How many even tablets (default: by size)");
}

void AddIndexOptions(CLI::App& command, records::IndexOptions& indexes) {
  const auto add = [&command](const char* name, std::vector<std::string>& of, const char* help) {
    return Add(command, kLoading, name, of, "NAME,...", help)->delimiter(',');
  };
  add("--index", indexes.values, "Index the values of a new family, or of a field");
  add("--qualifier-index", indexes.qualifiers, "Index a new family's qualifiers");
  CLI::Option* spatial =
      add("--spatial-index", indexes.shapes, "Index the shapes in a new family, or in a field");
  AddCount(command, kLoading, "--dimensions", indexes.dimensions, 1, kMaxDimensions,
           "Of those shapes (default 2)")
      ->needs(spatial);
  command
      .add_flag("--no-spatial-index", indexes.none_by_default, "Not even for GeoJSON or --point")
      ->group(kLoading)
      ->excludes(spatial);
}

void AddLoadOptions(CLI::App& command, LoadSettings& load) {
  command.add_flag("--replace", load.replace, "A key's last record replaces its whole row")
      ->group(kLoading);
  Add(command, kLoading, "--splits", load.splits_file, "FILE", "Split points, one to a line")
      ->excludes("--tablets");
  AddChoice<Codec>(command, kLoading, "--codec", load.codec,
                   {{"none", Codec::kNone},
                    {"lz4", Codec::kLz4},
                    {"zstd", Codec::kZstd},
                    {"zlib", Codec::kZlib}},
                   "lz4|zstd|zlib|none", "Of a new table (default lz4)");
  Add(command, kLoading, "--temp-dir", load.temp_directory, "DIR",
      "For sorting (default: --data, or $TMPDIR)");
  CLI::Option* dry_run =
      command
          .add_flag("--dry-run", load.dry_run, "Show the schema, some rows and the split points")
          ->group(kLoading)
          ->excludes("--verify");
  AddCount(command, kLoading, "--show", load.shown_records, 0, UINT32_MAX,
           "How many rows (default 3)")
      ->needs(dry_run);
}

// The job's script gives the options that have no group, which hides them.
void AddJobOptions(CLI::App& command, JobSettings& job) {
  command.add_option("--job-lead", job.lead_socket)->group("");
  command.add_flag("--job-task", job.is_task)->group("");
  AsSize(Add(command, kSpark, "--task-size", job.task_bytes, "",
             "What a task reads or sorts (default 128M)"))
      ->check(CLI::Range(uint64_t{1} << 10, uint64_t{1} << 40).description(""));
}

void AddCopyOptions(CLI::App& command, ImportSettings& copy) {
  command.add_flag("--framed", copy.framed, "The gateway's transport is framed")->group(kHBase);
  command.add_flag("--compact", copy.compact, "Its protocol is compact")->group(kHBase);
  Add(command, kHBase, "--min-versions", copy.min_versions, "[FAMILY=]N",
      "MIN_VERSIONS of families with a TTL");
  importer::BigtableOptions& bigtable = copy.bigtable;
  Add(command, kBigtable, "--source-token-file", bigtable.token_file, "FILE",
      "An OAuth access token, read for each call");
  Add(command, kBigtable, "--admin-endpoint", bigtable.admin_endpoint, "HOST[:PORT]",
      "Where tables are described");
  Add(command, kBigtable, "--app-profile", bigtable.app_profile, "ID", "The app profile for reads");
}

void RefuseGroups(const CLI::App& command, std::initializer_list<std::string_view> groups,
                  std::string_view source) {
  for (const CLI::Option* option : command.get_options()) {
    if (option->count() > 0 && std::ranges::count(groups, option->get_group()) > 0) {
      throw Error(Invalid("{} is not for {}", option->get_name(), source));
    }
  }
}

void CheckRecordOptions(const CLI::App& command, const InputSettings& input) {
  if (input.is_mysql()) return RefuseGroups(command, {kFiles, kHBase, kBigtable}, "MySQL");
  RefuseGroups(command, {kMySql, kHBase, kBigtable}, "files");
  if (input.mysql.since || input.mysql.ca_file) {
    throw Error(Invalid("--since and --source-ca are not for files"));
  }
}

int RunImport(const CLI::App& command, TransferArguments& given) {
  LoadSettings& load = given.load;
  ImportSettings& copy = given.copy;
  if (load.job.lead_socket) {
    CheckSuitsJob(given.target, load).OrThrow();
  } else if (load.job.is_task) {
    load.threads = 1;
  } else {
    RefuseGroups(command, {kSpark}, "one machine, but for the Spark job");
  }
  if (!load.dry_run && !given.target.directory && given.target.address.empty()) {
    throw Error(Invalid("--data or --connect is required"));
  }
  if (std::ranges::none_of(load.input.sources, IsWideColumnSource)) {
    CheckRecordOptions(command, load.input);
    load.input.read.shape_fields = load.input.mapping.indexes.shapes;
    if (command.count("--memory") == 0) given.target.options.memory_bytes = UsualLoadMemory(load);
    return LoadRecords(given.target, load);
  }
  RefuseGroups(command, {kFiles, kMySql, kRecords, kLoading}, "HBase or Bigtable");
  copy.sources = load.input.sources;
  copy.table = load.table;
  copy.threads = load.threads.value_or(copy.threads);
  copy.since = load.input.mysql.since;
  copy.verify = load.verify;
  copy.repair = load.repair;
  copy.json = load.json;
  copy.bigtable.ca_file = load.input.mysql.ca_file;
  return Import(given.target, copy);
}

void AddSources(CLI::App& command, LoadSettings& load, const char* help) {
  command.add_option("source", load.input.sources, help)->type_name("")->required();
  AddCount(command, "Options", "--threads", load.threads, 1, 256,
           "Default: cores + 1, or 8 regions at once");
  command.add_option("--source-ca", load.input.mysql.ca_file, "What TLS to the source trusts")
      ->type_name("FILE");
  command.add_flag("--json", load.json, "Print JSON");
}

void AddImport(CLI::App& app, int& exit_status) {
  const auto given = std::make_shared<TransferArguments>();
  LoadSettings& load = given->load;
  CLI::App& command = *app.add_subcommand(
      "import", "Load files, or copy from a live MySQL, HBase or Bigtable, or verify that");
  AddSources(command, load,
             "Files, globs, store URLs or -;\nmysql://[USER@]HOST[:PORT]/DATABASE[/TABLE];\n"
             "hbase://HOST[:PORT]/[NS:]TABLE; or\n"
             "bigtable[s]://HOST[:PORT]/PROJECT/INSTANCE/TABLE");
  CLI::Option* data = AddTarget(command, given->target);
  command.get_option_group(kWhereGroup)->require_option(0, 1);
  command.add_option("--table", load.table, "The target (default: the source table's name)")
      ->type_name("PATH");
  AddParsed(command, "--since", "Copy only what is this new: ISO 8601, or ms since 1970",
            ParseSince,
            [&load](std::chrono::milliseconds since) { load.input.mysql.since = since; })
      ->type_name("TIME");
  CLI::Option* verify =
      command.add_flag("--verify", load.verify, "Compare instead, or after --since");
  command.add_flag("--repair", load.repair, "Make rows that differ match the source")
      ->needs(verify);
  AddInputOptions(command, load);
  AddLoadOptions(command, load);
  AddIndexOptions(command, load.input.mapping.indexes);
  AddJobOptions(command, load.job);
  AddCopyOptions(command, given->copy);
  for (CLI::Option* option : AddEngineOptions(command, given->target.options)) {
    const bool guides_load = option->check_name("--memory") || option->check_name("--split-size");
    if (!guides_load) option->needs(data);
  }
  command.get_option("--memory")
      ->description(
          "For sorting and any engine (default for files and MySQL: 48M a thread, at least 256M)");
  command.callback([&command, &exit_status, given] { exit_status = RunImport(command, *given); });
}

void AddSplits(CLI::App& app) {
  const auto given = std::make_shared<TransferArguments>();
  LoadSettings& load = given->load;
  CLI::App& command =
      *app.add_subcommand("splits", "Print split points from a sample of an import's row keys");
  AddSources(command, load, "Files, globs, store URLs, - or mysql://");
  const auto parse_rate = [](const std::string& text) -> Result<double> {
    double rate = 0;
    const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), rate);
    if (std::string_view(rest) == "%") rate /= 100;
    const bool whole = *rest == 0 || std::string_view(rest) == "%";
    if (error == std::errc() && whole && rate > 0 && rate <= 1) return rate;
    return Invalid("{} is not a share above 0 and up to 1, such as 0.01 or 1%", Quoted(text));
  };
  AddParsed(command, "--sample", "The share of records to sample (default: all that fit)",
            parse_rate, [&load](double rate) { load.sample_rate = rate; })
      ->type_name("SHARE");
  AsSize(command.add_option("--memory", given->target.options.memory_bytes,
                            "For the sample (default 1G)"));
  AddInputOptions(command, load);
  command.callback([&command, given] {
    CheckRecordOptions(command, given->load.input);
    PrintSplits(given->target.options, given->load);
  });
}

void AddRowBounds(CLI::App& command, KeyRange& rows, std::string& prefix) {
  const auto add_row = [&command](const char* name, std::string& row, const char* help) {
    AddParsed(command, name, help, ParseRow, [&row](const std::string& parsed) {
      row = parsed;
    })->type_name("ROW");
  };
  add_row("--start", rows.start, "From this row on; \\xNN is any byte");
  add_row("--end", rows.end, "Up to this row, without it");
  add_row("--prefix", prefix, "Only rows that start so");
}

struct ExportArguments {
  Target target;
  ExportSettings settings;
};

void AddExport(CLI::App& app) {
  const auto given = std::make_shared<ExportArguments>();
  ExportSettings& settings = given->settings;
  CLI::App& command =
      *app.add_subcommand("export", "Write a table as CSV, TSV, JSON Lines or a dump");
  command.add_option("table", settings.table, "Its path")->type_name("")->required();
  command.add_option("to", settings.path, "A file or an empty folder (default -)")->type_name("");
  AddTarget(command, given->target);
  Add(command, "Options", "--format", settings.format, "csv|tsv|jsonl|dump[.gz|.zst]",
      "By default, as the name shows, or csv");
  Add(command, "Options", "--columns", settings.columns, "FAMILY[:QUALIFIER],...",
      "Only these, in this order")
      ->delimiter(',');
  AddRowBounds(command, settings.rows, settings.prefix);
  command.add_flag("--exact", settings.exact, "Do not guard CSV fields that look like formulas");
  AddCount(command, "Options", "--threads", settings.threads, 1, 256, "Default: one per core");
  command.callback([given] { ExportTable(given->target, given->settings); });
}

void AddTail(CLI::App& app) {
  const auto given = std::make_shared<std::pair<Target, TailSettings>>();
  TailSettings& settings = given->second;
  CLI::App& command = *app.add_subcommand("tail", "Print a table's changes as they are made");
  command.add_option("table", settings.table, "Its path")->type_name("")->required();
  AddTarget(command, given->first);
  CLI::Option* since =
      AddParsed(command, "--since", "Or ago, as 15m (default now; with --data, oldest)",
                ParseTailStart, [&settings](int64_t nanos) { settings.since_nanos = nanos; })
          ->type_name("now|oldest|TIME");
  AddParsed(command, "--until", "Then exit (default never; with --data, now)", ParseTailEnd,
            [&settings](int64_t nanos) { settings.until_nanos = nanos; })
      ->type_name("now|TIME");
  // An unset variable in a script must not mean a fresh start.
  const auto is_given = [](const std::string& text) { return text.empty() ? "it is empty" : ""; };
  command.add_option("--after", settings.token, "Go on from a token that --json has printed")
      ->type_name("TOKEN")
      ->check(is_given)
      ->excludes(since);
  command
      .add_option("--position-file", settings.position_file,
                  "Keep the position here, and go on from it if it exists")
      ->type_name("FILE")
      ->check(is_given);
  AddRowBounds(command, settings.rows, settings.prefix);
  command.add_flag("--json", settings.json, "Print a line of JSON for each change");
  command.callback([given] { TailTable(given->first, given->second); });
}

}  // namespace

void AddTransfers(CLI::App& app, int& exit_status) {
  AddImport(app, exit_status);
  AddSplits(app);
  AddExport(app);
  AddTail(app);
}

}  // namespace stele::cli
