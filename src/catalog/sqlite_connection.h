// SQLite's C interface, with Status for its errors.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include "stele/status.h"

struct sqlite3;
struct sqlite3_stmt;

namespace stele {

// For one thread at a time. Errors name the file.
class SqliteConnection {
 public:
  // Bytes are stored as a blob, and a number as the signed one with the same bits.
  using Value = std::variant<std::string_view, uint64_t>;

  // One row of a result. A value of another type is converted.
  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    std::string Bytes(int column) const;
    uint64_t Number(int column) const;

   private:
    sqlite3_stmt* statement_;
  };
  using Visitor = std::function<Status(const Row&)>;

  static Result<SqliteConnection> Open(const std::string& path, bool create, const char* vfs);

  const std::string& path() const { return path_; }

  // Runs one statement, with `values` for its question marks.
  Status Run(const char* sql, std::initializer_list<Value> values = {}, const Visitor& visit = {});
  // The first column of the last row.
  Result<std::string> QueryText(const char* sql);
  // Commits what `body` runs, or rolls it back on any error.
  Status InTransaction(const std::function<Status()>& body);
  // Makes later statements read the file again.
  void DropCache();

 private:
  SqliteConnection(std::string path, sqlite3* handle);
  Status ErrorOf(int code) const;

  std::string path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace stele
