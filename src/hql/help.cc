#include "hql/help.h"

#include <algorithm>
#include <array>

#include "base/errors.h"
#include "base/text.h"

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
       | DISPLAY_DISTANCES | NO_INDEX | USE_INDEX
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
match     = ['value' op] column op 'value' | column =~ /regexp/
          | REGEXP(column, 'regexp') | EXISTS(f:qualifier) | shape_test
)",
     R"(
Intervals in parentheses run one after another, each with its own offsets and limits.
A match chooses whole rows; VALUE REGEXP chooses single versions. Values compare as bytes.
Matches joined by AND may be met by different cells, but one must meet all of a column's bounds.
HELP SHAPES explains the tests on shapes.

  SELECT name FROM pets WHERE 'p1' <= ROW < 'p5' AND kind = 'cat' OR kind =^ 'rab';
)"},
    {"SHAPES", "choose rows by where their shapes lie", R"(
shape_test = INTERSECTS(column, 'shape') | WITHIN(column, 'shape')
           | (WITHIN_METRES | WITHIN_METERS)(column, longitude, latitude, metres)
           | NEAREST(column, 'shape', k [, METRES | METERS])
           | NOT_A_SHAPE(column [, dimensions])
)",
     R"(
A shape is WKT, WKB, GeoJSON, or a box of 1 to 8 dimensions such as 'BOX(0 0 0, 1 2 3)'.
NEAREST gives the k nearest of the rows that the other predicates keep, nearest first, and
DISPLAY_DISTANCES shows how near. These work without a spatial index, which makes them quick.

  SELECT name FROM homes WHERE WITHIN_METRES(place, -0.1276, 51.5072, 5e3);
  SELECT name FROM homes WHERE NEAREST(place, 'POINT(2.35 48.86)', 3, METRES) DISPLAY_DISTANCES;
)"},
    {"JOIN", "pair the rows of two tables by their shapes", R"(
SELECT (* | (a.* | a.column), ... | COUNT(...)) FROM table [[AS] a] [INNER] JOIN table [[AS] b]
  ON (INTERSECTS | WITHIN)(a.column, b.column) [WHERE predicate {AND predicate}] {option}
)",
     R"(
Each line is the left row, the right row, a column of either and its value. KEYS_ONLY prints
each pair once, and OFFSET, LIMIT and COUNT(*) count pairs. Every column, ROW and TIMESTAMP
starts with its table. The first column of ON is scanned, and the second needs the index.

  SELECT a.name, b.name FROM homes a JOIN homes b ON WITHIN(a.place, b.place) WHERE a.ROW < 'm';
)"},
    {"EXPLAIN", "see how a query runs", R"(
EXPLAIN [ANALYZE] query
)",
     R"(
Runs a SELECT or a join, and in place of its cells prints each plan that its tablets chose,
with the rows examined, the index nodes visited, and the reads that missed the cache.
With NO_INDEX a query always scans, and with USE_INDEX it searches any index that applies.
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
another header, such as #id<tab>name<tab>vet:2024, each line is a row. Gzip and zstd are
unpacked, and '-' is standard input.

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
    {"INDEXES", "find rows by value, qualifier or shape", R"(
definition = INDEX family | QUALIFIER INDEX family | SPATIAL INDEX family [DIMENSIONS n]
REBUILD [VALUE | QUALIFIER | SPATIAL] INDICES table
)",
     R"(
An index changes speed, never results. A family with a spatial one takes only shapes.
ALTER TABLE returns once a new index is built, and warns of old values that are not shapes.
REBUILD does the same for one that was added in another way, or whose ALTER was broken off.

  CREATE TABLE homes (name, place, SPATIAL INDEX place);
  ALTER TABLE homes ADD (INDEX name);
)"},
    {"CREATE TABLE", "define a table", R"(
CREATE TABLE table (definition, ...) {table_option | group_option | family_option}
CREATE TABLE table LIKE table [SPLITS ('row', ...)]

definition    = family {family_option} | [QUALIFIER] INDEX family
              | SPATIAL INDEX family [DIMENSIONS n]
              | ACCESS GROUP group ([family, ...]) {group_option | family_option}
family_option = MAX_VERSIONS n | TTL n [SECONDS | MINUTES | HOURS | DAYS | WEEKS | MONTHS]
              | TIME_ORDER (ASC | DESC) | COUNTER [TRUE | FALSE]
group_option  = IN_MEMORY [TRUE | FALSE] | BLOCKSIZE n | INDEX_NODE_SIZE n | REPLICATION n
              | COMPRESSOR 'none | lz4 | zstd | zlib' | BLOOMFILTER 'none | rows | rows+cols'
table_option  = SPLITS ('row', ...) | TIMESTAMP_UNIT (ns | us | ms | raw)
              | FIXED_TABLETS [TRUE | FALSE] | DELETION_PROTECTION [TRUE | FALSE]
              | CHANGE_STREAM (n [SECONDS | ...] | OFF) | GROUP_COMMIT_INTERVAL n
)",
     R"(
