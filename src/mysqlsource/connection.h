// Statements and their rows, over MariaDB Connector/C. Each object is for one thread at a time.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mysqlsource/url.h"
#include "stele/status.h"

struct st_mysql;

namespace stele::mysql {

// `name` as an identifier, in any SQL mode.
std::string QuotedName(std::string_view name);

struct ResultColumn {
  enum class Type : uint8_t { kOther, kTimestamp, kDateTime, kInteger };
  struct Table {
    std::string database;
    std::string name;
    std::string alias;

    auto operator<=>(const Table&) const = default;
  };

  std::string name;
  Type type = Type::kOther;
  // Where it is stored. For an expression, these are empty.
  Table table;
  std::string stored_name;
  bool is_indexed = false;
};

// Rows come in the binary protocol, because the text protocol rounds a FLOAT to six digits.
class Statement {
 public:
  virtual ~Statement() = default;

  // Known before it runs. None unless it returns rows.
  virtual const std::vector<ResultColumn>& columns() const = 0;
  virtual Status Execute(std::span<const std::string_view> parameters) = 0;
  // Reads one row from the network. False once the server has said that there are no more.
  virtual Result<bool> Fetch() = 0;
  // As text, or the bytes of a binary type, or nothing for NULL. It lasts until the next Fetch.
  virtual std::optional<std::string_view> value(size_t column) const = 0;
};

class Connection {
 public:
  // NULL is empty here.
  using Rows = std::vector<std::vector<std::string>>;

  // Over TCP, in utf8mb4. `timeout` bounds the connecting, and each silence of the server.
  static Result<Connection> Open(const Url& url, const std::optional<std::string>& ca_file,
                                 std::chrono::milliseconds timeout);

  // For a statement that returns no rows.
  Status Run(std::string_view sql);
  // For one that returns a few.
  Result<Rows> Query(std::string_view sql, std::span<const std::string_view> parameters = {});
  // A statement that is destroyed before its connection first reads all its rows.
  Result<std::unique_ptr<Statement>> Prepare(std::string_view sql);

  // How many the last statement drew.
  unsigned warnings() const;

 private:
  explicit Connection(std::chrono::seconds timeout);
  Status LastError() const;

  std::unique_ptr<st_mysql, void (*)(st_mysql*)> handle_;
  std::chrono::seconds timeout_;
};

}  // namespace stele::mysql
