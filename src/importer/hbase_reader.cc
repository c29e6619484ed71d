// A survey of keys and sizes is cut into chunks: some whole rows, or some columns of one wide row.
// Each chunk is then read in up to three steps.
//
//   1. For each row and each family that keeps several versions, all its versions, in one call.
//   2. The newest values. If the columns and their timestamps are still those of the survey, then
//      they were at step 1 too, and tell whose versions those are.
//   3. The versions of each column that this leaves in doubt.
#include "importer/hbase_reader.h"

#include <algorithm>

#include "base/errors.h"
#include "importer/hbase_survey.h"
#include "importer/hbase_versions.h"
#include "importer/transfer.h"

namespace stele::importer {
namespace {

using thriftapi::TCell;
using thriftapi::TColumn;
using thriftapi::TRowResult;
using ColumnSpan = std::span<const TColumn>;

constexpr size_t kChunkRows = 1024;
// A framed gateway refuses a request of 2 MB.
constexpr size_t kChunkKeyBytes = size_t{512} << 10;
constexpr size_t kKeyOverheadBytes = 16;
constexpr size_t kWideRowColumns = 4096;

// The leading columns that are of one family.
ColumnSpan FirstFamily(ColumnSpan columns) {
  const std::string_view family = FamilyOf(columns.front().columnName);
  const auto end = std::ranges::find_if(
      columns, [family](const TColumn& column) { return FamilyOf(column.columnName) != family; });
  return {columns.begin(), end};
}

// Gets return their columns in a map.
void SortColumns(TRowResult& row) {
  for (auto& [name, cell] : row.columns) {
    TColumn& column = row.sortedColumns.emplace_back();
    column.columnName = name;
    column.cell = std::move(cell);
  }
  row.columns.clear();
  std::ranges::sort(row.sortedColumns, ColumnPrecedes, &TColumn::columnName);
}

// In a family with MIN_VERSIONS, a read that names a column also returns the first of its versions
// to have expired, which other reads hide. This tells that one, and any after it.
class Ghosts {
 public:
  // Versions from the rank `first_named` on were read by the column's name.
  Ghosts(const HBaseTable& table, std::string_view family, int32_t first_named) {
    const auto found = table.expiries.find(family);
    if (found == table.expiries.end()) return;
    first_rank_ = std::max(first_named, found->second.min_versions);
    oldest_live_ = (WallTime() - found->second.ttl).count();
  }

  // Takes each version in turn.
  bool Include(Timestamp timestamp) {
    const bool follows_live = std::exchange(is_live_, timestamp >= oldest_live_);
    if (rank_++ >= first_rank_ && follows_live && !is_live_) have_begun_ = true;
    return have_begun_;
  }

 private:
  int64_t first_rank_ = 0;
  Timestamp oldest_live_ = kMinTimestamp;
  int64_t rank_ = 0;
  bool is_live_ = false;
  bool have_begun_ = false;
};

class Reader {
 public:
  Reader(Gateway& gateway, const HBaseTable& table, Timestamp since, CellSink& sink)
      : gateway_(gateway), table_(table), since_(since), sink_(sink) {}

  Status Read(const KeyRange& rows);

 private:
  struct Load {
    size_t bytes = 0;
    size_t key_bytes = 0;

    bool is_full() const { return bytes >= kFetchBytes || key_bytes >= kChunkKeyBytes; }
  };
  // What step 1 found in one family of one row.
  struct History {
    ColumnSpan surveyed;
    VersionList versions;
  };
  using Histories = std::map<std::pair<std::string_view, std::string_view>, History>;
  // A column to hand on.
  struct Item {
    VersionRequest request;
    int32_t limit;
    std::optional<std::span<const TCell>> answer;  // If steps 1 and 2 have given it.
  };

  const std::string& name() const { return table_.description.name; }
  int32_t LimitOf(std::string_view column) const;
  bool IsWanted(const TColumn& column) const { return column.cell.timestamp >= since_; }
  bool AnyIsWanted(ColumnSpan columns) const {
    return std::ranges::any_of(columns, [this](const TColumn& one) { return IsWanted(one); });
  }

  Status AddColumn(TColumn column);
  Status EndRow();
  Status ReadRows();
  Status ReadPartOfRow();

  Result<Histories> GetHistories();
  Result<std::vector<TRowResult>> ScanChunk();
  Result<std::vector<TRowResult>> GetChunk();
  void AddItems(std::string_view row, ColumnSpan family, const Histories& histories,
                std::vector<Item>& items) const;
  Status HandOn(const std::vector<TRowResult>& rows, const Histories& histories);

  Gateway& gateway_;
  const HBaseTable& table_;
  const Timestamp since_;
  CellSink& sink_;

