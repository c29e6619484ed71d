#include "hbasefilter/rig.h"

#include <algorithm>
#include <span>

#include "base/errors.h"
#include "hbasefilter/dialect.h"

namespace stele::hbasefilter {
namespace {

bool Skips(Skip skip, std::string_view target, const StoredCell& from, const StoredCell& cell) {
  if (skip == Skip::kRow || skip == Skip::kToRow) return true;
  if (skip == Skip::kNothing || cell.family != from.family) return false;
  if (skip == Skip::kColumn) return cell.qualifier == from.qualifier;
  return skip == Skip::kFamily || cell.qualifier < target;
}

// The cells that the spec's own steps leave, by row, in the order of the scan.
std::vector<Cells> Select(const Cells& cells, const ScanSpec& spec) {
  std::vector<Cells> rows;
  uint32_t versions = 0;
  for (const StoredCell& cell : cells) {
    const auto holds = [&](const Columns& some) {
      return some.family == cell.family && some.qualifiers.Contains(cell.qualifier);
    };
    if (!spec.time.Contains(cell.timestamp)) continue;
    if (!spec.columns.empty() && std::ranges::none_of(spec.columns, holds)) continue;
    if (rows.empty() || rows.back().back().row != cell.row) rows.emplace_back();
    Cells& row = rows.back();
    if (row.empty() || !Skips(Skip::kColumn, "", row.back(), cell)) versions = 0;
    if (spec.max_versions == kAllVersions || ++versions <= spec.max_versions) row.push_back(cell);
  }
  if (spec.reversed) std::ranges::reverse(rows);
  return rows;
}

}  // namespace

std::string Print(const Cells& cells) {
  std::string text;
  const auto show = [](std::string_view bytes) {
    const std::string quoted = Quoted(bytes);
    return quoted.substr(1, quoted.size() - 2);
  };
  for (size_t i = 0; i < cells.size(); ++i) {
    const StoredCell& cell = cells[i];
    if (i == 0 || cells[i - 1].row != cell.row) text += (i == 0 ? "" : "\n") + show(cell.row);
    text += fmt::format(" {}:{}@{}={}", cell.family, show(cell.qualifier), cell.timestamp,
                        show(cell.value));
  }
  return text;
}

void AppendRow(const Row& row, Cells& cells) {
  for (const Cell& cell : row) {
    cells.push_back({std::string(row.key()), std::string(cell.family), std::string(cell.qualifier),
                     cell.timestamp, std::string(cell.value)});
  }
}

TableSchema TestSchema() {
  return {.families = {{.name = "g"},
                       {.name = "f"},
                       {.name = "n", .attributes = {{"hbase.value.NEW_VERSION_BEHAVIOR", "true"}}}},
          .unit = TimeUnit::kMilliseconds,
          .fixed_tablets = true};
}

ScanSpec SpecOf(const hbase::Query& query, const TableSchema& schema) {
  ScanSpec spec;
  const hbase::Outcome outcome = hbase::ToScanSpec(query, schema, spec);
  if (!outcome.ok()) throw Error(Status(Code::kInvalidArgument, outcome.message()));
  return spec;
}

void Write(const Table& table, const Cells& cells) {
  std::vector<Mutation> mutations;
  for (size_t i = 0; i < cells.size(); ++i) {
    const StoredCell& cell = cells[i];
    if (i == 0 || cells[i - 1].row != cell.row) mutations.emplace_back(cell.row);
    mutations.back().Put(cell.family, cell.qualifier, cell.value, cell.timestamp);
  }
  for (const Status& status : table.ApplyBatch(mutations, {Durability::kAsync})) status.OrThrow();
}

Cells ScanAll(const Table& table, const ScanSpec& spec) {
  Cells cells;
  for (const Result<Row>& row : table.Scan(spec)) AppendRow(*row, cells);
  return cells;
}

Sifted Sift(const Cells& cells, const ScanSpec& spec) {
  const std::unique_ptr<Sieve> sieve = NewSieve(spec.sieve.bytes, spec.reversed).value();
  Sifted sifted;
  std::string wanted_row;
  for (Cells& row : Select(cells, spec)) {
    const std::string& key = row.front().row;
    if (sieve->halted()) break;
    if (!wanted_row.empty() && (spec.reversed ? key > wanted_row : key < wanted_row)) continue;
    ++sifted.rows_shown;
    Ruling ruling = sieve->EnterRow(key);
    if (ruling.skip == Skip::kToRow) wanted_row = ruling.target;
    if (!ruling.keep) continue;
    std::vector<Cell> kept;
    const StoredCell* ruled = nullptr;
    for (StoredCell& stored : row) {
      if (ruled != nullptr && Skips(ruling.skip, ruling.target, *ruled, stored)) continue;
      Cell cell{stored.family, stored.qualifier, stored.timestamp, stored.value};
      if (sieve->traits().judges_cells) {
        ++sifted.cells_shown;
        ruled = &stored;
        ruling = sieve->Judge(cell);
        if (ruling.skip == Skip::kToRow) wanted_row = ruling.target;
        cell.value = stored.value = std::string(cell.value);
      }
      if (ruling.keep) kept.push_back(cell);
    }
    if (sieve->traits().revises_rows) sieve->Revise(kept);
    // This heeds a veto that the traits deny, as the engine does not.
    if (!sieve->LeaveRow(!kept.empty())) continue;
    for (const Cell& cell : kept) {
      sifted.cells.push_back({key, std::string(cell.family), std::string(cell.qualifier),
                              cell.timestamp, std::string(cell.value)});
    }
  }
  sieve->status().OrThrow();
  return sifted;
}

Table Rig::NewTable(const TableSchema& schema, const std::vector<std::string>& splits) {
  const std::string name = fmt::format("t{}", ++tables_);
  database_.CreateTable(name, schema, splits).status().OrThrow();
  return database_.OpenTable(name).value();
}

}  // namespace stele::hbasefilter
