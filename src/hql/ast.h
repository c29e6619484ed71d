// Parsed statements. Each `offset` is a place in the statement's text, for errors.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "hql/lexer.h"
#include "hql/options.h"
#include "hql/result_sink.h"
#include "stele/types.h"

namespace stele::hql {

// A name, or the value of a literal.
struct Text {
  std::string_view text;
  size_t offset = 0;
};

// What it means depends on the table's unit and the time zone.
struct TimeLiteral : Text {
  bool quoted = false;
};

// ---- Namespaces and tables ----

// A statement that takes at most a path.
struct PathCommand {
  enum class Kind : uint8_t {
    kCreateNamespace,
    kDropNamespace,
    kUse,
    kGetListing,
    kShowTables,
    kExistsTable,
    kDropTable,
    kShowCreateTable,
    kCompactTable,
    kRebuildIndices,
  };
  Kind kind = Kind::kUse;
  Text path{"."};
  bool conditional = false;  // IF EXISTS, or IF NOT EXISTS.
};

struct Definition {
  enum class Kind : uint8_t { kFamily, kGroup, kValueIndex, kQualifierIndex };
  Kind kind = Kind::kFamily;
  Text name;
  SchemaOptions options;
  std::vector<Text> members;  // Of a group.
};

struct CreateTable {
  Text table;
  std::optional<Text> like;
  std::vector<Definition> definitions;
  SchemaOptions options;
  std::optional<TimeUnit> unit;
  std::vector<Text> splits;
  bool fixed_tablets = false;
  bool deletion_protection = false;
};

struct SchemaChange {
  enum class Kind : uint8_t {
    kAdd,
    kModify,
    kDrop,
    kRename,
    kDropValueIndex,
    kDropQualifierIndex,
  };
  Kind kind = Kind::kAdd;
  std::vector<Definition> definitions;  // For kAdd and kModify.
  std::vector<Text> families;           // For the others; old and new for kRename.
};

struct AlterTable {
  Text table;
  std::vector<SchemaChange> changes;
  std::optional<bool> fixed_tablets;
  std::optional<bool> deletion_protection;
};

struct RenameTable {
  Text from;
  Text to;
};

// ---- Reads ----

struct ColumnPattern {
  enum class Kind : uint8_t { kFamily, kExact, kPrefix, kRegexp };
  Kind kind = Kind::kFamily;
  Text family;
  std::string_view qualifier;
};

enum class Comparison : uint8_t { kEqual, kLess, kAtMost, kGreater, kAtLeast, kStartsWith };

// At most one lower and one upper bound; `=` and `=^` are both.
template <typename Operand>
struct Interval {
  struct Bound {
    Comparison comparison = Comparison::kEqual;  // With ROW, CELL or TIMESTAMP on its left.
    Operand operand;
  };
  std::optional<Bound> lower;
  std::optional<Bound> upper;
  size_t offset = 0;
};

// A row, or in a CELL interval a row and a column.
struct Key {
  Text row;
  std::optional<Text> column;
};

struct Match {
  enum class Kind : uint8_t { kEquals, kStartsWith, kRegexp, kExists };
  Kind kind = Kind::kExists;
  ColumnPattern column;
  std::string_view operand;
};

// The outer lists are joined by AND, and the inner ones by OR.
struct Where {
  std::vector<std::vector<Interval<Key>>> keys;
  std::vector<std::vector<Match>> matches;
  std::vector<Interval<TimeLiteral>> times;
  std::optional<Text> row_regexp;
  std::optional<Text> value_regexp;
};

// SELECT, and DUMP TABLE.
struct Select {
  enum class Output : uint8_t { kCells, kRowCount, kCellCount };
  Output output = Output::kCells;
  Text table;
  std::vector<ColumnPattern> columns;  // Empty for `*`.
  Where where;

  uint32_t max_versions = 0;
  uint64_t row_offset = 0;
  uint64_t cell_offset = 0;
  uint64_t row_limit = 0;
  uint64_t cell_limit = 0;
  uint64_t cells_per_family = 0;
  bool reversed = false;
  bool sort_rows = false;  // SCAN_AND_FILTER_ROWS
  bool fill_cache = true;

  CellFormat format;
  std::optional<Text> file;
};

// ---- Writes ----

struct Insert {
  struct Tuple {
    std::optional<TimeLiteral> timestamp;
    Text row;
    Text column;
    Text value;
    bool row_is_guid = false;
    bool value_is_guid = false;
  };
  Text table;
  std::vector<Tuple> tuples;
};

struct Delete {
  Text table;
  std::vector<ColumnPattern> columns;  // Empty for `*`; else kFamily or kExact.
  Where where;                         // Only intervals of rows.
  std::optional<TimeLiteral> timestamp;
  bool one_version = false;  // VERSION rather than TIMESTAMP.
  bool all_versions = false;
};

struct Load {
  struct KeyField {
    Text name;
    size_t width = 0;
    char fill = ' ';
    bool fill_right = false;
  };
  Text file;
  Text table;
  std::vector<KeyField> key_fields;
  std::optional<Text> timestamp_field;
  std::optional<Text> header_file;
  size_t uniquify_chars = 0;
  bool store_key_fields = false;
  bool ignore_unknown_families = false;
  bool single_cell_format = false;
  bool escaped = true;
  char separator = '\t';
};

// ---- Transactions ----

enum class TransactionCommand : uint8_t { kBegin, kCommit, kRollback };

// ---- The shell's own ----

struct Help {
  Text topic;
};

struct ShellCommand {
  enum class Kind : uint8_t { kExit, kSource, kPause };
  Kind kind = Kind::kExit;
  int exit_status = 0;
  Text file;
  std::chrono::milliseconds pause{0};
};

// Points into the text that it was parsed from.
struct Statement {
  using Body = std::variant<PathCommand, CreateTable, AlterTable, RenameTable, Select, Insert,
                            Delete, Load, TransactionCommand, Help, ShellCommand>;
  Body body;
  TextStore store;
};

}  // namespace stele::hql