  // From the survey: whole rows, and the one that it is in.
  std::vector<TRowResult> chunk_;
  Load chunk_load_;
  size_t chunk_span_ = 0;  // Rows that are in the chunk or were left out of it.
  TRowResult row_;
  Load row_load_;
  bool row_is_wide_ = false;
};

Status Reader::Read(const KeyRange& rows) {
  Survey survey(gateway_, name(), table_.description.schema, rows);
  while (true) {
    STELE_ASSIGN_OR_RETURN(std::vector<TRowResult> page, survey.Next());
    if (page.empty()) break;
    for (TRowResult& part : page) {
      if (part.row != row_.row) {
        STELE_RETURN_IF_ERROR(EndRow());
        if (chunk_span_ == 0) STELE_RETURN_IF_ERROR(sink_.Reached(part.row));
        row_.row = std::move(part.row);
      }
      for (TColumn& column : part.sortedColumns)
        STELE_RETURN_IF_ERROR(AddColumn(std::move(column)));
    }
  }
  STELE_RETURN_IF_ERROR(EndRow());
  return ReadRows();
}

int32_t Reader::LimitOf(std::string_view column) const {
  const auto found = table_.versions.find(FamilyOf(column));
  return found == table_.versions.end() ? INT32_MAX : found->second;
}

Status Reader::AddColumn(TColumn column) {
  if (column.cell.value.size() != sizeof(int32_t) ||
      column.columnName.find(':') == std::string::npos) {
    return Corruption("the gateway gave no length for column {} of row {}",
                      Quoted(column.columnName), Quoted(row_.row));
  }
  const size_t versions = std::min(LimitOf(column.columnName), kFirstVersions);
  row_load_.bytes +=
      sizeof column + column.columnName.size() + versions * Survey::ValueBytes(column);
  row_load_.key_bytes += kKeyOverheadBytes + column.columnName.size();
  row_.sortedColumns.push_back(std::move(column));
  if (!row_load_.is_full() && row_.sortedColumns.size() < kWideRowColumns) return {};
  row_is_wide_ = true;
  STELE_RETURN_IF_ERROR(ReadRows());
  return ReadPartOfRow();
}

Status Reader::EndRow() {
  if (std::exchange(row_is_wide_, false)) return ReadPartOfRow();
  if (row_.sortedColumns.empty()) return {};
  ++chunk_span_;
  if (AnyIsWanted(row_.sortedColumns)) {
    chunk_load_.bytes += row_load_.bytes;
    chunk_load_.key_bytes += kKeyOverheadBytes + row_.row.size();
    chunk_.push_back(std::move(row_));
  }
  row_ = {};
  row_load_ = {};
  return chunk_load_.is_full() || chunk_span_ >= kChunkRows ? ReadRows() : Status();
}

Status Reader::ReadRows() {
  if (!chunk_.empty()) {
    STELE_ASSIGN_OR_RETURN(const Histories histories, GetHistories());
    // A scan costs the source less than gets, but cannot leave rows out.
    const bool scans = chunk_.size() == chunk_span_ && chunk_.size() > 1;
    STELE_ASSIGN_OR_RETURN(const std::vector<TRowResult> rows, scans ? ScanChunk() : GetChunk());
    STELE_RETURN_IF_ERROR(HandOn(rows, histories));
  }
  chunk_.clear();
  chunk_load_ = {};
  chunk_span_ = 0;
  return {};
}

Status Reader::ReadPartOfRow() {
  std::vector<std::string> names;
  for (TColumn& column : row_.sortedColumns) {
    if (IsWanted(column)) names.push_back(std::move(column.columnName));
  }
  row_.sortedColumns.clear();
  row_load_ = {};
  if (names.empty()) return {};
  std::vector<TRowResult> rows;
  STELE_RETURN_IF_ERROR(gateway_.Run([&](Gateway::Client& client) {
    rows.clear();
    client.getRowWithColumns(rows, name(), row_.row, names, {});
  }));
  for (TRowResult& row : rows) SortColumns(row);
  return HandOn(rows, {});
}

Result<Reader::Histories> Reader::GetHistories() {
  std::vector<VersionRequest> requests;
  std::vector<ColumnSpan> surveyed;
  for (const TRowResult& row : chunk_) {
    for (ColumnSpan rest = row.sortedColumns; !rest.empty();) {
      const ColumnSpan columns = FirstFamily(rest);
      rest = rest.subspan(columns.size());
      const std::string_view family = FamilyOf(columns.front().columnName);
      if (LimitOf(family) == 1 || columns.size() == 1 || !AnyIsWanted(columns)) continue;
      requests.push_back({row.row, family, std::min(LimitOf(family), kFirstVersions)});
      surveyed.push_back(columns);
    }
  }
  STELE_ASSIGN_OR_RETURN(std::vector<VersionList> answers, GetVersions(gateway_, name(), requests));
  Histories histories;
  for (size_t i = 0; i < answers.size(); ++i) {
    histories[{requests[i].row, requests[i].column}] = {surveyed[i], std::move(answers[i])};
  }
  return histories;
}

Result<std::vector<TRowResult>> Reader::ScanChunk() {
  // A quarter at a time, so that a lost connection does not lose it all.
  const auto count = static_cast<int32_t>(std::min(chunk_.size(), kChunkRows / 4));
  KeyRange rest{chunk_.front().row, KeyRange::After(chunk_.back().row)};
  std::vector<TRowResult> rows;
  STELE_RETURN_IF_ERROR(gateway_.Run([&](Gateway::Client& client) {
    if (rest.IsEmpty()) return;
    thriftapi::TScan scan = ScanOf(rest);
    scan.__set_caching(kChunkRows + 1);
    const int32_t scanner = client.scannerOpenWithScan(name(), scan, {});
    // Many rows may have been added since the survey. Those that there is no room for were written
    // after the read began, and may be left out.
    while (!rest.IsEmpty()) {
      std::vector<TRowResult> page;
      client.scannerGetList(page, scanner, count);
      if (page.empty()) break;
      rest.start = KeyRange::After(page.back().row);
      for (TRowResult& row : page) {
        if (rows.size() < 2 * kChunkRows ||
            std::ranges::binary_search(chunk_, row.row, {}, &TRowResult::row)) {
          rows.push_back(std::move(row));
        }
      }
      gateway_.Progressed();
    }
    client.scannerClose(scanner);
  }));
  return rows;
}

Result<std::vector<TRowResult>> Reader::GetChunk() {
  std::vector<std::string> keys;
  keys.reserve(chunk_.size());
  for (const TRowResult& row : chunk_) keys.push_back(row.row);
  std::vector<TRowResult> rows;
  STELE_RETURN_IF_ERROR(gateway_.Run([&](Gateway::Client& client) {
    rows.clear();
    client.getRows(rows, name(), keys, {});
  }));
  for (TRowResult& row : rows) SortColumns(row);
  return rows;
}

void Reader::AddItems(std::string_view row, ColumnSpan family, const Histories& histories,
                      std::vector<Item>& items) const {
  const auto is_unchanged = [](const TColumn& before, const TColumn& now) {
    return before.columnName == now.columnName && before.cell.timestamp == now.cell.timestamp;
  };
  const auto history = histories.find({row, FamilyOf(family.front().columnName)});
  std::optional<std::vector<size_t>> starts;
  if (history != histories.end() &&
      std::ranges::equal(history->second.surveyed, family, is_unchanged)) {
    starts = FindColumns(family, history->second.versions);
  }
  const int32_t limit = LimitOf(family.front().columnName);
  for (size_t i = 0; i < family.size(); ++i) {
    const TColumn& column = family[i];
    if (!IsWanted(column)) continue;
    Item& item = items.emplace_back(
        Item{{row, column.columnName, std::min(limit, kFirstVersions)}, limit, std::nullopt});
    if (starts) {
      item.answer = std::span(history->second.versions)
                        .subspan((*starts)[i], (*starts)[i + 1] - (*starts)[i]);
    } else if (limit == 1) {
      item.answer = std::span(&column.cell, 1);
    } else {
      const size_t fitting = kFetchBytes / (column.cell.value.size() + 1);
      item.request.count = static_cast<int32_t>(std::clamp<size_t>(fitting, 2, item.request.count));
    }
  }
}

Status Reader::HandOn(const std::vector<TRowResult>& rows, const Histories& histories) {
  std::vector<Item> items;
  for (const TRowResult& row : rows) {
    for (ColumnSpan rest = row.sortedColumns; !rest.empty();) {
      const ColumnSpan family = FirstFamily(rest);
      rest = rest.subspan(family.size());
      AddItems(row.row, family, histories, items);
    }
  }
  std::vector<VersionRequest> requests;
  for (const Item& item : items) {
    if (!item.answer) requests.push_back(item.request);
  }

  std::span<const VersionRequest> unasked = requests;
  std::vector<VersionList> answers;
  size_t next_answer = 0;
  for (const Item& item : items) {
    if (!item.answer && next_answer == answers.size()) {
      answers.clear();
      STELE_ASSIGN_OR_RETURN(answers, GetVersions(gateway_, name(), unasked));
      unasked = unasked.subspan(answers.size());
      next_answer = 0;
    }
    const std::span<const TCell> first =
        item.answer ? *item.answer : std::span<const TCell>(answers[next_answer++]);
    const std::string_view column = item.request.column;
    const std::string_view family = FamilyOf(column);
    Ghosts ghosts(table_, family, item.answer ? item.request.count : 0);
    const auto add = [&](const TCell& cell) {
      if (ghosts.Include(cell.timestamp)) return Status();
      return sink_.Add(item.request.row,
                       {family, column.substr(std::min(family.size() + 1, column.size())),
                        cell.timestamp, cell.value});
    };
    STELE_RETURN_IF_ERROR(
        ReadVersions(gateway_, name(), item.request, first, item.limit, since_, add));
  }
  return {};
}

}  // namespace

Status ReadHBase(Gateway& gateway, const HBaseTable& table, const KeyRange& rows, Timestamp since,
                 CellSink& sink) {
  return Reader(gateway, table, since, sink).Read(rows);
}

}  // namespace stele::importer
