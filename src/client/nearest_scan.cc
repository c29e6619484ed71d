#include "client/nearest_scan.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "service/allowance.h"
#include "stele/limits.h"

namespace stele {
namespace {

struct Ranked {
  double distance = 0;
  Row first;
  std::vector<Row> rest;  // With ScanSpec::partial_rows.

  std::pair<double, std::string_view> rank() const { return {distance, first.key()}; }
};

Row CopyOf(const RowBatch::Item& item, const std::shared_ptr<const FamilyNames>& names) {
  Row borrowed;
  RowAccess::SetNames(borrowed, names);
  RowAccess::Borrow(borrowed, item.key, item.cells, item.partial);
  return {std::as_const(borrowed)};
}

// Keeps the `count` nearest of the rows that it is given.
class Ranking {
 public:
  explicit Ranking(uint64_t count) : count_(count) {}

  void Add(const RowBatch& batch) {
    for (size_t i = 0; i < batch.rows.size(); ++i) {
      const RowBatch::Item& item = batch.rows[i];
      if (std::exchange(is_mid_row_, item.partial)) {
        if (is_keeping_) rows_.back().rest.push_back(CopyOf(item, batch.names));
      } else {
        is_keeping_ = MakeRoom({batch.distances[i], item.key});
        if (is_keeping_) rows_.push_back({batch.distances[i], CopyOf(item, batch.names)});
      }
      if (is_keeping_ && !item.partial) std::ranges::push_heap(rows_, {}, &Ranked::rank);
    }
  }

  std::vector<Ranked> Finish() && {
    std::ranges::sort(rows_, {}, &Ranked::rank);
    return std::move(rows_);
  }

 private:
  // Returns whether a row of that rank is among the nearest so far.
  bool MakeRoom(std::pair<double, std::string_view> rank) {
    if (rows_.size() < count_) return true;
    if (rank >= rows_.front().rank()) return false;
    std::ranges::pop_heap(rows_, {}, &Ranked::rank);
    rows_.pop_back();
    return true;
  }

  const uint64_t count_;
  std::vector<Ranked> rows_;  // A heap with the farthest on top, and then any unfinished row.
  bool is_mid_row_ = false;
  bool is_keeping_ = false;
};

class NearestScan final : public BatchSource {
 public:
  NearestScan(std::unique_ptr<BatchSource> tablets, uint64_t count, Allowance allowance,
              ScanMode mode)
      : tablets_(std::move(tablets)),
        count_(count),
        allowance_(std::move(allowance)),
        mode_(mode) {}

  Status Next(RowBatch& batch) override {
    batch = {};
    if (tablets_ != nullptr) STELE_RETURN_IF_ERROR(Merge(batch.reports));
    for (; next_ < shown_.size(); ++next_) {
      const auto& [distance, row] = shown_[next_];
      if (mode_ != ScanMode::kRows) {
        batch.counted_rows += row.partial() ? 0 : 1;
        batch.counted_cells += row.size();
        continue;
      }
      if (batch.rows.empty()) batch.names = RowAccess::Names(row);
      if (batch.names != RowAccess::Names(row)) break;
      batch.rows.push_back({row.key(), RowAccess::Cells(row), row.partial()});
      batch.distances.push_back(distance);
    }
    batch.last = next_ == shown_.size();
    return {};
  }

 private:
  Status Merge(std::vector<TabletReport>& reports) {
    Ranking ranking(count_);
    for (RowBatch batch; !batch.last;) {
      STELE_RETURN_IF_ERROR(tablets_->Next(batch));
      if (batch.distances.size() != batch.rows.size()) {
        return Corruption("the nearest rows came without their distances");
      }
      ranking.Add(batch);
      std::ranges::move(batch.reports, std::back_inserter(reports));
    }
    tablets_.reset();
    std::vector<Ranked> nearest = std::move(ranking).Finish();
    shown_.reserve(nearest.size());
    for (Ranked& ranked : nearest) {
      Show(ranked.distance, std::move(ranked.first));
      for (Row& more : ranked.rest) Show(ranked.distance, std::move(more));
    }
    return {};
  }

  void Show(double distance, Row row) {
    RowBatch::Item item{row.key(), RowAccess::Cells(row), row.partial()};
    if (allowance_.IsSpent() || !allowance_.Admit(item)) return;
    const bool is_cut =
        item.cells.data() != RowAccess::Cells(row).data() || item.partial != row.partial();
    shown_.emplace_back(distance, is_cut ? CopyOf(item, RowAccess::Names(row)) : std::move(row));
  }

  std::unique_ptr<BatchSource> tablets_;  // Null once they are merged.
  const uint64_t count_;
  Allowance allowance_;
  const ScanMode mode_;
  std::vector<std::pair<double, Row>> shown_;
  size_t next_ = 0;
};

}  // namespace

Result<std::unique_ptr<BatchSource>> OpenScan(TableHandle& table, ScanSpec&& spec, ScanMode mode) {
  if (!spec.nearest) return table.Scan(std::move(spec), mode);
  Nearest& nearest = *spec.nearest;
  Allowance allowance(spec);
  // A count that is out of bounds stays, to be refused.
  if (const uint64_t most = allowance.MostRows(); most != 0 && nearest.count <= kMaxNearestRows) {
    nearest.count = std::min(nearest.count, most);
  }
  const uint64_t count = nearest.count;
  if (mode != ScanMode::kRows) spec.keys_only = true;
  STELE_ASSIGN_OR_RETURN(auto tablets, table.Scan(std::move(spec), mode));
  return std::make_unique<NearestScan>(std::move(tablets), count, std::move(allowance), mode);
}

}  // namespace stele
