#include "hql/help.h"

#include <algorithm>
#include <array>

#include "base/errors.h"
#include "hql/text.h"

namespace stele::hql {
namespace {

struct Topic {
  std::string_view name;
  std::string_view summary;
  std::string_view grammar;  // Its words in capitals are the keywords.
  std::string_view notes;
};

constexpr auto kTopics = std::to_array<Topic>({
    {"SELECT", "read or count cells", R"(
SELECT [CELLS] (* | column, ...) FROM table [WHERE predicate {AND predicate}] {option}
SELECT (COUNT(*) | COUNT(column, ...) | COUNT(CELLS [column, ...])) FROM table ...

column = f | f:* | f:qualifier | f:^prefix | f:/regexp/
option = MAX_VERSIONS n | OFFSET n | LIMIT n | CELL_OFFSET n | CELL_LIMIT n
       | CELL_LIMIT_PER_FAMILY n | REVERSE | KEYS_ONLY | DISPLAY_TIMESTAMPS | NO_ESCAPE
       | FS = 'c' | SPREADSHEET | INTO FILE 'name' | SCAN_AND_FILTER_ROWS | NO_CACHE
)",
     R"(
Prints every version, unless MAX_VERSIONS says otherwise. OFFSET, LIMIT and COUNT(*) count
rows. HELP WHERE explains the predicates.

  SELECT name, vet:^2024 FROM pets WHERE ROW =^ 'p1' MAX_VERSIONS 1 LIMIT 10;
)"},
    {"WHERE", "choose rows, cells and versions", R"(
predicate = rows | (rows {OR rows}) | cells | (cells {OR cells}) | match {OR match}
          | ROW REGEXP 'regexp' | VALUE REGEXP 'regexp' | [time op] TIMESTAMP op time
rows      = ['row' op] ROW op 'row'
cells     = ['row', 'column' op] CELL op 'row', 'column'
op        = "=" | "<" | "<=" | ">" | ">=" | "=^" (starts with)
match     = column = 'value' | column =^ 'prefix' | column =~ /regexp/
          | REGEXP(column, 'regexp') | EXISTS(f:qualifier)
)",
     R"(
Intervals in parentheses run one after another, each with its own offsets and limits.
A match chooses whole rows; VALUE REGEXP chooses single versions.

  SELECT name FROM pets WHERE 'p1' <= ROW < 'p5' AND kind = 'cat' OR kind =^ 'rab';
)"},
    {"INSERT", "write cells", R"(
INSERT INTO table VALUES ([time,] 'row' | GUID(), 'column', 'value' | GUID()), ...
)",
     R"(
A column is 'family' or 'family:qualifier'. On a counter, '5' adds, '-5' subtracts and '=5' sets.

  INSERT INTO pets VALUES ('p1', 'name', 'Tom'), ('2024-03-01', 'p1', 'vet:2024', 'fine');
)"},
    {"DELETE", "remove rows, families, cells or versions", R"(
DELETE (* | column, ...) FROM table WHERE rows {AND rows}
  [TIMESTAMP time | VERSION time | ALL_VERSIONS]
)",
     R"(
Removes the versions up to that TIMESTAMP (by default, now), the one at that VERSION, or all,
future ones included. With * and ALL_VERSIONS, a range goes at once, however many rows it has.

  DELETE 'vet:2024' FROM pets WHERE ROW = 'p1';
  DELETE * FROM pets WHERE 'p1' <= ROW < 'p5' ALL_VERSIONS;
)"},
    {"TRANSACTIONS", "read and write several rows as one", R"(
(BEGIN [TRANSACTION] | START TRANSACTION)
COMMIT [TRANSACTION]
ROLLBACK [TRANSACTION]
)",
     R"(
Between them, SELECT, INSERT and DELETE of single rows act as if at one instant, on any tables,
and nobody else sees the writes before COMMIT. It fails if what was read has been written since.
After any error, nothing can be committed.

  BEGIN; INSERT INTO pets VALUES ('p8', 'kind', 'cat'), ('p9', 'kind', 'dog'); ROLLBACK;
)"},
    {"LOAD DATA", "fill a table from a file", R"(
LOAD DATA INFILE {option} 'file' INTO TABLE table

option = ROW_KEY_COLUMN = field {+ field} | TIMESTAMP_COLUMN = field | HEADER_FILE = 'file'
       | ROW_UNIQUIFY_CHARS = n | DUPLICATE_KEY_COLUMNS | IGNORE_UNKNOWN_COLUMNS
       | SINGLE_CELL_FORMAT | NO_ESCAPE | FS = 'c'
)",
     R"(
Each line is a cell: [timestamp] row column value, with tabs between. If the file starts with
another header, such as #id<tab>name<tab>vet:2024, each line is a row. Gzip is unpacked, and
'-' is standard input.

  LOAD DATA INFILE ROW_KEY_COLUMN = "%06id" 'pets.tsv' INTO TABLE pets;
)"},
    {"DUMP TABLE", "write a file that LOAD DATA reads", R"(
DUMP TABLE table [COLUMNS (* | column, ...)] [WHERE predicate {AND predicate}]
  {MAX_VERSIONS n | INTO FILE 'name' | NO_TIMESTAMPS | NO_ESCAPE | FS = 'c' | SPREADSHEET
   | BUCKETS n}
)",
     R"(
