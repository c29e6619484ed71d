#include "mysqlsource/connection.h"

#include <errmsg.h>
#include <fmt/format.h>
#include <mysql.h>
#include <mysqld_error.h>

#include <algorithm>
#include <utility>

#include "base/coding.h"
#include "base/errors.h"
#include "base/text.h"
#include "records/source.h"

namespace stele::mysql {
namespace {

using std::chrono::seconds;

// Holds any number or time.
constexpr size_t kFirstBufferBytes = 512;

Status ErrorOf(unsigned number, const char* message, seconds timeout) {
  const std::string text = Printable(message);
  switch (number) {
    case CR_SERVER_LOST:
    case CR_SERVER_GONE_ERROR:
      return Fail(Code::kUnavailable, "{} (it was closed, or silent for the --timeout of {}s)",
                  text, timeout.count());
    case CR_CONNECTION_ERROR:
    case CR_CONN_HOST_ERROR:
    case ER_CONNECTION_KILLED:
    case ER_QUERY_INTERRUPTED:
      return {Code::kUnavailable, text};
    case CR_NET_PACKET_TOO_LARGE:
      return Invalid("the row is longer than {} MiB", records::kMaxRecordBytes >> 20);
    case ER_BAD_DB_ERROR:
    case ER_NO_SUCH_TABLE:
      return {Code::kNotFound, text};
    default:
      return {Code::kFailedPrecondition, text};
  }
}

ResultColumn::Type TypeOf(const MYSQL_FIELD& field) {
  switch (field.type) {
    case MYSQL_TYPE_TIMESTAMP:
      return ResultColumn::Type::kTimestamp;
    case MYSQL_TYPE_DATETIME:
      return ResultColumn::Type::kDateTime;
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_LONGLONG:
      return ResultColumn::Type::kInteger;
    default:
      return ResultColumn::Type::kOther;
  }
}

class PreparedStatement final : public Statement {
 public:
  PreparedStatement(MYSQL* connection, seconds timeout)
      : handle_(mysql_stmt_init(connection), &mysql_stmt_close), timeout_(timeout) {
    STELE_CHECK(handle_ != nullptr);
  }

  Status Prepare(std::string_view sql) {
    if (mysql_stmt_prepare(handle_.get(), sql.data(), sql.size()) != 0) return LastError();
    for (const MYSQL_FIELD& field : fields()) {
      columns_.push_back({.name = field.name,
                          .type = TypeOf(field),
                          .table = {field.db, field.org_table, field.table},
                          .stored_name = field.org_name,
                          .is_indexed = (field.flags & PART_KEY_FLAG) != 0});
    }
    return {};
  }

  const std::vector<ResultColumn>& columns() const override { return columns_; }

  Status Execute(std::span<const std::string_view> parameters) override {
    if (mysql_stmt_param_count(handle_.get()) != parameters.size()) {
      return Invalid("the query has a ? for which there is no value");
    }
    std::vector<MYSQL_BIND> inputs;
    for (const std::string_view parameter : parameters) {
      inputs.push_back({.buffer = const_cast<char*>(parameter.data()),
                        .buffer_length = parameter.size(),
                        .buffer_type = MYSQL_TYPE_STRING});
    }
    if (mysql_stmt_bind_param(handle_.get(), inputs.data()) != 0 ||
        mysql_stmt_execute(handle_.get()) != 0) {
      return LastError();
    }
    if (fields().size() != columns_.size()) {
      return Fail(Code::kConflict, "the columns changed as the query began");
    }
    slots_.resize(columns_.size());
    for (size_t i = 0; i < slots_.size(); ++i) {
      const enum_field_types type = fields()[i].type;
      const bool is_real = type == MYSQL_TYPE_FLOAT || type == MYSQL_TYPE_DOUBLE;
      outputs_.push_back({.length = &slots_[i].length,
                          .is_null = &slots_[i].is_null,
                          .buffer_type = is_real ? type : MYSQL_TYPE_STRING});
      Resize(i, kFirstBufferBytes);
    }
    return BindOutputs();
  }

  Result<bool> Fetch() override {
    // No sooner, since some releases of the connector then zero the lengths of the row at hand.
    if (std::exchange(has_grown_, false)) STELE_RETURN_IF_ERROR(BindOutputs());
    const int outcome = mysql_stmt_fetch(handle_.get());
    if (outcome == MYSQL_NO_DATA) return false;
    if (outcome != 0 && outcome != MYSQL_DATA_TRUNCATED) return LastError();
    for (unsigned i = 0; i < slots_.size(); ++i) {
      Slot& slot = slots_[i];
      if (slot.is_null != 0) continue;
      if (outputs_[i].buffer_type == MYSQL_TYPE_FLOAT) {
        Spell<float>(slot);
      } else if (outputs_[i].buffer_type == MYSQL_TYPE_DOUBLE) {
        Spell<double>(slot);
      } else if (slot.length > slot.bytes.size()) {
        Resize(i, slot.length + slot.length / 4);
        if (mysql_stmt_fetch_column(handle_.get(), &outputs_[i], i, 0) != 0) return LastError();
        has_grown_ = true;
      }
    }
    return true;
  }

  std::optional<std::string_view> value(size_t column) const override {
    const Slot& slot = slots_[column];
    if (slot.is_null != 0) return std::nullopt;
    return std::string_view(slot.bytes.data(), slot.length);
  }

