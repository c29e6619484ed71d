#include "exporter/export.h"

#include <utility>

#include "base/errors.h"
#include "exporter/columns.h"

namespace stele::exporter {
namespace {

using records::Format;

Result<Columns> ColumnsNamed(const TableSchema& schema, std::string_view name) {
  const size_t colon = name.find(':');
  const std::string_view family = name.substr(0, colon);
  if (schema.FindFamily(family) != nullptr) {
    return family == name ? Columns::Of(family) : Columns::Only(family, name.substr(colon + 1));
  }
  if (family == name && schema.FindFamily(records::kMainFamily) != nullptr) {
    return Columns::Only(records::kMainFamily, name);
  }
  return Fail(Code::kNotFound, "--columns: the table has no family {}", Quoted(family));
}

Result<ScanSpec> SpecFor(const TableSchema& schema, const ExportOptions& options) {
  ScanSpec spec{.fill_cache = false};
  if (options.type.format == Format::kDump) {
    spec.max_versions = kAllVersions;
    spec.unit = schema.unit == TimeUnit::kRaw ? TimeUnit::kRaw : TimeUnit::kNanoseconds;
    spec.partial_rows = true;
  } else {
    spec.max_versions = 2;  // The second only shows that something is left out.
    spec.family_order = FamilyOrder::kByName;
  }
  for (const std::string& name : options.columns) {
    STELE_ASSIGN_OR_RETURN(spec.columns.emplace_back(), ColumnsNamed(schema, name));
  }
  return spec;
}

Result<std::vector<Part>> PartsOf(const Table& table, const KeyRange& rows) {
  if (rows.IsEmpty()) return Invalid("--start, --end and --prefix leave no possible row");
  STELE_ASSIGN_OR_RETURN(const std::vector<TabletInfo> tablets, table.Tablets());
  std::vector<Part> parts;
  for (const TabletInfo& tablet : tablets) {
    KeyRange wanted = tablet.rows.Intersect(rows);
    if (!wanted.IsEmpty()) parts.push_back({std::move(wanted), tablet.bytes});
  }
  return parts;
}

void Report(const Losses& losses, const records::Warn& warn) {
  const auto report = [&warn](uint64_t count, std::string_view what) {
    if (count != 0) warn(fmt::format("{} {}", count, what));
  };
  report(losses.formulas,
         "field(s) got a leading apostrophe, so that a spreadsheet does not run them as formulas; "
         "stele import takes it off, and --exact leaves it out");
  report(losses.not_utf8,
         "field(s) are not UTF-8, and are written as their bytes, which a reader may refuse or "
         "change; --format jsonl keeps them");
  report(losses.versioned_columns,
         "cell(s) have other versions, which are left out; --format dump keeps them");
}

}  // namespace

Status Export(const Table& table, const ExportOptions& options, ExportProgress& progress,
              const records::Warn& warn) {
  STELE_ASSIGN_OR_RETURN(const TableSchema schema, table.Schema());
  STELE_ASSIGN_OR_RETURN(const ScanSpec spec, SpecFor(schema, options));
  STELE_ASSIGN_OR_RETURN(const std::vector<Part> parts, PartsOf(table, options.rows));
  STELE_ASSIGN_OR_RETURN(const std::unique_ptr<Destination> destination,
                         OpenDestination(options.path, EndingOf(options.type)));
  Losses losses;
  std::unique_ptr<RowFormat> format;
  if (options.type.format == Format::kDump) {
    format = NewDumpFormat(schema);
  } else if (options.type.format == Format::kJsonLines) {
    format = NewJsonFormat(schema, losses);
  } else {
    CsvLayout layout{.separator = options.type.format == Format::kTsv ? '\t' : ',',
                     .guards_formulas = !options.exact};
    STELE_ASSIGN_OR_RETURN(layout.columns, FindCsvColumns(table, spec, parts, options.threads));
    format = NewCsvFormat(schema, std::move(layout), losses);
  }
  const PartJob job{table, spec, parts, *format, options.type.packing, options.threads};
  STELE_RETURN_IF_ERROR(WriteParts(job, *destination, progress));
  STELE_RETURN_IF_ERROR(destination->Finish());
  Report(losses, warn);
  return {};
}

}  // namespace stele::exporter