The predicates are ROW REGEXP, VALUE REGEXP and bounds on TIMESTAMP.

  DUMP TABLE pets INTO FILE 'pets.tsv.gz';
)"},
    {"CREATE TABLE", "define a table", R"(
CREATE TABLE table (definition, ...) {table_option | group_option | family_option}
CREATE TABLE table LIKE table [SPLITS ('row', ...)]

definition    = family {family_option} | [QUALIFIER] INDEX family
              | ACCESS GROUP group ([family, ...]) {group_option | family_option}
family_option = MAX_VERSIONS n | TTL n [SECONDS | MINUTES | HOURS | DAYS | WEEKS | MONTHS]
              | TIME_ORDER (ASC | DESC) | COUNTER [TRUE | FALSE]
group_option  = IN_MEMORY [TRUE | FALSE] | BLOCKSIZE n | REPLICATION n
              | COMPRESSOR 'none | lz4 | zstd | zlib' | BLOOMFILTER 'none | rows | rows+cols'
table_option  = SPLITS ('row', ...) | TIMESTAMP_UNIT (ns | us | ms | raw)
              | FIXED_TABLETS [TRUE | FALSE] | DELETION_PROTECTION [TRUE | FALSE]
              | GROUP_COMMIT_INTERVAL n
)",
     R"(
A family takes the options that it lacks from its group, and a group from the table.
TIME_ORDER DESC puts the oldest version first. With FIXED_TABLETS, tablets split, merge and
move only when told to, or when their node goes. With DELETION_PROTECTION, neither the table
nor a family can be dropped.

  CREATE TABLE pets (name MAX_VERSIONS 1, kind, vet TTL 24 MONTHS, visits COUNTER);
)"},
    {"ALTER TABLE", "change a table's families and groups", R"(
ALTER TABLE table change {change}

change = ADD (definition, ...) | MODIFY (definition, ...) | DROP (family, ...)
       | RENAME COLUMN FAMILY (old, new) | DROP [VALUE | QUALIFIER] INDEX (family, ...)
       | FIXED_TABLETS [TRUE | FALSE] | DELETION_PROTECTION [TRUE | FALSE]
)",
     R"(
MODIFY replaces all of a family's options. DROP discards its data.

  ALTER TABLE pets ADD (owner) MODIFY (name MAX_VERSIONS 3);
)"},
    {"TABLES", "list, show, rename, compact and drop tables", R"(
SHOW TABLES                  EXISTS TABLE table
SHOW CREATE TABLE table      DESCRIBE TABLE table
RENAME TABLE table TO table  DROP TABLE [IF EXISTS] table
COMPACT TABLE table          REBUILD [VALUE | QUALIFIER] INDICES table
)",
     ""},
    {"NAMESPACES", "arrange tables as in directories", R"(
CREATE NAMESPACE name [IF NOT EXISTS]
DROP NAMESPACE [IF EXISTS] name
USE name
GET LISTING
)",
     R"(
In quotes, the name of a table or namespace may be a path: '/shop/eu/orders', or '../us'.
)"},
    {"LITERALS", "strings, bytes and times", R"(
string = 'text' | "text" | e'\t\n\xff' | x'00ff'
time   = 'yyyy-mm-dd[ hh:mm[:ss[.fraction]]]' | nanoseconds
)",
     R"(
Backslashes are decoded only in e'...'. Times are local. Regexps are in RE2's syntax.
)"},
    {"SHELL", "the shell's own commands and keys", R"(
HELP [topic]    SOURCE file    PAUSE seconds    QUIT    EXIT [status]
)",
     R"(
These need no semicolon. Tab completes a word, Ctrl-R searches the history, Ctrl-C cancels a
statement, and Ctrl-D leaves.
)"},
});

std::vector<std::string_view> WordsOf(std::string_view text) {
  return SplitWords(text, " \t\r\n()[]{}|,");
}

std::string Contents() {
  std::string text = "A statement ends with a semicolon. For more, type HELP and one of:\n\n";
  for (const Topic& topic : kTopics) text += fmt::format("  {:14}{}\n", topic.name, topic.summary);
  return text;
}

}  // namespace

Result<std::string> HelpText(std::string_view topic) {
  const std::vector<std::string_view> wanted = WordsOf(topic);
  if (wanted.empty()) return Contents();
  auto found = std::ranges::find_if(kTopics, [topic](const Topic& candidate) {
    return EqualsIgnoringCase(candidate.name.substr(0, topic.size()), topic);
  });
  if (found == kTopics.end()) {
    found = std::ranges::find_if(kTopics, [&wanted](const Topic& candidate) {
      const std::vector<std::string_view> words = WordsOf(candidate.grammar);
      return !std::ranges::search(words, wanted, EqualsIgnoringCase).empty();
    });
  }
  if (found == kTopics.end()) return Invalid("there is no such topic; HELP lists them");
  return std::string(found->grammar.substr(1)).append(found->notes);
}

std::vector<std::string_view> Keywords() {
  const auto is_capital = [](char c) { return (c >= 'A' && c <= 'Z') || c == '_'; };
  std::vector<std::string_view> keywords;
  for (const Topic& topic : kTopics) {
    for (const std::string_view word : WordsOf(topic.grammar)) {
      if (std::ranges::all_of(word, is_capital)) keywords.push_back(word);
    }
  }
  std::ranges::sort(keywords);
  keywords.erase(std::unique(keywords.begin(), keywords.end()), keywords.end());
  return keywords;
}

}  // namespace stele::hql
