#include "cli/import.h"

#include <cctz/time_zone.h>

#include <algorithm>
#include <map>

#include "base/errors.h"
#include "base/text.h"
#include "cli/import_report.h"
#include "hbasemodel/names.h"
#include "importer/bigtable_url.h"
#include "importer/hbase_source.h"
#include "model/schema_rules.h"
#include "records/times.h"

namespace stele::cli {
namespace {

using importer::Transfer;

template <typename Number>
std::optional<Number> ParseCount(std::string_view text) {
  const std::optional<Number> number = ParseExactly<Number>(text);
  return number && *number >= 0 ? number : std::nullopt;
}

Result<importer::HBaseOptions> HBaseOptionsOf(const Target& target,
                                              const ImportSettings& settings) {
  importer::HBaseOptions options{settings.framed, settings.compact, target.options.timeout};
  for (const std::string& text : settings.min_versions) {
    const size_t equals = text.rfind('=');
    const bool names_family = equals != std::string::npos;
    const auto count = ParseCount<int32_t>(names_family ? text.substr(equals + 1) : text);
    if (!count) return Invalid("--min-versions: {} is not of the form [FAMILY=]N", Quoted(text));
    options.min_versions[names_family ? text.substr(0, equals) : ""] = *count;
  }
  return options;
}

Result<std::vector<std::shared_ptr<importer::Source>>> OpenSources(const Target& target,
                                                                   const ImportSettings& settings) {
  const bool is_bigtable = importer::BigtableUrl::HasScheme(settings.sources.front());
  for (const std::string& url : settings.sources) {
    if (!IsWideColumnSource(url)) {
      return Invalid(
          "{} is neither hbase://HOST[:PORT]/[NS:]TABLE nor "
          "bigtable[s]://HOST[:PORT]/PROJECT/INSTANCE/TABLE",
          Quoted(url));
    }
    if (importer::BigtableUrl::HasScheme(url) != is_bigtable) {
      return Invalid("one import reads from HBase or from Bigtable, not both");
    }
  }
  importer::BigtableOptions bigtable = settings.bigtable;
  if (is_bigtable) {
    if (settings.framed || settings.compact || !settings.min_versions.empty()) {
      return Invalid("--framed, --compact and --min-versions are for HBase");
    }
    bigtable.timeout = target.options.timeout;
    return importer::OpenBigtable(settings.sources, bigtable);
  }
  if (bigtable.token_file || bigtable.ca_file || bigtable.admin_endpoint || bigtable.app_profile) {
    return Invalid(
        "--source-token-file, --source-ca, --admin-endpoint and --app-profile are for Bigtable");
  }
  STELE_ASSIGN_OR_RETURN(const importer::HBaseOptions options, HBaseOptionsOf(target, settings));
  return importer::OpenHBase(settings.sources, options);
}

Result<std::vector<Transfer>> PlanTransfers(const Target& target, const ImportSettings& settings) {
  STELE_ASSIGN_OR_RETURN(const auto sources, OpenSources(target, settings));
  std::vector<Transfer> transfers;
  std::map<std::string, const importer::Description*> by_path;
  for (const std::shared_ptr<importer::Source>& source : sources) {
    const importer::Description& description = source->description();
    STELE_ASSIGN_OR_RETURN(std::string path,
                           TablePathOf(settings.table.value_or(description.path)));
    const auto [other, is_new] = by_path.emplace(path, &description);
    if (is_new) {
      transfers.push_back({source, std::move(path)});
    } else if (other->second->identity != description.identity) {
      return Invalid("tables {} and {} would both go to {}{}", other->second->name,
                     description.name, Quoted(path),
                     settings.table ? ": --table is for one table" : "");
    }
  }
  return transfers;
}

}  // namespace

bool IsWideColumnSource(std::string_view source) {
  return source.starts_with("hbase://") || importer::BigtableUrl::HasScheme(source);
}

Result<std::string> TablePathOf(std::string table) {
  if (const auto name = hbase::TableName::Parse(table)) {
    table = name->Path();
  } else if (const auto full = bigtable::TableName::Parse(table); full.ok()) {
    table = full->Path();
  }
  STELE_ASSIGN_OR_RETURN(const Path path, Path::OfTable(table));
  return path.text();
}

Result<std::chrono::milliseconds> ParseSince(std::string_view text) {
  if (const std::optional<int64_t> millis = ParseCount<int64_t>(text)) {
    return std::chrono::milliseconds(*millis);
  }
  const Result<Timestamp> nanos = records::TimeReader({}, cctz::utc_time_zone()).Read(text);
  // Milliseconds are rounded down, which copies more rather than less.
  if (nanos.ok()) return std::chrono::milliseconds(std::max<Timestamp>(*nanos, 0) / 1'000'000);
  return Invalid("{} is neither a time such as 2026-03-01T12:00:00Z nor milliseconds since 1970",
                 Quoted(text));
}

int Import(Target target, const ImportSettings& settings) {
  // The source comes first, so that a mistake in naming it leaves no new directory.
  const std::vector<Transfer> transfers = PlanTransfers(target, settings).value();
  const bool copies = !settings.verify || settings.since;
  target.options.create_if_missing = copies;
  const Database db = target.Reach().value();
  // No server can be serving a directory that this process has open.
  if (!target.directory && (copies || settings.repair)) {
    importer::RefuseOwnSources(db, transfers).OrThrow();
  }

  ImportReport report(transfers);
  if (settings.since > importer::WallTime()) {
    report.Warn(
        "--since is in the future, so the cells written until then are not copied. A number counts "
        "milliseconds");
  }
  if (copies) {
    report.RunCopy([&](std::span<importer::CopyReport> reports) {
      const auto warn = [&report](const std::string& text) { report.Warn(text); };
      return importer::Copy(db, transfers, {settings.threads, settings.since, warn}, reports);
    });
  }
  if (settings.verify) {
    report.RunVerify([&](std::span<importer::VerifyReport> reports) {
      return importer::Verify(db, transfers, {settings.threads, settings.repair}, reports);
    });
  }
  report.Print(settings.json);
  return report.same() ? 0 : kExitUnsound;
}

}  // namespace stele::cli