A family takes the options that it lacks from its group, and a group from the table.
TIME_ORDER DESC puts the oldest version first. With FIXED_TABLETS, tablets split, merge and
move only when told to, or when their node goes. With DELETION_PROTECTION, neither the table
nor a family can be dropped. CHANGE_STREAM keeps each write for so long, for stele tail.

  CREATE TABLE pets (name MAX_VERSIONS 1, kind, vet TTL 24 MONTHS, visits COUNTER);
)"},
    {"ALTER TABLE", "change a table's families and groups", R"(
ALTER TABLE table change {change}

change = ADD (definition, ...) | MODIFY (definition, ...) | DROP (family, ...)
       | RENAME COLUMN FAMILY (old, new) | DROP [VALUE | QUALIFIER | SPATIAL] INDEX (family, ...)
       | FIXED_TABLETS [TRUE | FALSE] | DELETION_PROTECTION [TRUE | FALSE]
       | CHANGE_STREAM (n [SECONDS | ...] | OFF)
)",
     R"(
MODIFY replaces all of a family's options. DROP discards its data.

  ALTER TABLE pets ADD (owner) MODIFY (name MAX_VERSIONS 3);
)"},
    {"TABLES", "list, show, rename, compact and drop tables", R"(
SHOW TABLES                  EXISTS TABLE table
SHOW CREATE TABLE table      DESCRIBE TABLE table
RENAME TABLE table TO table  DROP TABLE [IF EXISTS] table [PURGE]
COMPACT TABLE table
)",
     ""},
    {"SNAPSHOTS", "keep a table as it is now, and go back to that", R"(
CREATE SNAPSHOT name OF TABLE table [TTL duration]
CLONE SNAPSHOT name TO table    RESTORE SNAPSHOT name [TO table]
SHOW SNAPSHOTS                  DROP SNAPSHOT [IF EXISTS] name
)",
     R"(
None of these copies data. RESTORE replaces the table, and what it replaced can be undropped.
SHOW prints each snapshot's name and table, when it was taken and expires, and its bytes.
)"},
    {"UNDROP", "bring back a table that was dropped within a day", R"(
UNDROP TABLE table [ID n] [AS table]
SHOW DROPPED TABLES
PURGE DROPPED TABLE table [ID n]
)",
     R"(
Without an ID, UNDROP takes the latest of that name, and PURGE frees the space of them all.
SHOW prints each one's name and ID, how and when it went, when it expires, and its bytes.
)"},
    {"REPLICAS", "watch, compare and promote replicas", R"(
SHOW REPLICA table
CHECKSUM TABLE table
PROMOTE TABLE table
)",
     R"(
`stele replicate` makes a replica. PROMOTE ends that for good, and lets the table take writes.
)"},
    {"NAMESPACES", "arrange tables as in directories", R"(
CREATE NAMESPACE name [IF NOT EXISTS]
DROP NAMESPACE [IF EXISTS] name
USE name
GET LISTING
)",
     R"(
In quotes, the name of a table or namespace may be a path: '/shop/eu/orders', or '../us'.
)"},
    {"OPERATIONS", "limits, pauses, running requests and damaged files", R"(
SHOW LIMITS      SET LIMIT name = 'value'      RESET LIMIT name
SHOW PAUSES      (PAUSE | RESUME) (COMPACTION [OF table] | BALANCING | SPLITTING | MERGING)
SHOW REQUESTS    CANCEL REQUEST 'id'
SHOW ASIDE       SET ASIDE 'file' [DRY_RUN] [FORCE]      RELEASE ASIDE 'file'
CHECK DATABASE
)",
     R"(
Limits and pauses hold on every node, and last through restarts. A limit has the name and
units of its flag.

  SET LIMIT compaction_rate = '32M';
)"},
    {"USERS", "manage users, their rights and their tokens", R"(
CREATE USER user [IF NOT EXISTS]    DROP USER [IF EXISTS] user
SHOW USERS                          SHOW CURRENT USER
GRANT right, ... ON (TABLE table | NAMESPACE name) TO user
REVOKE right, ... ON (TABLE table | NAMESPACE name) FROM user
SHOW GRANTS [FOR user]              SHOW TOKENS [FOR user]
CREATE TOKEN [FOR user]             DROP TOKEN 'id' [FOR user]

right = READ | WRITE | ADMIN | MONITOR
)",
     R"(
A server checks these only with --auth. A grant on a namespace covers all that is below it, and
ADMIN includes the other rights. MONITOR, on the namespace '/', opens the console and /metrics.
A token is shown once, and only its hash is kept.
)"},
    {"QUOTAS", "limit the requests, bytes and storage of a namespace", R"(
SET QUOTA quota = 'value' ON NAMESPACE name
RESET QUOTA quota ON NAMESPACE name
SHOW QUOTAS

quota = request_rate | byte_rate | storage
)",
     R"(
A quota covers all that is below its namespace. Rates are for each second, and a number of
bytes may end in K, M, G or T. Past its storage, a namespace takes only reads and deletes.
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
