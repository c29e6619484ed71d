#include "bulk/verify.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <tuple>

#include "base/errors.h"
#include "base/parallel.h"
#include "model/time_scale.h"
#include "tablet/retention.h"

namespace stele::bulk {
namespace {

constexpr size_t kExamples = 20;
// Ranges are even in the records' bytes, not in the table's.
constexpr size_t kRangesPerThread = 4;
// The repair of a wider row takes several mutations.
constexpr size_t kMutationBytes = size_t{4} << 20;

template <typename SomeCell>
auto ColumnOf(const SomeCell& cell) {
  return std::tie(cell.family, cell.qualifier);
}

int64_t Fold(FamilyKind kind, int64_t a, int64_t b) {
  if (kind == FamilyKind::kMin) return std::min(a, b);
  if (kind == FamilyKind::kMax) return std::max(a, b);
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}

struct WantedCell : records::RecordCell {
  const Family* settings = nullptr;
  Timestamp time = 0;  // Its timestamp, or the one that a load would give it now.
  int64_t number = 0;  // In a family of numbers, in place of the value.

  bool is_number() const { return settings->kind != FamilyKind::kPlain; }
  bool Matches(std::string_view stored) const {
    return is_number() ? DecodeInt64(stored) == number : stored == value;
  }
};

// What a read of a row would return, had its records been loaded into an empty table.
class WantedRow {
 public:
  WantedRow(const TableSchema& schema, const VerifyOptions& options)
      : schema_(schema), options_(options) {
    for (const Family& family : schema.families) rules_.emplace_back(family.retention, schema.unit);
  }

  // The cells are in order of column, and last as long as `records`.
  Status Set(std::span<const records::Record> records) {
    const auto clock = std::chrono::system_clock::now().time_since_epoch();
    now_ = std::chrono::nanoseconds(clock).count() / NanosPerTick(schema_.unit);
    cells_.clear();
    if (options_.replace) records = records.last(1);
    Timestamp undated = now_ - std::ssize(records);
    for (const records::Record& record : records) STELE_RETURN_IF_ERROR(Add(record, ++undated));
    if (records.size() > 1) std::ranges::stable_sort(cells_, {}, ColumnOf<WantedCell>);
    size_t kept = 0;
    for (const WantedCell& cell : cells_) {
      if (kept > 0 && ColumnOf(cells_[kept - 1]) == ColumnOf(cell)) {
        Combine(cells_[kept - 1], cell);
      } else {
        cells_[kept++] = cell;
      }
    }
    cells_.resize(kept);
    return {};
  }

  std::span<const WantedCell> cells() const { return cells_; }

 private:
  Status Add(const records::Record& record, Timestamp undated) {
    records::CellReader reader(record.cells);
    for (WantedCell cell; reader.Next(cell);) {
      if (cell.settings == nullptr || cell.settings->name != cell.family) {
        cell.settings = schema_.FindFamily(cell.family);
      }
      if (cell.settings == nullptr) cell.settings = &absent_family_;
      cell.time = cell.timestamp.value_or(undated);
      if (cell.is_number()) cell.number = DecodeInt64(cell.value).value_or(0);
      if (cell.time >= OldestKept(*cell.settings)) cells_.push_back(cell);
    }
    return reader.ok() ? Status() : Corruption("a record of row {} is damaged", Quoted(record.row));
  }

  Timestamp OldestKept(const Family& family) const {
    if (&family == &absent_family_) return kMinTimestamp;
    const auto index = static_cast<size_t>(&family - schema_.families.data());
    return rules_[index].OldestKept(now_ * NanosPerTick(schema_.unit));
  }

  static void Combine(WantedCell& first, const WantedCell& later) {
    const FamilyKind kind = first.settings->kind;
    const bool oldest_first = first.settings->order == VersionOrder::kOldestFirst;
    if (kind == FamilyKind::kCounter || (first.is_number() && first.time == later.time)) {
      first.number = Fold(kind, first.number, later.number);
    } else if (oldest_first ? later.time <= first.time : later.time >= first.time) {
      first = later;
    }
  }

