// A ScanSpec, checked against one layout and made ready to run.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "geometry/ruler.h"
#include "index/entries.h"
#include "model/time_scale.h"
#include "sieve/sieve.h"
#include "tablet/selection.h"
#include "tablet/version.h"

namespace stele {

// For one thread. Refers to the spec and the layout. A default spec costs no allocation.
class ReadPlan {
 public:
  // Whether Compile may take too long for a thread that must not wait.
  static bool IsSlowToCompile(const ScanSpec& spec);
  // Call one of these, once. They take no notice of the spec's ranges.
  Status Compile(const ScanSpec& spec, const TableLayout& layout);
  Status CompileScan(const ScanSpec& spec, const TableLayout& layout);

  const ScanSpec& spec() const { return *spec_; }
  const TimeScale& scale() const { return scale_; }
  TimeRange time() const { return time_; }  // In the table's unit.
  Selection& cells() { return cells_; }
  std::span<Selection> conditions() { return conditions_; }
  Sieve* sieve() const { return sieve_.get(); }  // Null if there is none.
  // Makes the sieve as new. Call it before each row of a Get, and each tablet of a scan.
  Status StartSieve(bool may_block) { return sieve_ == nullptr ? Status() : RenewSieve(may_block); }
  // Whether a row with one version of each column, all in time(), is returned as it is stored, if
  // the sieve takes it.
  bool takes_plain_rows() const {
    return tests_plain_rows_ && cells_.IsEverything() && conditions_.empty();
  }
  // The same, if all its cells are selected and it meets the conditions.
  bool tests_plain_rows() const { return tests_plain_rows_; }
  // Whether they all are, or none is. Nothing if that would take as long to tell as to select them.
  std::optional<bool> SelectsPlainRow(std::string_view row, std::string_view piece,
                                      const TableLayout& layout) {
    return cells_.IsEverything() ? true : SelectsLoneCell(row, piece, layout);
  }
  bool PlainRowMeetsConditions(std::string_view row, std::string_view piece,
                               const TableLayout& layout);
  // Whether such a row's families may first have to be put in the order of their names.
  bool sorts_plain_rows() const { return !cells_.is_whole_row(); }
  // Whether, of several such rows, it would return just the first version of each column.
  bool overlays_plain_rows() const { return overlays_plain_rows_; }

  // Of a scan. Every row that it returns has an entry for some probe of each of these.
  std::span<const std::vector<index::Probe>> index_choices() const { return index_choices_; }
  // With ScanSpec::nearest, the cells to measure and what to measure them with.
  struct Measuring {
    Selection shapes;
    std::unique_ptr<geometry::Ruler> ruler;
    index::Name index;  // One that would serve.
  };
  Measuring* measuring() const { return measuring_.get(); }

  // Whether the file can hold, delete or outrank a cell that the read looks at.
  bool Needs(const TabletFile& file, const TabletVersion& version) const {
    if (file.ref.is_hidden()) return false;
    return (!groups_ && time_.IsAll()) || NeedsOfSome(file, version);
  }
  // Replaces `hashes` by RowProbe::column_hashes for this read.
  void HashColumns(uint64_t row_hash, std::vector<uint64_t>& hashes) const;

 private:
  Status CompileRows(const ScanSpec& spec, const TableLayout& layout);
  Status CompileNearest(const ScanSpec& spec, const Nearest& nearest, const TableLayout& layout);
  std::optional<bool> SelectsLoneCell(std::string_view row, std::string_view piece,
                                      const TableLayout& layout);
  Status CompileSieve();
  Status RenewSieve(bool may_block);
  void ChooseGroups(const TableLayout& layout);
  bool NeedsOfSome(const TabletFile& file, const TabletVersion& version) const;

  const ScanSpec* spec_ = nullptr;
  TimeScale scale_;
  TimeRange time_;
  Selection cells_;
  std::vector<Selection> conditions_;
  std::optional<std::vector<GroupId>> groups_;  // Sorted. Nothing stands for all.
  std::unique_ptr<Sieve> sieve_;
  std::vector<std::vector<index::Probe>> index_choices_;
  std::unique_ptr<Measuring> measuring_;
  bool sieve_is_used_ = false;
  bool tests_plain_rows_ = false;
  bool overlays_plain_rows_ = false;
};

}  // namespace stele
