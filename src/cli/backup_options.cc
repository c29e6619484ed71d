// The options of the commands in cli/backup.h.
#include <memory>

#include "cli/backup.h"
#include "cli/option_kinds.h"

namespace stele::cli {
namespace {

constexpr const char* kLocationHelp = "A path, file:///DIR, s3://BUCKET/PREFIX or webhdfs://";

// CLI11 would take an empty value for none, as from a variable that is not set.
CLI::Option* AddText(CLI::App& command, const char* name, std::string& text, const char* type,
                     const char* help) {
  const auto check = [](const std::string& value) { return value.empty() ? "it is empty" : ""; };
  return command.add_option(name, text, help)->check(check)->type_name(type);
}

void AddPruneOptions(CLI::App& prune, backup::PruneRequest& request) {
  prune
      .add_option_function<uint32_t>(
          "--keep", [&request](uint32_t count) { request.keep = count; },
          "Keep only this many of each database's latest backups")
      ->transform(Decimal())
      ->check(CLI::Range(1U, UINT32_MAX).description(""))
      ->type_name("N");
  prune.add_option("--delete", request.backups, "Delete this backup")
      ->allow_extra_args(false)
      ->type_name("ID");
  prune.add_flag("--dry-run", request.dry_run, "Only say what would be deleted");
}

}  // namespace

void AddBackupCommands(CLI::App& app, int& exit_status) {
  const auto owned = std::make_shared<BackupArguments>();
  BackupArguments& given = *owned;
  const auto add = [&](CLI::App& parent, const char* name, const char* help,
                       std::function<void(const BackupArguments&)> run) -> CLI::App& {
    CLI::App& command = *parent.add_subcommand(name, help);
    command.add_flag("--json", given.json, "Print JSON");
    return *command.callback([owned, run = std::move(run)] { run(*owned); });
  };

  CLI::App& backup = add(app, "backup", "Back up a database while it serves", RunBackup);
  AddText(backup, "--to", given.location, "URL", kLocationHelp)->required();
  backup.add_flag("--full", given.full, "Copy even the files that earlier backups have");

  CLI::App& restore = add(app, "restore", "Restore a backup, or some of its tables", RunRestore);
  AddText(restore, "--from", given.location, "URL", kLocationHelp)->required();
  AddText(restore, "--backup", given.backup, "ID", "Which one (default: the latest)");
  restore.add_option("--table", given.restore.paths, "Only this table, or this namespace")
      ->check([](const std::string& path) { return path.empty() ? "it is empty" : ""; })
      ->allow_extra_args(false)
      ->type_name("PATH");
  AddText(restore, "--into", given.restore.into, "NAMESPACE", "Put all paths under this one");
  restore.add_flag("--skip-existing", given.restore.skip_existing,
                   "Leave out the tables that exist, and do not refuse");
  for (CLI::App* command : {&backup, &restore}) AddTarget(*command, given.target);

  CLI::App& backups = *app.add_subcommand("backups", "List, verify or prune backups");
  backups.require_subcommand(1);
  CLI::App& list = add(backups, "list", "List the backups, oldest first", ListBackups);
  CLI::App& verify =
      add(backups, "verify", "Read backups whole, and check them",
          [&exit_status](const BackupArguments& all) { exit_status = VerifyBackups(all); });
  AddText(verify, "--backup", given.backup, "ID", "Which one (default: all)");
  CLI::App& prune =
      add(backups, "prune", "Delete backups, and files that none needs", PruneBackups);
  AddPruneOptions(prune, given.prune);
  for (CLI::App* command : {&list, &verify, &prune}) {
    AddText(*command, "url", given.location, "", kLocationHelp)->required();
  }
  for (CLI::App* command : {&backup, &restore, &verify}) {
    command->add_option("--threads", given.width, "Files to read at once (default 4)")
        ->transform(Decimal())
        ->check(CLI::Range(1, 64).description(""))
        ->type_name("N");
  }

  CLI::App& recover =
      add(app, "recover", "Refill an empty etcd from a cluster's store", RunRecovery);
  CLI::Option* etcd =
      AddText(recover, "--etcd", given.cluster.etcd, "HOST[:PORT],...[/PREFIX]", "The empty etcd")
          ->required();
  AddEtcdFiles(recover, given.cluster.etcd_files, etcd);
  AddText(recover, "--store", given.cluster.store, "URL", "As the nodes have it")->required();
  recover.add_option("--log-store", given.cluster.log_store, "The same")->type_name("URL");
}

}  // namespace stele::cli
