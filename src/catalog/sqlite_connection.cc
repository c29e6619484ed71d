#include "catalog/sqlite_connection.h"

#include <sqlite3.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "base/errors.h"

namespace stele {
namespace {

Code CodeOf(int sqlite_code) {
  switch (sqlite_code) {
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    case SQLITE_ERROR:  // Our statements are sound, so the file's tables are not.
      return Code::kCorruption;
    case SQLITE_BUSY:
      return Code::kUnavailable;
    default:
      return Code::kIoError;
  }
}

int Bind(sqlite3_stmt* statement, int index, const SqliteConnection::Value& value) {
  if (const auto* bytes = std::get_if<std::string_view>(&value)) {
    // A null pointer would bind NULL.
    const char* data = bytes->empty() ? "" : bytes->data();
    return sqlite3_bind_blob64(statement, index, data, bytes->size(), SQLITE_STATIC);
  }
  return sqlite3_bind_int64(statement, index, static_cast<int64_t>(std::get<uint64_t>(value)));
}

}  // namespace

std::string SqliteConnection::Row::Bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data, data + sqlite3_column_bytes(statement_, column)};
}

uint64_t SqliteConnection::Row::Number(int column) const {
  return static_cast<uint64_t>(sqlite3_column_int64(statement_, column));
}

SqliteConnection::SqliteConnection(std::string path, sqlite3* handle)
    : path_(std::move(path)), handle_(handle, sqlite3_close) {}

Result<SqliteConnection> SqliteConnection::Open(const std::string& path, bool create,
                                                const char* vfs) {
  // Debian's SQLite takes any name that starts with "file:" for a URI.
  const std::string name = path.starts_with("file:") ? "./" + path : path;
  const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (create ? SQLITE_OPEN_CREATE : 0);
  sqlite3* handle = nullptr;
  const int code = sqlite3_open_v2(name.c_str(), &handle, flags, vfs);
  SqliteConnection connection(path, handle);
  if (code == SQLITE_CANTOPEN && sqlite3_system_errno(handle) == ENOENT) {
    return SystemError(ENOENT, "cannot open " + path);
  }
  if (code != SQLITE_OK) return connection.ErrorOf(code);
  return connection;
}

Status SqliteConnection::Run(const char* sql, std::initializer_list<Value> values,
                             const Visitor& visit) {
  sqlite3_stmt* statement = nullptr;
  int code = sqlite3_prepare_v2(handle_.get(), sql, -1, &statement, nullptr);
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(statement, sqlite3_finalize);
  int index = 0;
  for (const Value& value : values) {
    if (code == SQLITE_OK) code = Bind(statement, ++index, value);
  }
  if (code != SQLITE_OK) return ErrorOf(code);
  while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
    if (visit) STELE_RETURN_IF_ERROR(visit(Row(statement)));
  }
  return code == SQLITE_DONE ? Status() : ErrorOf(code);
}

Result<std::string> SqliteConnection::QueryText(const char* sql) {
  std::string text;
  STELE_RETURN_IF_ERROR(Run(sql, {}, [&text](const Row& row) {
    text = row.Bytes(0);
    return Status();
  }));
  return text;
}

Status SqliteConnection::InTransaction(const std::function<Status()>& body) {
  STELE_RETURN_IF_ERROR(Run("BEGIN IMMEDIATE"));
  Status status = body();
  if (status.ok()) status = Run("COMMIT");
  // After some errors, SQLite has rolled back by itself.
  if (sqlite3_get_autocommit(handle_.get()) == 0) STELE_RETURN_IF_ERROR(Run("ROLLBACK"));
  return status;
}

void SqliteConnection::DropCache() { sqlite3_db_release_memory(handle_.get()); }

Status SqliteConnection::ErrorOf(int code) const {
  std::string cause = sqlite3_errmsg(handle_.get());
  const int error = sqlite3_system_errno(handle_.get());
  if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && error != 0) {
    cause += ": " + std::generic_category().message(error);
  }
  // A message about a damaged file may repeat bytes of it.
  return Fail(CodeOf(code), "{}: {}", path_,
              CodeOf(code) == Code::kCorruption ? "SQLite reports " + Quoted(cause) : cause);
}

}  // namespace stele