  const TableSchema& schema_;
  const VerifyOptions& options_;
  const Family absent_family_;
  std::vector<RetentionRule> rules_;  // For each of the schema's families.
  Timestamp now_ = 0;
  std::vector<WantedCell> cells_;
};

// A scan, cell by cell, so that no row need fit in memory.
class StoredCells {
 public:
  StoredCells(const Table& table, const ScanSpec& spec) {
    // A scan of no columns would be one of all.
    if (!spec.columns.empty()) scanner_.emplace(table.Scan(spec));
  }

  // Also to reach the first.
  Status Next() {
    if (row_ != nullptr) ++cell_;
    while (scanner_ && cell_ == std::default_sentinel) {
      row_ = nullptr;
      const Result<Row>* const next = scanner_->Next();
      if (next == nullptr) break;
      STELE_RETURN_IF_ERROR(next->status());
      row_ = &**next;
      cell_ = row_->begin();
    }
    return {};
  }

  bool ended() const { return row_ == nullptr; }
  bool IsIn(std::string_view key) const { return !ended() && row() == key; }
  std::string_view row() const { return row_->key(); }
  const Cell& cell() const { return *cell_; }

 private:
  std::optional<Scanner> scanner_;
  const Row* row_ = nullptr;
  Row::Iterator cell_;
};

void Count(VerifySummary::Rows& rows, std::string_view row) {
  ++rows.count;
  if (rows.first.size() < kExamples) rows.first.emplace_back(row);
}

void Append(VerifySummary::Rows& rows, const VerifySummary::Rows& later) {
  rows.count += later.count;
  rows.first.insert(rows.first.end(), later.first.begin(), later.first.end());
  if (rows.first.size() > kExamples) rows.first.resize(kExamples);
}

class RangeCheck {
 public:
  RangeCheck(const Table& table, const TableSchema& schema, const ScanSpec& spec,
             const VerifyOptions& options, VerifySummary& summary)
      : spec_(spec), stored_(table, spec), wanted_(schema, options), summary_(summary) {
    if (options.repair) writer_.emplace(table.NewWriter());
  }

  Status Run(SortedReader& reader, const std::atomic<bool>& stop) {
    STELE_RETURN_IF_ERROR(stored_.Next());
    while (!stop) {
      STELE_ASSIGN_OR_RETURN(const std::span<const records::Record> records, reader.NextRow());
      while (!stored_.ended() && (records.empty() || stored_.row() < records[0].row)) {
        STELE_RETURN_IF_ERROR(PassExtraRow());
      }
      if (records.empty()) break;
      STELE_RETURN_IF_ERROR(wanted_.Set(records));
      STELE_RETURN_IF_ERROR(CompareRow(records[0].row));
    }
    return writer_ ? writer_->Flush() : Status();
  }

 private:
  Status PassExtraRow() {
    const std::string row(stored_.row());
    while (stored_.IsIn(row)) STELE_RETURN_IF_ERROR(stored_.Next());
    Count(summary_.extra, row);
    if (!writer_) return {};
    repair_.Reset(row);
    for (const Columns& columns : spec_.columns) repair_.DeleteFamily(columns.family);
    return writer_->Add(repair_);
  }

