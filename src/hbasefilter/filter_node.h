// One filter in a tree of them.
//
// HBase's filters have memories, and what they answer depends on which calls reach them. So a node
// gets the calls that its Java class would, in the same order, wherever that can show in an answer.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "stele/row.h"
#include "stele/status.h"

namespace stele::hbasefilter {

// How much a verdict covers, from the least.
enum class Reach : uint8_t {
  kCell,
  kToTimestamp,  // The column's versions that are newer than `timestamp`.
  kColumn,
  kToQualifier,  // The family's columns before `target`.
  kFamily,       // HBase calls this the next row, but reads each family apart.
  kToRow,        // The rows before `target`, in the order of the scan.
};

// What a filter says of a cell. All else within its reach is dropped.
struct Verdict {
  bool keep = false;
  Reach reach = Reach::kCell;
  // HBase's lists rank a hint apart from other verdicts, even a hint that leads nowhere.
  bool is_hint = false;
  std::string_view target;  // It lasts for the row.
  Timestamp timestamp = 0;

  static Verdict Keep(Reach reach = Reach::kCell) { return {true, reach}; }
  static Verdict Drop(Reach reach = Reach::kCell) { return {false, reach}; }
  static Verdict Hint(Reach reach, std::string_view target = {}, Timestamp timestamp = 0) {
    return {false, reach, true, target, timestamp};
  }
  bool IsPlainKeep() const { return keep && reach == Reach::kCell; }
};

// What is known of a filter before it runs. A list or a wrapper has those of all its children.
enum Nature : uint16_t {
  kReadsCells = 1 << 0,  // It may tell one cell of a row from another.
  // Its answers depend on which cells it has been shown, so no more may be skipped than HBase does.
  kRemembers = 1 << 1,
  kStopsInRow = 1 << 2,  // Judge may make it done, and later rows feel that.
  kStops = 1 << 3,       // It may ever be done.
  kTransforms = 1 << 4,
  kRevises = 1 << 5,
  kVetoes = 1 << 6,  // It may veto a row of which it has kept a cell.
  kHintsRows = 1 << 7,
  kWantsWholeRows = 1 << 8,  // HBase's hasFilterRow.
  kMayFail = 1 << 9,
  kSlow = 1 << 10,
};
using Natures = unsigned;

struct RegexMemory;

// What the nodes of one tree share.
struct Reading {
  std::string_view row;
  bool oldest_first = false;  // Of the current family.
  // No node remembers, so lists may skip as far as logic allows.
  bool skips_freely = false;
  Status status;
  std::string text;  // For a comparator, during one call.
  std::shared_ptr<RegexMemory> regex_memory;
  size_t regex_code_bytes = 0;

  void Fail(Status failure) {
    if (status.ok()) status = std::move(failure);
  }
};

// The calls for a row are:  RejectsRow  (Judge Transform?)...  Revise  Vetoes  Reset
// Any but the last may be left out.
class FilterNode {
 public:
  explicit FilterNode(Natures natures, bool is_hinting = false)
      : natures_(natures), is_hinting_(is_hinting) {}
  virtual ~FilterNode() = default;

  Natures natures() const { return natures_; }
  bool Is(Natures any) const { return (natures_ & any) != 0; }
  // Whether an AND list asks it for a hint about a cell that an earlier filter has dropped.
  bool is_hinting() const { return is_hinting_; }
  // It wants nothing more.
  bool done() const { return done_; }

  virtual bool RejectsRow(std::string_view /*row*/) { return false; }
  virtual Verdict Judge(const Cell& cell) = 0;
  // For a cell that the whole tree keeps. The new value lasts until the next call.
  virtual void Transform(std::string_view& /*value*/) {}
  virtual void Revise(std::vector<Cell>& /*cells*/) {}
  // Asked only of a row that still has cells.
  virtual bool Vetoes() { return false; }
  virtual void Reset() {}

 protected:
  Natures natures_;
  bool done_ = false;

 private:
  const bool is_hinting_;
};

using NodePtr = std::unique_ptr<FilterNode>;

}  // namespace stele::hbasefilter
