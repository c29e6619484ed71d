#pragma once

#include <string_view>
#include <vector>

#include "model/piece.h"
#include "tablet/layout.h"

namespace stele {

// Puts the families of a plain row in the order of their names, which takes no resolving. For one
// thread, and meant to be reused.
class FamilySorter {
 public:
  // Whether `piece` is out of that order. REQUIRES: it is what RowParts::PlainPiece gave.
  bool Load(std::string_view piece, const TableLayout& layout);
  // Appends that piece to `out`, sorted. REQUIRES: Load returned true, and the piece is still
  // there.
  void Append(Buffer& out);

 private:
  struct Start {
    std::string_view name;
    Entry entry;
    PieceReader rest;
  };

  std::vector<Start> families_;
  PieceWriter piece_;
};

}  // namespace stele