  Status CompareRow(std::string_view row) {
    const bool is_stored = stored_.IsIn(row);
    bool differs = false;
    repair_.Reset(row);
    for (std::span<const WantedCell> left = wanted_.cells(); !left.empty() || stored_.IsIn(row);) {
      // The next column, on the sides that have it.
      const WantedCell* wanted = left.empty() ? nullptr : left.data();
      const Cell* stored = stored_.IsIn(row) ? &stored_.cell() : nullptr;
      if (wanted != nullptr && stored != nullptr) {
        const auto order = ColumnOf(*wanted) <=> ColumnOf(*stored);
        if (std::is_lt(order)) stored = nullptr;
        if (std::is_gt(order)) wanted = nullptr;
      }
      if (wanted == nullptr || stored == nullptr || !wanted->Matches(stored->value)) {
        differs = true;
        if (writer_) STELE_RETURN_IF_ERROR(Repair(*writer_, row, wanted, stored));
      }
      if (wanted != nullptr) left = left.subspan(1);
      if (stored != nullptr) STELE_RETURN_IF_ERROR(stored_.Next());
    }
    if (differs) {
      Count(is_stored ? summary_.differing : summary_.missing, row);
    } else {
      ++summary_.same;
    }
    return writer_ && !repair_.empty() ? writer_->Add(repair_) : Status();
  }

  Status Repair(BufferedWriter& writer, std::string_view row, const WantedCell* wanted,
                const Cell* stored) {
    if (stored != nullptr) {
      // Versions that would not hide the new one stay.
      if (wanted == nullptr || wanted->settings->kind == FamilyKind::kCounter ||
          wanted->settings->order == VersionOrder::kOldestFirst) {
        repair_.DeleteColumn(stored->family, stored->qualifier);
      } else if (stored->timestamp >= wanted->time) {
        repair_.DeleteColumn(stored->family, stored->qualifier, TimeRange::From(wanted->time));
      }
    }
    if (wanted != nullptr && wanted->is_number()) {
      repair_.Add(wanted->family, wanted->qualifier, wanted->number, wanted->timestamp);
    } else if (wanted != nullptr) {
      repair_.Put(wanted->family, wanted->qualifier, wanted->value, wanted->timestamp);
    }
    if (repair_.bytes() < kMutationBytes) return {};
    STELE_RETURN_IF_ERROR(writer.Add(repair_));
    repair_.Reset(row);
    return {};
  }

  const ScanSpec& spec_;
  StoredCells stored_;
  WantedRow wanted_;
  VerifySummary& summary_;
  std::optional<BufferedWriter> writer_;
  Mutation repair_{""};
};

}  // namespace

Result<VerifySummary> Verify(const Table& table, const Sorted& sorted,
                             const VerifyOptions& options) {
  STELE_ASSIGN_OR_RETURN(const TableSchema schema, table.Schema());
  ScanSpec shared{.family_order = FamilyOrder::kByName, .partial_rows = true, .fill_cache = false};
  for (const std::string& family : options.families) {
    if (schema.FindFamily(family) != nullptr) {
      shared.columns.push_back(Columns::Of(family));
    } else if (options.repair) {
      return Fail(Code::kFailedPrecondition, "the table has no family {} to repair; import first",
                  Quoted(family));
    }
  }

  const std::vector<std::string> splits = sorted.Splits(options.threads * kRangesPerThread);
  std::vector<VerifySummary> parts(splits.size() + 1);
  std::atomic<bool> stop = false;
  const auto check = [&](size_t i) -> Status {
    ScanSpec spec = shared;
    spec.ranges = {{i == 0 ? "" : splits[i - 1], i == splits.size() ? "" : splits[i]}};
    STELE_ASSIGN_OR_RETURN(const std::unique_ptr<SortedReader> reader, sorted.Read(spec.ranges[0]));
    return RangeCheck(table, schema, spec, options, parts[i]).Run(*reader, stop);
  };
  STELE_RETURN_IF_ERROR(TryInParallel(parts.size(), options.threads, [&](size_t i) {
    Status status = stop ? Status() : check(i);
    if (!status.ok()) stop = true;
    return status;
  }));

  VerifySummary summary;
  for (const VerifySummary& part : parts) {
    summary.same += part.same;
    Append(summary.missing, part.missing);
    Append(summary.extra, part.extra);
    Append(summary.differing, part.differing);
  }
  return summary;
}

}  // namespace stele::bulk
