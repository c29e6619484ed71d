#include "exporter/columns.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <set>
#include <utility>

#include "base/errors.h"
#include "base/parallel.h"

namespace stele::exporter {
namespace {

using records::FieldName;
using Names = std::set<FieldName>;

bool IsOneColumn(const Columns& columns) {
  return columns.qualifiers == KeyRange::Only(columns.qualifiers.start);
}

Status CheckCount(size_t count) {
  if (count <= kMaxCsvColumns) return {};
  return Invalid(
      "the table has more than {} columns, too many for CSV; use --format jsonl, or "
      "--columns",
      kMaxCsvColumns);
}

Result<Names> NamesIn(Scanner scanner, const std::atomic<bool>& stop) {
  Names names;
  FieldName name;
  for (const Result<Row>& row : scanner) {
    if (stop) break;
    STELE_RETURN_IF_ERROR(row.status());
    // Most rows have the same columns, in the same order.
    auto expected = names.begin();
    for (const Cell& cell : *row) {
      if (expected == names.end() || expected->qualifier != cell.qualifier ||
          expected->family != cell.family) {
        name.family = cell.family;
        name.qualifier = cell.qualifier;
        expected = names.insert(name).first;
        STELE_RETURN_IF_ERROR(CheckCount(names.size()));
      }
      ++expected;
    }
  }
  return names;
}

Result<Names> Survey(const Table& table, const ScanSpec& spec, std::span<const Part> parts,
                     uint32_t threads) {
  Names all;
  std::mutex mutex;
  std::atomic<bool> stop = false;
  const auto survey = [&](const Part& part) -> Status {
    ScanSpec keys = spec;
    keys.ranges = {part.rows};
    STELE_ASSIGN_OR_RETURN(Names names, NamesIn(table.Scan(std::move(keys)), stop));
    const std::lock_guard lock(mutex);
    all.merge(names);
    return CheckCount(all.size());
  };
  STELE_RETURN_IF_ERROR(TryInParallel(parts.size(), threads, [&](size_t i) {
    Status status = stop ? Status() : survey(parts[i]);
    if (!status.ok()) stop = true;
    return status;
  }));
  return all;
}

}  // namespace

Result<std::vector<FieldName>> FindCsvColumns(const Table& table, ScanSpec spec,
                                              std::span<const Part> parts, uint32_t threads) {
  const std::vector<Columns> wanted = spec.columns;
  std::erase_if(spec.columns, IsOneColumn);
  spec.max_versions = 1;
  spec.keys_only = true;
  spec.partial_rows = true;
  Names found;
  if (wanted.empty() || !spec.columns.empty()) {
    STELE_ASSIGN_OR_RETURN(found, Survey(table, spec, parts, threads));
  }

  std::vector<FieldName> names;
  Names listed;
  const auto add = [&](const FieldName& name) {
    if (listed.insert(name).second) names.push_back(name);
  };
  const auto add_family = [&](std::string_view family) {
    for (const FieldName& name : found) {
      if (name.family == family) add(name);
    }
  };
  if (wanted.empty()) add_family(records::kMainFamily);
  for (const Columns& columns : wanted) {
    if (IsOneColumn(columns)) {
      add({columns.family, columns.qualifiers.start});
    } else {
      add_family(columns.family);
    }
  }
  std::ranges::for_each(found, add);
  STELE_RETURN_IF_ERROR(CheckCount(names.size()));
  return names;
}

}  // namespace stele::exporter
