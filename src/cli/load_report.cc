#include "cli/load_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/errors.h"
#include "base/text.h"
#include "cli/progress_bar.h"
#include "cli/report_text.h"
#include "hqltext/utf8.h"
#include "records/index_plan.h"

namespace stele::cli {
namespace {

constexpr size_t kTabletsListed = 100;
constexpr size_t kQualifiersListed = 8;
constexpr size_t kCellsListed = 30;

struct Difference {
  const char* name;
  const char* meaning;
  bulk::VerifySummary::Rows bulk::VerifySummary::*rows;
};
constexpr std::array<Difference, 3> kDifferences = {{
    {"missing", "only in the source", &bulk::VerifySummary::missing},
    {"extra", "only in the table, as when deleted at the source", &bulk::VerifySummary::extra},
    {"differing", "columns or their newest values differ", &bulk::VerifySummary::differing},
}};

uint64_t RowsThatDiffer(const bulk::VerifySummary& check) {
  return check.missing.count + check.extra.count + check.differing.count;
}

Json EscapedAll(const std::vector<std::string>& rows) {
  Json list = Json::array();
  for (const std::string& row : rows) list.push_back(Escaped(row));
  return list;
}

std::string TextOrEscaped(std::string_view bytes) {
  return hql::IsUtf8(bytes) ? std::string(bytes) : Escaped(bytes);
}

std::vector<records::RecordCell> CellsOf(const records::Survey::Example& example) {
  std::vector<records::RecordCell> cells;
  records::CellReader reader(example.cells);
  for (records::RecordCell cell; reader.Next(cell);) cells.push_back(cell);
  return cells;
}

void PrintIndexes(const std::vector<std::string>& clauses) {
  if (!clauses.empty()) PrintLine(fmt::format("Indexes: {}", fmt::join(clauses, ", ")));
}

void PrintLoad(const LoadReport& report, const bulk::LoadSummary& load) {
  if (load.resumed) {
    PrintLine(fmt::format("Finished the import of these records into {} that had been cut short",
                          report.table));
    return;
  }
  std::vector<std::vector<std::string>> lines = {{"START", "END", "ROWS", "BYTES"}};
  for (const bulk::TabletShare& tablet : load.tablets) {
    if (lines.size() > kTabletsListed) break;
    lines.push_back({Bound(tablet.rows.start), Bound(tablet.rows.end),
                     std::to_string(tablet.row_count), std::to_string(tablet.bytes)});
  }
  if (lines.size() > 1) PrintColumns("<<>>", std::move(lines));
  if (load.tablets.size() > kTabletsListed) {
    PrintLine(
        fmt::format("... and {} more, which --json lists", load.tablets.size() - kTabletsListed));
  }
  PrintIndexes(report.indexes);
  PrintLine(fmt::format("Imported {} into {}{}: {} and {}, {} stored, in {:.1f} s ({}/s)",
                        Counted(report.records, "record"), load.created ? "new table " : "",
                        report.table, Counted(load.rows, "row"), Counted(load.cells, "cell"),
                        ShortBytes(static_cast<double>(load.file_bytes)), report.seconds,
                        ShortBytes(static_cast<double>(report.bytes) / report.seconds)));
}

void PrintCheck(const LoadReport& report, const bulk::VerifySummary& check) {
  const uint64_t differing = RowsThatDiffer(check);
  PrintLine(fmt::format("{} and {}: {} the same, {}", report.source, report.table,
                        Counted(check.same, "row"),
                        differing == 0 ? "no differences" : fmt::format("{} not", differing)));
  for (const Difference& kind : kDifferences) {
    const bulk::VerifySummary::Rows& rows = check.*kind.rows;
    if (rows.count == 0) continue;
    PrintLine(fmt::format("  {}: {} ({})", kind.name, Counted(rows.count, "row"), kind.meaning));
    for (const std::string& row : rows.first) PrintLine("    " + Bound(row));
    if (rows.count > rows.first.size()) PrintLine("    ...");
  }
  if (differing == 0) return;
  PrintLine(report.repaired ? Counted(differing, "row") + " repaired"
                            : "--verify --repair makes the table's rows what the source's are");
}

Json JsonOf(const LoadReport& report) {
  Json json = {{"source", report.source},
               {"table", report.table},
               {"rejected", report.rejected},
               {"seconds", report.seconds}};
  if (const auto& load = report.load) {
    json.update({{"created", load->created},
                 {"resumed", load->resumed},
                 {"records", report.records},
                 {"rows", load->rows},
                 {"cells", load->cells},
                 {"bytes", report.bytes},
                 {"spilled_bytes", report.spilled_bytes},
                 {"file_bytes", load->file_bytes},
                 {"indexes", report.indexes},
                 {"tablets", Json::array()}});
    for (const bulk::TabletShare& tablet : load->tablets) {
      json["tablets"].push_back({{"start", Escaped(tablet.rows.start)},
                                 {"end", Escaped(tablet.rows.end)},
                                 {"rows", tablet.row_count},
                                 {"bytes", tablet.bytes}});
    }
  }
  if (report.next_since) json["next_since"] = IsoTime(*report.next_since);
  if (const auto& check = report.check) {
    Json verify = {{"same", check->same}};
    Json examples = Json::array();
    for (const Difference& kind : kDifferences) {
      verify[kind.name] = ((*check).*kind.rows).count;
      for (const std::string& row : ((*check).*kind.rows).first) {
        examples.push_back({{"kind", kind.name}, {"row", Escaped(row)}});
      }
    }
    verify["repaired"] = report.repaired ? RowsThatDiffer(*check) : 0;
    verify["examples"] = std::move(examples);
    json["verify"] = std::move(verify);
    json["same"] = report.same();
  }
  return json;
}

std::vector<std::string> KeyFields(const records::Mapping& mapping) {
  std::vector<std::string> fields;
  fields.reserve(mapping.key.size());
  for (const records::KeyPart& part : mapping.key) fields.push_back(Spelled(part.field));
  return fields;
}

bool IsNew(const DryRunReport& report, std::string_view family) {
  return !report.existing || report.existing->schema.FindFamily(family) == nullptr;
}

Json JsonOf(const DryRunReport& report) {
  Json families = Json::array();
  for (const auto& [name, family] : report.survey.families) {
    Json qualifiers = Json::array();
    for (const auto& [qualifier, cells] : family.qualifiers) {
      qualifiers.push_back({{"name", TextOrEscaped(qualifier)}, {"cells", cells}});
    }
    families.push_back({{"name", name},
                        {"new", IsNew(report, name)},
                        {"cells", family.cells},
                        {"value_bytes", family.value_bytes},
                        {"qualifiers", std::move(qualifiers)}});
  }
  Json sample = Json::array();
  for (const auto& [order, example] : report.survey.first_records) {
    Json cells = Json::array();
    for (const records::RecordCell& cell : CellsOf(example)) {
      cells.push_back({{"family", cell.family},
                       {"qualifier", TextOrEscaped(cell.qualifier)},
                       {"value", TextOrEscaped(cell.value)}});
      if (cell.timestamp) cells.back()["timestamp"] = *cell.timestamp;
    }
    sample.push_back({{"row", TextOrEscaped(example.row)}, {"cells", std::move(cells)}});
  }
  return {{"source", report.input.name()},
          {"format", report.input.outline().format},
          {"key", KeyFields(report.input.mapping())},
          {"records", report.input.records()},
          {"rejected", report.input.rejected()},
          {"bytes", report.bytes},
          {"families", std::move(families)},
          {"indexes", records::IndexClauses(report.input.mapping().schema)},
          {"sample", std::move(sample)},
          {"splits", EscapedAll(report.splits)}};
}

void PrintFamilies(const DryRunReport& report) {
  std::vector<std::vector<std::string>> lines = {{"FAMILY", "", "CELLS", "QUALIFIERS"}};
  for (const auto& [name, family] : report.survey.families) {
    std::vector<std::string> listed;
    for (const auto& [qualifier, cells] : family.qualifiers) {
      listed.push_back(listed.size() < kQualifiersListed ? Quoted(qualifier) : "...");
      if (listed.size() > kQualifiersListed) break;
    }
    lines.push_back({name, IsNew(report, name) ? "new" : "", std::to_string(family.cells),
                     fmt::format("{}", fmt::join(listed, " "))});
  }
  PrintColumns("<<><", std::move(lines));
}

void PrintExample(const records::Survey::Example& example) {
  const std::vector<records::RecordCell> cells = CellsOf(example);
  PrintLine("Row " + Quoted(example.row));
  for (const auto& cell : std::span(cells).first(std::min(cells.size(), kCellsListed))) {
    PrintLine(fmt::format("  {}:{}{} = {}", cell.family, TextOrEscaped(cell.qualifier),
                          cell.timestamp ? fmt::format(" @{}", *cell.timestamp) : "",
                          Quoted(cell.value)));
  }
  if (cells.size() > kCellsListed) PrintLine(fmt::format("  ... of {}", cells.size()));
}

void PrintWith(const Warnings& warnings, Json json) {
  json["warnings"] = warnings.given();
  PrintJson(json);
}

}  // namespace

bool LoadReport::same() const { return !check || repaired || RowsThatDiffer(*check) == 0; }

void LoadReport::Print(const Warnings& warnings, bool json) const {
  if (json) return PrintWith(warnings, JsonOf(*this));
  if (load) PrintLoad(*this, *load);
  if (rejected > 0) {
    PrintLine(fmt::format("Rejected {}, now in {}", Counted(rejected, "record"), rejects_file));
  }
  if (next_since) PrintLine("To catch up from here, run it with --since " + IsoTime(*next_since));
  if (check) PrintCheck(*this, *check);
}

void DryRunReport::Print(const Warnings& warnings, bool json) const {
  if (json) return PrintWith(warnings, JsonOf(*this));
  PrintLine(
      fmt::format("{}: {}, {}, {}{}", input.name(), input.outline().format,
                  Counted(input.records(), "record"), ShortBytes(static_cast<double>(bytes)),
                  input.rejected() > 0 ? fmt::format(", {} rejected", input.rejected()) : ""));
  const std::vector<std::string> key = KeyFields(input.mapping());
  PrintLine(key.empty() ? "Key: the input's own" : fmt::format("Key: {}", fmt::join(key, ", ")));
  PrintIndexes(records::IndexClauses(input.mapping().schema));
  PrintLine("");
  PrintFamilies(*this);
  for (const auto& [order, example] : survey.first_records) {
    PrintLine("");
    PrintExample(example);
  }
  PrintLine("");
  PrintLine(splits.empty() ? "Split points: none" : "Split points:");
  for (const std::string& split : splits) PrintLine("  " + Bound(split));
  PrintLine(table.empty() ? "Nothing was written" : "Nothing was written to " + table);
}

void PrintSplitPoints(const std::vector<std::string>& splits, bool json) {
  if (json) return PrintJson(EscapedAll(splits));
  for (const std::string& split : splits) PrintLine(Escaped(split));
}

}  // namespace stele::cli
