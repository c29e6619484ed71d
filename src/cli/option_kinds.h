// Options that several commands share. CLI11 is slow to compile, so few files include this.
#pragma once

#include <CLI/CLI.hpp>
#include <charconv>
#include <chrono>
#include <string>
#include <vector>

#include "base/errors.h"
#include "base/units.h"
#include "cli/commands.h"

namespace stele::cli {

inline constexpr const char* kWhereGroup = "Where the data is";
// The protocol carries a timeout of up to 49 days.
inline constexpr Duration kLongestCallTimeout = std::chrono::days(49);

// CLI11 alone would read "-1" and overlong numbers as the greatest one, and "010" as eight.
inline CLI::Validator Decimal() {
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

// `use` gets the value that `parse` finds in the text.
template <typename Parse, typename Use>
CLI::Option* AddParsed(CLI::App& command, const char* name, const char* help, Parse parse,
                       Use use) {
  const auto read = [name, use = std::move(use),
                     parse = std::move(parse)](const std::string& text) {
    const auto parsed = parse(text);
    if (!parsed.ok()) throw CLI::ValidationError(name, std::string(parsed.status().message()));
    use(*parsed);
  };
  return command.add_option_function<std::string>(name, read, help);
}

// Every option that is a length of time is added by this, so that all take the same spellings.
template <typename Use>
CLI::Option* AddDuration(CLI::App& command, const char* name, const char* help, Duration least,
                         Duration most, Use use) {
  const auto parse = [least, most](std::string_view text) {
    return ParseDuration(text, least, most);
  };
  return AddParsed(command, name, help, parse, std::move(use))->type_name("DURATION");
}

inline CLI::Option* AsSize(CLI::Option* option) {
  return option->transform(CLI::AsSizeValue(false).description(""))
      ->transform(Decimal())
      ->type_name("SIZE");
}

// Returns the options, which make no sense with --connect.
inline std::vector<CLI::Option*> AddEngineOptions(CLI::App& command, Options& options) {
  const auto size = [&](const char* name, uint64_t& bytes, const char* help) {
    return AsSize(command.add_option(name, bytes, help));
  };
  std::vector<CLI::Option*> added = {
      size("--memory", options.memory_bytes, "For memtables, the cache and buffers (default 1G)"),
      size("--cache-size", options.cache_bytes, "A cap on the block cache, within --memory"),
      size("--memtable-size", options.memtable_bytes, "A cap on memtables, within --memory"),
      command
          .add_option("--index-cache-share", options.index_cache_percent,
                      "What the leaves of indexes can keep of a full cache (default 25)")
          ->transform(Decimal())
          ->type_name("PERCENT"),
      size("--flush-size", options.flush_bytes, "A tablet flushes at this size (default 128M)"),
      size("--split-size", options.split_bytes, "A tablet splits at this size (default 1G)"),
      size("--compaction-rate", options.compaction_bytes_per_second,
           "What compactions write a second; 0 is no limit (default 256M)"),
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

inline CLI::Option* AddFile(CLI::App& command, const std::string& name, std::string& path,
                            const std::string& help) {
  // As from a shell's variable that is not set. That must not turn TLS off.
  const auto check = [](const std::string& text) { return text.empty() ? "it is empty" : ""; };
  return command.add_option(name, path, help)->check(check)->type_name("FILE")->group("Security");
}

inline void AddEtcdFiles(CLI::App& command, TlsFiles& files, CLI::Option* etcd) {
  CLI::Option* ca = AddFile(command, "--etcd-ca", files.ca_file, "The CA of etcd at https://");
  ca->needs(etcd);
  AddFile(command, "--etcd-cert", files.cert_file, "A certificate to show to etcd")->needs(ca);
  AddFile(command, "--etcd-key", files.key_file, "Its key")->needs(ca);
}

// `prefix` tells them from those for another server of the same command.
inline std::vector<CLI::Option*> AddCredentials(CLI::App& command, CredentialFlags& flags,
                                                const std::string& prefix = "") {
  const auto add = [&](const char* name, std::string& path, const char* help,
                       const char* variable) {
    return AddFile(command, "--" + prefix + name, path,
                   fmt::format("{} (or ${}{})", help, flags.variable_prefix, variable));
  };
  return {add("tls-ca", flags.tls.ca_file, "Use TLS, and trust this CA", "TLS_CA"),
          add("tls-cert", flags.tls.cert_file, "The user's certificate", "TLS_CERT"),
          add("tls-key", flags.tls.key_file, "Its key", "TLS_KEY"),
          add("auth-token-file", flags.token_file, "Holds the user's token", "TOKEN")};
}

// Returns --data.
inline CLI::Option* AddTarget(CLI::App& command, Target& target,
                              std::chrono::seconds timeout = std::chrono::seconds(60)) {
  CLI::App& where = *command.add_option_group(kWhereGroup)->require_option(1);
  CLI::Option* data =
      where.add_option("--data", target.directory, "Open this directory")->type_name("DIR");
  CLI::Option* connect =
      where.add_option("--connect", target.address, "Use a server")->type_name("HOST[:PORT],...");
  for (CLI::Option* option : AddCredentials(command, target.credentials)) option->needs(connect);
  command.preparse_callback([&target, timeout](size_t) { target.options.timeout = timeout; });
  const std::string help = fmt::format("How long one call may wait, retries included (default {})",
                                       DurationText(timeout));
  AddDuration(command, "--timeout", help.c_str(), std::chrono::milliseconds(1), kLongestCallTimeout,
              [&target](Duration time) {
                target.options.timeout = std::chrono::ceil<std::chrono::milliseconds>(time);
              });
  return data;
}

// The commands that move data in and out. Each runs as its parsing ends.
void AddTransfers(CLI::App& app, int& exit_status);
// Likewise those of cli/backup.h, and those of stele/controls.h.
void AddBackupCommands(CLI::App& app, int& exit_status);
void AddControls(CLI::App& app);
// The flags of `serve` that are only live limits.
void AddPortLimits(CLI::App& serve, PortSettings& ports);

}  // namespace stele::cli
