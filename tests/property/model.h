// What a table should answer, worked out in the plainest way: maps of the cells that exist, from
// which deletes and retention erase. It calls nothing in the engine.
#pragma once

#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "property/history.h"
#include "stele/status.h"

namespace stele::property {

struct CellCopy {
  std::string family;
  std::string qualifier;
  Timestamp timestamp = 0;
  std::string value;

  bool operator==(const CellCopy&) const = default;
};

struct RowCopy {
  std::string key;
  std::vector<CellCopy> cells;

  bool operator==(const RowCopy&) const = default;
};

// The outcome of any call.
struct Answer {
  Code code = Code::kOk;
  std::vector<RowCopy> rows;  // Only those with cells, but for a MultiGet.
  // Counts, whether a condition held, a batch's codes, or the squares of the rows' distances.
  std::vector<int64_t> numbers;

  bool operator==(const Answer&) const = default;
};

// A regular expression, and what it means without one.
struct Pattern {
  std::string_view text;
  bool (*matches)(std::string_view subject);
};
// The model takes any other pattern to be malformed.
std::span<const Pattern> KnownPatterns();

std::string BigEndian(int64_t number);
int64_t TickNanos(TimeUnit unit);
bool IsShape(std::string_view value, size_t dimensions);

class Model {
 public:
  void set_now(int64_t nanos) { now_nanos_ = nanos; }
  // Families are matched by id.
  void SetSchema(const TableSchema& schema);
  const TableSchema& schema() const { return schema_; }

  Answer Do(const Apply& call);
  Answer Do(const ApplyBatch& call);
  Answer Do(const CheckAndMutate& call);
  Answer Do(const DeleteRows& call);
  Answer Do(const ApplyToRows& call);

  Answer Do(const Get& call) const;
  Answer Do(const MultiGet& call) const;
  Answer Do(const Scan& call) const;
  Answer Do(const Count& call) const;

 private:
  __extension__ using Wide = __int128;
  struct Version {
    std::string value;
    std::optional<Wide> expiry_nanos;
  };
  using ColumnName = std::pair<uint32_t, std::string>;  // A family's id, and a qualifier.
  using Column = std::map<Timestamp, Version>;          // A counter has one version.
  using Cells = std::map<ColumnName, Column>;
  class Draft;

  // Null if there is none.
  const Family* FamilyNamed(std::string_view name) const;
  const Family& FamilyOf(const ColumnName& column) const;
  Wide Nanos(Timestamp timestamp) const { return Wide{timestamp} * TickNanos(schema_.unit); }
  Timestamp AutomaticTimestamp() const { return now_nanos_ / TickNanos(schema_.unit); }
  // Nanoseconds in one of a caller's timestamps.
  int64_t CallerTick(std::optional<TimeUnit> unit) const;
  static Wide Floor(Wide number, Wide divisor);
  // The table's timestamps that a caller's range stands for. Nothing if there are none.
  std::optional<TimeRange> InTableUnit(TimeRange range, std::optional<TimeUnit> unit) const;

  bool Discards(const Retention& rule, size_t rank, Timestamp timestamp) const;
  // The versions that hold a rank, in the family's order.
  std::vector<Timestamp> Ranked(const Family& family, const Column& column) const;
  // Those of them that have not expired.
  std::vector<Timestamp> Visible(const Family& family, const Column& column) const;
  static void KeepOnly(const std::vector<Timestamp>& kept, Column& column);
  // Erases what retention has discarded for good.
  void Retain(Cells& cells) const;

  // Checks what does not depend on the row's cells, and gives operations in the table's unit.
  Code Translate(const Change& change, std::vector<Op>& ops) const;
  // Gives each delete of a first version its range, or drops it.
  void FindFirstVersions(const Change& change, std::vector<Op>& ops);
  Code CheckKind(const Op& op) const;

  Code CheckSpec(const ScanSpec& spec) const;
  Code CheckFilter(const Filter& filter) const;
  bool IsAtOrAfter(std::string_view row, const CellCopy& cell, const CellPosition& place) const;
  bool Passes(const Filter& filter, std::string_view row, const CellCopy& cell) const;
  // Step 2 of a ScanSpec, and steps 2 to 5.
  std::vector<CellCopy> ChosenVersions(const Cells& cells, const ScanSpec& spec) const;
  std::vector<CellCopy> ChosenCells(std::string_view row, const Cells& cells,
                                    const ScanSpec& spec) const;
  Answer NearestOf(std::vector<RowCopy> rows, const ScanSpec& spec, const Nearest& nearest) const;

  TableSchema schema_;
  int64_t now_nanos_ = 0;
  std::map<std::string, Cells> rows_;
};

}  // namespace stele::property
