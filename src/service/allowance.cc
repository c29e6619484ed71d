#include "service/allowance.h"

#include <algorithm>
#include <utility>

namespace stele {
namespace {

// No table has this many rows or cells, and a few of these can be added.
constexpr uint64_t kUnlimited = uint64_t{1} << 60;

uint64_t TakeOffset(uint64_t& offset) { return std::min(std::exchange(offset, 0), kUnlimited); }
uint64_t TakeLimit(uint64_t& limit) { return limit == 0 ? kUnlimited : TakeOffset(limit); }

}  // namespace

Allowance::Allowance(ScanSpec& spec)
    : rows_to_skip_(TakeOffset(spec.row_offset)),
      cells_to_skip_(TakeOffset(spec.cell_offset)),
      rows_left_(TakeLimit(spec.row_limit)),
      cells_left_(TakeLimit(spec.cell_limit)),
      counts_cells_(cells_to_skip_ != 0 || cells_left_ != kUnlimited) {}

uint64_t Allowance::MostRows() const {
  const uint64_t rows = rows_to_skip_ + cells_to_skip_ + std::min(rows_left_, cells_left_);
  return rows >= kUnlimited ? 0 : rows;
}

void Allowance::Limit(ScanSpec& spec) const {
  spec.row_limit = rows_left_ > kUnlimited / 2 ? 0 : rows_left_;
  spec.cell_limit = cells_left_ > kUnlimited / 2 ? 0 : cells_left_;
}

bool Allowance::Admit(RowBatch::Item& item) {
  if (rows_to_skip_ > 0) {
    if (!item.partial) --rows_to_skip_;
    return false;
  }
  if (counts_cells_ && !AdmitCells(item)) return false;
  if (!item.partial) --rows_left_;
  return true;
}

bool Allowance::AdmitCells(RowBatch::Item& item) {
  Entry entry;
  uint64_t cells = 0;
  for (PieceReader reader(item.cells); reader.Next(entry);) ++cells;
  const uint64_t skipped = std::min(cells, cells_to_skip_);
  const uint64_t shown = std::min(cells - skipped, cells_left_);
  cells_to_skip_ -= skipped;
  cells_left_ -= shown;
  if (cells_left_ == 0) item.partial = false;
  if (shown == 0 || shown == cells) return shown != 0;

  cut_.Clear();
  writer_.Start(cut_);
  PieceReader reader(item.cells);
  entry = {};
  for (uint64_t i = 0; i < skipped + shown && reader.Next(entry); ++i) {
    if (i >= skipped) writer_.Add(entry);
  }
  item.cells = writer_.Finish(false);
  return true;
}

}  // namespace stele
