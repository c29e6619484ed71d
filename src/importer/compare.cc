#include "importer/compare.h"

#include <algorithm>
#include <tuple>

#include "base/errors.h"
#include "base/hash.h"

namespace stele::importer {
namespace {

// The target's cells, in the source's order.
class TargetCursor {
 public:
  TargetCursor(const Target& target, const TableSchema& source, const KeyRange& rows)
      : table_(target.table),
        spec_{.ranges = {rows},
              .max_versions = kAllVersions,
              .unit = target.unit(),
              .family_order = FamilyOrder::kByName,
              .partial_rows = true,
              .fill_cache = false} {
    for (const Family& family : source.families) spec_.columns.push_back(Columns::Of(family.name));
  }

  // Moves to the first cell, and then to each later one.
  Status Next() {
    if (!scanner_) scanner_ = table_.Scan(spec_);
    if (row_ != nullptr) ++cell_;
    while (row_ == nullptr || cell_ == row_->end()) {
      const Result<Row>* item = scanner_->Next();
      row_ = nullptr;
      if (item == nullptr) return {};
      STELE_RETURN_IF_ERROR(item->status());
      row_ = &**item;
      cell_ = row_->begin();
    }
    return {};
  }

  bool valid() const { return row_ != nullptr; }
  std::string_view row() const { return row_->key(); }
  const Cell& cell() const { return *cell_; }

 private:
  const Table& table_;
  ScanSpec spec_;
  std::optional<Scanner> scanner_;
  const Row* row_ = nullptr;
  Row::Iterator cell_;
};

uint64_t Fold(uint64_t fingerprint, const Cell* cell) {
  if (cell == nullptr) return Hash("none", fingerprint);
  return Hash(cell->value, Hash("", fingerprint + static_cast<uint64_t>(cell->timestamp)));
}

// The clocks of this machine and the target differ, so a cell counts as garbage a little early.
void Hasten(Retention& rule) {
  if (rule.kind == Retention::Kind::kMaxAge) {
    rule.limit -=
        std::min<int64_t>(rule.limit / 10, std::chrono::microseconds(kClockMargin).count());
  }
  for (Retention& part : rule.rules) Hasten(part);
}

// The families by whose rules a cell may be missing from either side.
TableSchema GarbageRules(const Description& source) {
  TableSchema rules;
  if (source.collects_lazily) rules.families = source.schema.families;
  for (Family& family : rules.families) Hasten(family.retention);
  return rules;
}

// Pairs the versions of each column by their rank.
class Comparison final : public CellSink {
 public:
  Comparison(const Description& source, TargetCursor& target, Tally& tally, DifferenceSink& sink)
      : target_(target),
        tally_(tally),
        sink_(sink),
        rules_(GarbageRules(source)),
        source_judge_(rules_, source.schema.unit, WallTime()),
        target_judge_(source_judge_) {}

  Status Add(std::string_view row, const Cell& cell) override {
    if (source_judge_.Discards(row, cell)) return {};
    while (target_.valid()) {
      const Cell& held = target_.cell();
      const auto order = std::tuple(target_.row(), held.family, held.qualifier) <=>
                         std::tuple(row, cell.family, cell.qualifier);
      if (std::is_gt(order)) break;
      STELE_RETURN_IF_ERROR(Pair(target_.row(), std::is_eq(order) ? &cell : nullptr, &held));
      STELE_RETURN_IF_ERROR(target_.Next());
      if (std::is_eq(order)) return {};
    }
    return Pair(row, &cell, nullptr);
  }

  Status Finish() {
    while (target_.valid()) {
      STELE_RETURN_IF_ERROR(Pair(target_.row(), nullptr, &target_.cell()));
      STELE_RETURN_IF_ERROR(target_.Next());
    }
    return EndRow();
  }

 private:
  // One of the two may be null.
  Status Pair(std::string_view row, const Cell* wanted, const Cell* held) {
    const Cell& either = wanted != nullptr ? *wanted : *held;
    const bool is_newest =
        row != row_ || either.qualifier != column_.qualifier || either.family != column_.family;
    if (is_newest) {
      STELE_RETURN_IF_ERROR(row != row_ ? EndRow() : EndColumn());
      row_ = row;
      column_.family = either.family;
      column_.qualifier = either.qualifier;
    }
    if (wanted != nullptr) {
      ++cells_;
      bytes_ += wanted->qualifier.size() + wanted->value.size();
    }
    if (held != nullptr && target_judge_.Discards(row, *held) && wanted == nullptr) {
      // Deleting the strays before it would bring it back into view.
      if (column_differs_) column_.strays.push_back(held->timestamp);
      return {};
    }
    in_target_ = in_target_ || held != nullptr;
    const bool same_value = wanted != nullptr && held != nullptr && wanted->value == held->value;
    if (same_value && wanted->timestamp == held->timestamp) return {};

    if (!std::exchange(column_differs_, true)) {
      column_.kind = Difference::kTimestamps;
      column_.fingerprint = Hash(either.qualifier, Hash(either.family));
      column_.strays.clear();
    }
    if (!same_value) {
      column_.kind =
          std::max(column_.kind, is_newest ? Difference::kValues : Difference::kVersions);
    }
    column_.fingerprint = Fold(Fold(column_.fingerprint, wanted), held);
    if (held != nullptr) column_.strays.push_back(held->timestamp);
    return {};
  }

  Status EndColumn() {
    return std::exchange(column_differs_, false) ? sink_.AddColumn(row_, column_) : Status();
  }

  Status EndRow() {
    if (row_.empty()) return {};
    STELE_RETURN_IF_ERROR(EndColumn());
    const bool in_source = cells_ != 0;
    if (in_source) ++tally_.rows;
    tally_.cells += std::exchange(cells_, 0);
    tally_.bytes += std::exchange(bytes_, 0);
    return sink_.EndRow(row_, in_source, std::exchange(in_target_, false));
  }

  TargetCursor& target_;
  Tally& tally_;
  DifferenceSink& sink_;
  const TableSchema rules_;
  GarbageJudge source_judge_;
  GarbageJudge target_judge_;

  std::string row_;
  bool in_target_ = false;
  uint64_t cells_ = 0;  // The source's, in this row.
  uint64_t bytes_ = 0;
  ColumnDifference column_;
  bool column_differs_ = false;
};

}  // namespace

Status Compare(Source& source, const Target& target, const KeyRange& rows, Tally& tally,
               DifferenceSink& sink) {
  TargetCursor cursor(target, source.description().schema, rows);
  STELE_RETURN_IF_ERROR(cursor.Next());
  Comparison comparison(source.description(), cursor, tally, sink);
  STELE_RETURN_IF_ERROR(source.Read(rows, kMinTimestamp, comparison));
  return comparison.Finish();
}

}  // namespace stele::importer
