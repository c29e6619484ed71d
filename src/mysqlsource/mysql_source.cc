#include "mysqlsource/mysql_source.h"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <set>
#include <utility>

#include "base/coding.h"
#include "base/errors.h"
#include "base/text.h"
#include "mysqlsource/catch_up.h"
#include "mysqlsource/connection.h"
#include "mysqlsource/tables.h"

namespace stele::mysql {
namespace {

// The server's defaults must not cut the result short, nor end it while we sort and spill. Each of
// the last two settings is for the one kind of server that reads its comment.
constexpr std::string_view kSessionSettings =
    "SET time_zone = '+00:00', net_write_timeout = 86400, sql_big_selects = 1, "
    "sql_select_limit = 18446744073709551615 "
    "/*M!100101 , max_statement_time = 0 */ /*!50708 , max_execution_time = 0 */";

// Errs towards yes. The server describes a derived table's columns as those of any stored table
// that has its name.
bool HasSubquery(std::string sql) {
  std::ranges::transform(sql, sql.begin(), ToUpper);
  return sql.find("SELECT") != sql.rfind("SELECT");
}

void AppendCsvField(std::string_view value, std::string& text) {
  text += '"';
  for (const char c : value) text.append(c == '"' ? 2 : 1, c);
  text += '"';
}

// For each column of each row:  varint (0 for NULL, or 1 + its length) | bytes
class RowChunk final : public records::Chunk {
 public:
  RowChunk(std::string_view source, const records::Outline& outline, uint64_t first_row,
           std::string bytes)
      : source_(source), outline_(outline), first_row_(first_row), bytes_(std::move(bytes)) {}

  Status Parse(records::FieldSink& sink) override {
    std::vector<records::Field> fields;
    ByteReader reader(bytes_);
    for (uint64_t row = first_row_; !reader.empty(); ++row) {
      const std::string_view from_here = reader.rest();
      fields.clear();
      for (const records::FieldName& name : outline_.names) {
        if (const uint64_t head = reader.Varint(); head != 0) {
          fields.push_back({records::kMainFamily, name.qualifier, reader.Bytes(head - 1)});
        }
      }
      const std::string_view bytes = from_here.substr(0, from_here.size() - reader.rest().size());
      STELE_RETURN_IF_ERROR(sink.Take({.origin = {source_, row, bytes}, .fields = fields}));
    }
    return {};
  }

  // As CSV.
  std::string TextOf(const records::Origin& origin) const override {
    std::string text;
    for (ByteReader reader(origin.text); !reader.empty();) {
      if (const uint64_t head = reader.Varint(); head != 0) {
        AppendCsvField(reader.Bytes(head - 1), text);
      }
      if (!reader.empty()) text += ',';
    }
    return text;
  }

 private:
  std::string_view source_;
  const records::Outline& outline_;
  uint64_t first_row_;
  std::string bytes_;
};

class RowStream final : public records::ChunkSource {
 public:
  RowStream(Connection connection, std::string name, records::Warn warn)
      : connection_(std::move(connection)), name_(std::move(name)), warn_(std::move(warn)) {
    outline_.format = "MySQL";
  }

  // Takes the snapshot, and starts the query.
  Status Start(const Url& url, const SourceOptions& options) {
    STELE_RETURN_IF_ERROR(connection_.Run(kSessionSettings));
    // For the session, since a statement that commits would end a transaction's own limit.
    STELE_RETURN_IF_ERROR(
        connection_.Run("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"));
    STELE_ASSIGN_OR_RETURN(std::string sql, options.query ? PlanQuery(*options.query)
                                                          : PlanTable(url.database, url.table));
    std::optional<std::string> changed_column = options.changed_column;
    if (const auto& dating = options.timestamp_column;
        !changed_column && dating && FindChangedColumn(statement_->columns(), *dating).ok()) {
      changed_column = dating;
    }
    if (options.since && !changed_column) {
      return Invalid("--since needs --changed-column, the column that says when a row changed");
    }
    if (changed_column) {
      STELE_ASSIGN_OR_RETURN(const ResultColumn changed,
                             FindChangedColumn(statement_->columns(), *changed_column));
      STELE_ASSIGN_OR_RETURN(next_since_, NextSince(connection_, changed, warn_));
      if (options.since) {
        if (*options.since > std::chrono::floor<std::chrono::milliseconds>(
                                 std::chrono::system_clock::now().time_since_epoch())) {
          warn_(
              "--since is in the future, so the rows changed until then are not copied. A number "
              "counts milliseconds");
        }
        // The line break ends a comment that the query may end with.
        if (options.query) sql = "SELECT * FROM (" + sql + "\n) AS changed";
        sql += " WHERE " + ChangedSince(changed, *options.since);
        estimated_rows_ = 0;
      }
    }
    STELE_RETURN_IF_ERROR(connection_.Run("START TRANSACTION WITH CONSISTENT SNAPSHOT"));
    STELE_ASSIGN_OR_RETURN(statement_, connection_.Prepare(sql));
    for (const ResultColumn& column : statement_->columns()) {
      if (!outline_.names.empty()) outline_.prologue += ',';
      AppendCsvField(column.name, outline_.prologue);
      outline_.names.push_back(InMainFamily(column.name));
    }
    return statement_->Execute({});
  }

  std::optional<std::chrono::milliseconds> next_since() const { return next_since_; }
  const records::Outline& outline() const override { return outline_; }

  Result<std::unique_ptr<records::Chunk>> Next() override {
    const uint64_t first_row = rows_ + 1;
    std::string bytes;
    while (!ended_ && bytes.size() < records::kChunkBytes) {
      // Asked again after an error, the connector would report the end of the rows.
      STELE_RETURN_IF_ERROR(failure_);
      failure_ = ReadRow(bytes).WithContext(name_);
    }
    STELE_RETURN_IF_ERROR(failure_);
    if (bytes.empty()) return nullptr;
    return std::make_unique<RowChunk>(name_, outline_, first_row, std::move(bytes));
  }

