#include "importer/hbase_survey.h"

#include <algorithm>

#include "base/errors.h"

namespace stele::importer {
namespace {

using thriftapi::TColumn;
using thriftapi::TRowResult;
using thriftapi::TScan;

constexpr int32_t kResultCells = 128;
constexpr int32_t kMaxPageResults = 1024;
constexpr size_t kPageBytes = size_t{2} << 20;
// Each value is replaced by its length, in 4 big-endian bytes.
constexpr std::string_view kLengthsOnly = "KeyOnlyFilter(true)";

TScan SurveyOf(const KeyRange& rows) {
  TScan scan = ScanOf(rows);
  scan.__set_filterString(std::string(kLengthsOnly));
  scan.__set_batchSize(kResultCells);
  scan.__set_caching(kMaxPageResults);
  return scan;
}

}  // namespace

bool ColumnPrecedes(std::string_view first, std::string_view second) {
  return std::pair(FamilyOf(first), first) < std::pair(FamilyOf(second), second);
}

TScan ScanOf(const KeyRange& rows) {
  TScan scan;
  if (!rows.start.empty()) scan.__set_startRow(rows.start);
  if (!rows.end.empty()) scan.__set_stopRow(rows.end);
  scan.__set_sortColumns(true);
  scan.__set_cacheBlocks(false);
  return scan;
}

Survey::~Survey() {
  if (scanner_ && connection_ == gateway_.connection()) gateway_.Abandon(*scanner_);
}

size_t Survey::ValueBytes(const TColumn& column) {
  size_t bytes = 0;
  for (const char c : column.cell.value) bytes = bytes << 8U | static_cast<unsigned char>(c);
  return bytes;
}

Result<std::vector<TRowResult>> Survey::Next() {
  std::vector<TRowResult> page;
  STELE_RETURN_IF_ERROR(gateway_.Run([&](Gateway::Client& client) {
    if (std::exchange(connection_, gateway_.connection()) != gateway_.connection()) PlanScans();
    page.clear();
    while (page.empty() && !scans_.empty()) ReadPage(client, page);
  }));
  if (!page.empty()) {
    last_row_ = page.back().row;
    last_column_ = page.back().sortedColumns.back().columnName;
  }
  return page;
}

// Goes on from the middle of the last row, which may be far too wide to read again.
void Survey::PlanScans() {
  scanner_.reset();
  scans_.clear();
  KeyRange rest = rows_;
  if (!last_row_.empty()) {
    const std::string family(FamilyOf(last_column_));
    // To start a little early is simpler than to quote.
    std::string qualifier = last_column_.substr(family.size() + 1);
    qualifier.resize(std::min(qualifier.size(), qualifier.find('\'')));
    TScan& same = scans_.emplace_back(SurveyOf(KeyRange::Only(last_row_)));
    same.__set_columns({family});
    same.filterString =
        fmt::format("ColumnRangeFilter('{}', true, '', true) AND {}", qualifier, kLengthsOnly);

    std::vector<std::string> later;
    for (const Family& other : schema_.families) {
      if (other.name > family) later.push_back(other.name);
    }
    if (!later.empty())
      scans_.emplace_back(SurveyOf(KeyRange::Only(last_row_))).__set_columns(later);
    rest.start = KeyRange::After(last_row_);
  }
  if (!rest.IsEmpty()) scans_.push_back(SurveyOf(rest));
}

void Survey::ReadPage(Gateway::Client& client, std::vector<TRowResult>& page) {
  if (!scanner_) scanner_ = client.scannerOpenWithScan(table_, scans_.front(), {});
  try {
    client.scannerGetList(page, *scanner_, page_results_);
  } catch (const apache::thrift::TException&) {
    page_results_ = std::max(page_results_ / 2, 1);  // It may have taken too long.
    throw;
  }
  if (page.empty()) {
    client.scannerClose(*scanner_);
    scanner_.reset();
    scans_.pop_front();
    return;
  }
  size_t bytes = 0;
  for (const TRowResult& result : page) {
    bytes += result.row.size();
    for (const TColumn& column : result.sortedColumns)
      bytes += sizeof column + column.columnName.size();
  }
  const size_t fitting = kPageBytes * page.size() / std::max<size_t>(bytes, 1);
  page_results_ = static_cast<int32_t>(
      std::clamp<size_t>(fitting, 1, std::min(2 * page_results_, kMaxPageResults)));
  DropRepeats(page);
}

void Survey::DropRepeats(std::vector<TRowResult>& page) const {
  for (TRowResult& result : page) {
    if (result.row != last_row_) break;
    std::erase_if(result.sortedColumns, [this](const TColumn& column) {
      return !ColumnPrecedes(last_column_, column.columnName);
    });
  }
  std::erase_if(page, [](const TRowResult& result) { return result.sortedColumns.empty(); });
}

}  // namespace stele::importer
