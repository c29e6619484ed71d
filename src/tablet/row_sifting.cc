// The part of RowSelector that shows a row to a sieve, and does as it says.
#include "base/errors.h"
#include "stele/limits.h"
#include "tablet/row_selector.h"

namespace stele {

bool RowSelector::EnterSieve(std::string_view row, Sieve& sieve) {
  const Ruling ruling = sieve.EnterRow(row);
  if (!ruling.keep && ruling.skip == Skip::kToRow) wanted_row_ = ruling.target;
  return ruling.keep;
}

Result<bool> RowSelector::SiftWhole(std::string_view row, Sieve& sieve) {
  const bool kept = EnterSieve(row, sieve) && sieve.LeaveRow(true);
  STELE_RETURN_IF_ERROR(sieve.status());
  return kept;
}

bool RowSelector::FirstSifted() {
  const Sieve::Traits& traits = sieve_->traits();
  // One that may be asked first can skip ahead from rows in which nothing is selected.
  if (!traits.forgets_rows && !NextSelected()) return false;
  bool found = EnterSieve(row_, *sieve_) && (!traits.forgets_rows || NextSelected());
  if (found) {
    holds_row_ = traits.revises_rows || traits.vetoes_rows;
    found = KeepFromHere();
    while (!found && status().ok() && sieve_->WantsRowAgain()) {
      found = Enter(plan_->cells()) && NextSelected() && KeepFromHere();
    }
    if (holds_row_) {
      found = HoldRow(found) && NextSifted();
    } else if (!found) {
      sieve_->LeaveRow(false);
    }
  }
  if (failure_.ok()) failure_ = sieve_->status();
  return found;
}

bool RowSelector::NextSifted() {
  if (!holds_row_) {
    const bool found = NextKept();
    if (!found) sieve_->LeaveRow(true);
    if (sieve_->status().ok()) return found;
    failure_ = sieve_->status();
    return false;
  }
  const Cell* cell = held_.Next();
  if (cell == nullptr) {
    held_.Clear();
    return false;
  }
  sifted_ = {.column = {(*judgement_->layout->FamilyNamed(cell->family))->id, cell->qualifier},
             .value = cell->value};
  timestamp_ = cell->timestamp;
  return true;
}

// Moves to the first cell that the sieve keeps, starting with the resolver's.
bool RowSelector::KeepFromHere() {
  do {
    const Entry& entry = resolver_.entry();
    Cell cell{resolver_.family().name, entry.column.qualifier, timestamp_, entry.value};
    ruling_ = sieve_->traits().judges_cells ? sieve_->Judge(cell) : Ruling();
    if (ruling_.keep) {
      sifted_.column = entry.column;
      sifted_.value = cell.value;
      return true;
    }
    Obey();
  } while (NextSelected());
  return false;
}

bool RowSelector::NextKept() {
  Obey();
  return NextSelected() && KeepFromHere();
}

void RowSelector::Obey() {
  const ColumnKey column = resolver_.entry().column;
  switch (ruling_.skip) {
    case Skip::kNothing:
      return;
    case Skip::kColumn:
      return resolver_.SkipColumn();
    case Skip::kToQualifier:
      if (ruling_.target > column.qualifier) resolver_.Seek({column.family, ruling_.target});
      return;
    case Skip::kFamily:
      return resolver_.Seek({column.family + 1, {}});
    case Skip::kToRow:
      if (plan_->spec().reversed ? ruling_.target >= row_ : ruling_.target <= row_) return;
      wanted_row_ = ruling_.target;
      [[fallthrough]];
    case Skip::kRow:
      spans_ = {};
  }
}

// Returns whether the sieve lets the row out.
bool RowSelector::HoldRow(bool has_cell) {
  held_.Clear();
  for (; has_cell; has_cell = NextKept()) {
    held_.Add({resolver_.family().name, sifted_.column.qualifier, timestamp_, sifted_.value});
    if (held_.bytes() <= kMaxRowBytes) continue;
    failure_ = Invalid("row {} is over the limit of {} bytes for a filter that needs all of it",
                       Quoted(row_), kMaxRowBytes);
    break;
  }
  if (status().ok()) {
    std::vector<Cell>& cells = held_.Finish();
    if (sieve_->traits().revises_rows) sieve_->Revise(cells);
    if (sieve_->LeaveRow(!cells.empty())) return true;
  }
  held_.Clear();
  return false;
}

}  // namespace stele