  std::optional<double> FractionRead() const override {
    if (ended_) return 1.0;
    if (estimated_rows_ == 0) return std::nullopt;
    return std::min(0.99, static_cast<double>(rows_) / static_cast<double>(estimated_rows_));
  }

 private:
  static records::FieldName InMainFamily(const std::string& column) {
    return {std::string(records::kMainFamily), column};
  }

  // These two return the SQL, which they leave prepared.
  Result<std::string> PlanTable(const std::string& database, const std::string& table) {
    STELE_ASSIGN_OR_RETURN(const TableFacts facts, Describe(database, table));
    // With `*`, a column that the user may not read is an error, and is not just left out.
    std::string sql = "SELECT *";
    for (const std::string& column : facts.invisible_columns) sql += ", " + QuotedName(column);
    sql += " FROM " + QuotedName(table);
    STELE_ASSIGN_OR_RETURN(statement_, connection_.Prepare(sql));
    const std::vector<ResultColumn>& columns = statement_->columns();
    for (const std::string& part : facts.key) {
      // The key of a table with system versioning ends with a column that no list shows.
      if (std::ranges::count(columns, part, &ResultColumn::name) == 0) continue;
      outline_.key.push_back(InMainFamily(part));
    }
    estimated_rows_ = facts.estimated_rows;
    return sql;
  }

  Result<std::string> PlanQuery(std::string sql) {
    sql.erase(sql.find_last_not_of("; \t\r\n") + 1);
    STELE_ASSIGN_OR_RETURN(statement_, connection_.Prepare(sql));
    const std::vector<ResultColumn>& columns = statement_->columns();
    if (columns.empty()) return Invalid("--query must be a SELECT that returns rows");
    std::set<std::string_view> names;
    std::set<std::pair<std::string, std::string>> tables;
    for (const ResultColumn& column : columns) {
      if (!names.insert(column.name).second) {
        return Invalid("the query has two columns named {}; rename one with AS",
                       Quoted(column.name));
      }
      if (!column.table.database.empty()) tables.emplace(column.table.database, column.table.name);
    }
    for (const auto& [database, table] : tables) {
      STELE_ASSIGN_OR_RETURN(const TableFacts facts, Describe(database, table));
      if (HasSubquery(sql)) continue;
      for (const std::string& part : KeyAmong(columns, facts.key)) {
        outline_.key.push_back(InMainFamily(part));
      }
    }
    return sql;
  }

  Result<TableFacts> Describe(const std::string& database, const std::string& table) {
    STELE_ASSIGN_OR_RETURN(TableFacts facts, DescribeTable(connection_, database, table));
    if (!facts.engine.empty() && !facts.has_snapshots) {
      warn_(
          fmt::format("table {} is in {}, which has no snapshots: while it is read, its writers "
                      "may have to wait, or their changes may show",
                      Quoted(table), Printable(facts.engine)));
    }
    return facts;
  }

  Status ReadRow(std::string& bytes) {
    const Result<bool> found = statement_->Fetch();
    if (!found.ok()) return found.status().WithContext(fmt::format("row {}", rows_ + 1));
    if (!*found) {
      ended_ = true;
      return Finish();
    }
    ++rows_;
    for (size_t i = 0; i < outline_.names.size(); ++i) {
      const std::optional<std::string_view> value = statement_->value(i);
      PutVarint(bytes, value ? value->size() + 1 : 0);
      if (value) bytes += *value;
    }
    return {};
  }

  Status Finish() {
    if (const unsigned count = connection_.warnings(); count != 0) {
      warn_(
          fmt::format("the query drew {} warning(s) from the server, as when a value is cut "
                      "short; run it in a client to see them",
                      count));
    }
    // The source need not keep old versions and locks while the rows are loaded.
    return connection_.Run("COMMIT");
  }

  // Before the connection, so that an import that stops early does not read the remaining rows.
  std::unique_ptr<Statement> statement_;
  Connection connection_;
  const std::string name_;
  const records::Warn warn_;
  records::Outline outline_;
  std::optional<std::chrono::milliseconds> next_since_;
  uint64_t estimated_rows_ = 0;
  uint64_t rows_ = 0;
  bool ended_ = false;
  Status failure_;
};

Result<std::string> ReadPassword(const std::string& path) {
  std::ifstream file(path);
  std::string line;
  if (!std::getline(file, line) && !file.eof()) {
    return SystemError(errno, "cannot read " + Printable(path));
  }
  if (line.ends_with('\r')) line.pop_back();
  return line;
}

}  // namespace

Result<OpenedSource> Open(std::string_view url_text, const SourceOptions& options) {
  STELE_ASSIGN_OR_RETURN(Url url, ParseUrl(url_text));
  if (url.table.empty() != options.query.has_value()) {
    return Invalid("{}: give either a table in the URL or --query", url.shown);
  }
  if (options.password_file && !url.password) {
    STELE_ASSIGN_OR_RETURN(url.password, ReadPassword(*options.password_file));
  }
  Result<Connection> connection = Connection::Open(url, options.ca_file, options.timeout);
  STELE_RETURN_IF_ERROR(connection.status().WithContext(url.shown));
  auto rows = std::make_unique<RowStream>(std::move(*connection), url.shown, options.warn);
  STELE_RETURN_IF_ERROR(rows->Start(url, options).WithContext(url.shown));
  const std::optional<std::chrono::milliseconds> next_since = rows->next_since();
  return OpenedSource{std::move(rows), url.shown, url.table, next_since};
}

}  // namespace stele::mysql