 private:
  struct Slot {
    std::string bytes;
    size_t length = 0;
    my_bool is_null = 0;
  };

  // In the fewest digits that read back as the same number.
  template <typename Real>
  static void Spell(Slot& slot) {
    char* const text = slot.bytes.data();
    slot.length = static_cast<size_t>(fmt::format_to(text, "{}", LoadFixed<Real>(text)) - text);
  }

  std::span<const MYSQL_FIELD> fields() const {
    return {mariadb_stmt_fetch_fields(handle_.get()), mysql_stmt_field_count(handle_.get())};
  }

  void Resize(size_t column, size_t bytes) {
    slots_[column].bytes.resize(bytes);
    outputs_[column].buffer = slots_[column].bytes.data();
    outputs_[column].buffer_length = bytes;
  }

  Status BindOutputs() {
    return mysql_stmt_bind_result(handle_.get(), outputs_.data()) == 0 ? Status() : LastError();
  }

  Status LastError() const {
    // The connector sets no error when a fetch times out.
    if (mysql_stmt_errno(handle_.get()) == 0) {
      return ErrorOf(CR_SERVER_LOST, "Lost connection to server during query", timeout_);
    }
    return ErrorOf(mysql_stmt_errno(handle_.get()), mysql_stmt_error(handle_.get()), timeout_);
  }

  std::vector<ResultColumn> columns_;
  std::vector<Slot> slots_;
  std::vector<MYSQL_BIND> outputs_;
  bool has_grown_ = false;  // Since outputs_ was bound.
  std::unique_ptr<MYSQL_STMT, decltype(&mysql_stmt_close)> handle_;
  seconds timeout_;
};

}  // namespace

std::string QuotedName(std::string_view name) {
  std::string text = "`";
  for (const char c : name) text.append(c == '`' ? 2 : 1, c);
  return text + '`';
}

Connection::Connection(seconds timeout)
    : handle_(mysql_init(nullptr), &mysql_close), timeout_(timeout) {
  STELE_CHECK(handle_ != nullptr);
}

Result<Connection> Connection::Open(const Url& url, const std::optional<std::string>& ca_file,
                                    std::chrono::milliseconds timeout) {
  // The connector takes 0 for no limit, and counts milliseconds in an int.
  Connection connection(
      std::clamp<seconds>(std::chrono::ceil<seconds>(timeout), seconds(1), std::chrono::days(24)));
  MYSQL* const handle = connection.handle_.get();
  const auto set = [handle](mysql_option option, const void* value) {
    STELE_CHECK(mysql_options(handle, option, value) == 0);
  };
  const unsigned protocol = MYSQL_PROTOCOL_TCP;
  const unsigned off = 0;
  const auto wait = static_cast<unsigned>(connection.timeout_.count());
  set(MYSQL_OPT_PROTOCOL, &protocol);
  set(MYSQL_OPT_LOCAL_INFILE, &off);  // Or the server could ask for any file of ours.
  set(MYSQL_SET_CHARSET_NAME, "utf8mb4");
  set(MYSQL_OPT_MAX_ALLOWED_PACKET, &records::kMaxRecordBytes);
  set(MYSQL_OPT_CONNECT_TIMEOUT, &wait);
  set(MYSQL_OPT_READ_TIMEOUT, &wait);
  set(MYSQL_OPT_WRITE_TIMEOUT, &wait);
  if (ca_file) {
    const my_bool on = 1;
    set(MYSQL_OPT_SSL_CA, ca_file->c_str());
    set(MYSQL_OPT_SSL_ENFORCE, &on);
    set(MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &on);
  }
  // Given no password, the connector takes MYSQL_PWD.
  if (mysql_real_connect(handle, url.server.host.c_str(), url.user.c_str(),
                         url.password ? url.password->c_str() : nullptr, url.database.c_str(),
                         url.server.port, nullptr, 0) == nullptr) {
    return connection.LastError();
  }
  // A server may be set to ignore the character set of the handshake.
  STELE_RETURN_IF_ERROR(connection.Run("SET NAMES utf8mb4"));
  return connection;
}

Status Connection::Run(std::string_view sql) {
  return mysql_real_query(handle_.get(), sql.data(), sql.size()) == 0 ? Status() : LastError();
}

Result<Connection::Rows> Connection::Query(std::string_view sql,
                                           std::span<const std::string_view> parameters) {
  STELE_ASSIGN_OR_RETURN(const std::unique_ptr<Statement> statement, Prepare(sql));
  STELE_RETURN_IF_ERROR(statement->Execute(parameters));
  Rows rows;
  while (true) {
    STELE_ASSIGN_OR_RETURN(const bool found, statement->Fetch());
    if (!found) return rows;
    std::vector<std::string>& row = rows.emplace_back();
    for (size_t i = 0; i < statement->columns().size(); ++i) {
      row.emplace_back(statement->value(i).value_or(""));
    }
  }
}

Result<std::unique_ptr<Statement>> Connection::Prepare(std::string_view sql) {
  auto statement = std::make_unique<PreparedStatement>(handle_.get(), timeout_);
  STELE_RETURN_IF_ERROR(statement->Prepare(sql));
  return statement;
}

unsigned Connection::warnings() const { return mysql_warning_count(handle_.get()); }

Status Connection::LastError() const {
  return ErrorOf(mysql_errno(handle_.get()), mysql_error(handle_.get()), timeout_);
}

}  // namespace stele::mysql
