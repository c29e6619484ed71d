// A history is a table and what is done to it, as plain data. Any of its steps can be left out,
// and what remains is still a history, which is what lets a failing one be shrunk.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "stele/mutation.h"
#include "stele/options.h"
#include "stele/scan_spec.h"
#include "stele/schema.h"

namespace stele::property {

// One call on a Mutation.
struct Op {
  enum Kind : uint8_t {
    kPut,
    kPutExpiring,
    kAdd,
    kIncrement,
    kAppend,
    kDeleteColumn,
    kDeleteFamily,
    kDeleteRow,
  };

  Kind kind = kPut;
  std::string family;
  std::string qualifier;
  std::string value;
  int64_t number = 0;  // An operand, or microseconds to live.
  std::optional<Timestamp> timestamp;
  Versions versions;
  std::optional<NewVersion> new_version;  // Of an increment or append.
  bool takes_first = false;               // Of a delete of a column, in place of `versions`.

  bool IsDelete() const { return kind >= kDeleteColumn; }
  bool ReadsColumn() const { return kind == kIncrement || kind == kAppend; }
};

// A Mutation that can be looked into.
struct Change {
  std::string row;
  std::vector<Op> ops;
  std::optional<TimeUnit> unit;
};

struct Apply {
  Change change;
  bool async = false;
};
struct ApplyBatch {
  std::vector<Change> changes;
};
struct CheckAndMutate {
  Condition condition;
  Change then;
  Change otherwise;
};
struct DeleteRows {
  KeyRange rows;
};
struct ApplyToRows {
  KeyRange rows;
  Change each;
};
struct Write {
  std::variant<Apply, ApplyBatch, CheckAndMutate, DeleteRows, ApplyToRows> call;
  Durability durability = Durability::kSync;
};

struct Get {
  std::string row;
  ScanSpec spec;
  bool async = false;
};
struct MultiGet {
  std::vector<std::string> rows;
  ScanSpec spec;
};
struct Scan {
  ScanSpec spec;
};
struct Count {
  ScanSpec spec;
};
// A scan that an index may serve. It is run under each IndexUse, and counted and explained under
// its own.
struct Query {
  ScanSpec spec;
  // The model knows no metres, so the scan without an index stands in for it.
  bool is_on_globe = false;
};
// Reads a scan's first row, and keeps it open. REQUIRES: no offset, row limit or cell limit.
struct HoldScan {
  ScanSpec spec;
};
// Reads some more from each scan that is open.
struct ResumeScans {
  size_t rows = 0;
};

// None of these may change any answer.
struct Maintain {
  enum Kind : uint8_t {
    kFlush,
    kCompactSome,
    kCompact,
    kSplit,
    kCollect,
    kRunTask,
    kSettle,
    kMerge,
    kBuildIndexes
  };

  Kind kind = kFlush;
  std::string row;
  uint64_t choice = 0;  // Of files to compact, or of tablets to merge.
};
struct Reopen {
  bool killed = false;
  Options options;
};

// An edit of the schema. One that does not fit the schema as it then is does nothing.
struct Alter {
  enum Kind : uint8_t {
    kAddFamily,
    kDropFamily,
    kRenameFamily,
    kSetRetention,
    kSetGroup,
    kSetIndexes
  };

  Kind kind = kAddFamily;
  Family family;      // All of a new one. Otherwise its name, and any new retention or indexes.
  AccessGroup group;  // New settings, or those of a new family's group if that is new too.
  std::string new_name;

  // Returns whether it fitted.
  bool Edit(TableSchema& schema) const;
};

// Rows that go past the log. What an import cannot hold of the changes is left out.
struct Import {
  std::vector<Change> changes;  // A delete of the row comes first in its change, if at all.
  size_t rows_per_file = 1;
  bool has_trees = false;  // Whether its files come with their indexes.
  // These come between the commit and the wait.
  std::vector<Maintain> upkeep;
  std::optional<Reopen> reopen;
};

// A transaction, taken step by step. It leaves its intents for later steps to come upon.
struct Transact {
  std::vector<Change> changes;
  bool is_primary_apart = false;  // In another table, so that the commit applies none of them.
  bool commits = true;
  // These come between the prewrite and the commit. The scan ends it, if it meets an intent.
  std::vector<Maintain> upkeep;
  std::optional<Alter> alter;  // Of indexes.
  std::optional<Reopen> reopen;
  std::optional<Scan> scan;
};

using Action = std::variant<Write, Get, MultiGet, Scan, Count, HoldScan, ResumeScans, Maintain,
                            Reopen, Alter, Import, Transact, Query>;

struct Step {
  // Never falls. In nanosecond and raw tables, it rises by 2 or more at each Write.
  int64_t now_nanos = 0;
  Action action;
};

struct History {
  int64_t start_nanos = 0;
  Options options;
  TableSchema schema;
  std::vector<std::string> splits;
  std::vector<Step> steps;
  // Background work has threads of its own, so it overlaps the steps, and no two plays are alike.
  // REQUIRES: no HoldScan, and a unit of micro- or milliseconds. Otherwise answers would depend on
  // when tablets split.
  bool threaded = false;
};

struct Flavour {
  bool threaded = false;
  bool indexed = false;
};

// The same on every platform.
History GenerateHistory(uint64_t seed, Flavour flavour);

// One line for each step.
std::string Describe(const History& history);
// In quotes, escaped, and cut short if long.
std::string Show(std::string_view bytes);

}  // namespace stele::property
