#include "hbasethrift/reads.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "base/errors.h"
#include "hbasethrift/arguments.h"
#include "hbasethrift/errors.h"

namespace stele::hbasethrift {
namespace {

// A Get holds all its rows at once, so it takes many only once those before have proved small.
constexpr size_t kFewKeys = 16;
constexpr size_t kManyKeys = 256;
constexpr size_t kBytesPerGet = size_t{16} << 20;
constexpr size_t kMaxReplyBytes = size_t{1} << 30;

// How many of `keys` to read together. Among more than a few, none comes twice.
size_t CountTogether(std::span<const std::string_view> keys) {
  if (keys.size() <= kFewKeys) return keys.size();
  std::unordered_set<std::string_view> seen(keys.size());
  const auto repeat =
      std::ranges::find_if(keys, [&](auto key) { return !seen.insert(key).second; });
  return std::max<size_t>(repeat - keys.begin(), kFewKeys);
}

}  // namespace

hbase::Query NewQuery(Table& table, std::span<const std::string> columns, Timestamp timestamp,
                      const thriftapi::Attributes& attributes) {
  CheckReadAttributes(attributes);
  CheckTimestamp(timestamp);
  hbase::Query query{.time = hbase::HalfOpen(0, timestamp)};
  // As in HBase, a family and a column of it do not add up: the later mention decides.
  std::map<std::string_view, std::vector<std::string_view>> families;
  for (const std::string& text : columns) {
    const Column column(text);
    std::vector<std::string_view>& qualifiers = families[column.family];
    column.is_family ? qualifiers.clear() : qualifiers.push_back(column.qualifier);
  }
  for (const auto& [family, qualifiers] : families) {
    Check(table.FindFamily(family));
    if (qualifiers.empty()) query.columns.push_back(Columns::Of(family));
    for (const auto qualifier : qualifiers) {
      query.columns.push_back(Columns::Only(family, qualifier));
    }
  }
  return query;
}

ScanSpec SpecOf(const Table& table, hbase::Query query) {
  ScanSpec spec;
  Check(hbase::ToScanSpec(std::move(query), table.schema(), spec));
  return spec;
}

thriftapi::TCell CellOf(const Cell& cell) {
  thriftapi::TCell result;
  result.value = cell.value;
  result.timestamp = cell.timestamp;
  return result;
}

size_t StartResult(std::string_view row, bool is_sorted, thriftapi::TRowResult& result) {
  result.row = row;
  result.__isset.sortedColumns = is_sorted;
  result.__isset.columns = !is_sorted;
  return sizeof(result) + row.size();
}

size_t AddToResult(const Cell& cell, thriftapi::TRowResult& result) {
  std::string name;
  name.reserve(cell.family.size() + 1 + cell.qualifier.size());
  name.append(cell.family).append(1, ':').append(cell.qualifier);
  const size_t bytes = sizeof(thriftapi::TColumn) + name.size() + cell.value.size();
  if (result.__isset.sortedColumns) {
    thriftapi::TColumn& column = result.sortedColumns.emplace_back();
    column.columnName = std::move(name);
    column.cell = CellOf(cell);
  } else {
    result.columns.insert_or_assign(result.columns.end(), std::move(name), CellOf(cell));
  }
  return bytes;
}

std::vector<thriftapi::TCell> GetVersions(Table& table, std::string_view row, hbase::Query query,
                                          int32_t versions) {
  CheckRow(row);
  if (versions < 1) Throw({hbase::Exception::kIo, "versions must be positive"});
  query.max_versions = versions;
  Row found;
  table.Get({&row, 1}, SpecOf(table, std::move(query)), {&found, 1});
  std::vector<thriftapi::TCell> cells;
  for (const Cell& cell : found) cells.push_back(CellOf(cell));
  return cells;
}

std::vector<thriftapi::TRowResult> GetRows(Table& table, std::span<const std::string> rows,
                                           hbase::Query query) {
  std::ranges::for_each(rows, CheckRow);
  const ScanSpec spec = SpecOf(table, std::move(query));
  const std::vector<std::string_view> keys(rows.begin(), rows.end());
  std::vector<Row> found(std::min(keys.size(), kManyKeys));
  std::vector<thriftapi::TRowResult> results;
  size_t bytes = 0;
  for (size_t first = 0, count = 0; first < keys.size(); first += count) {
    const size_t fitting = std::clamp(kBytesPerGet * first / (bytes + 1), kFewKeys, kManyKeys);
    count = CountTogether({&keys[first], std::min(keys.size() - first, fitting)});
    table.Get({&keys[first], count}, spec, {found.data(), count});
    for (size_t i = 0; i < count; ++i) {
      if (found[i].empty()) continue;
      bytes += StartResult(keys[first + i], false, results.emplace_back());
      for (const Cell& cell : found[i]) bytes += AddToResult(cell, results.back());
      if (bytes > kMaxReplyBytes) {
        Throw(Invalid("the rows are over the limit of {} bytes in one reply", kMaxReplyBytes));
      }
    }
  }
  return results;
}

}  // namespace stele::hbasethrift
