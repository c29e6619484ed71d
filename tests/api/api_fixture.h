// A real engine, reached in each of the two ways that the API offers.
#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <memory>
#include <string>

#include "engine/directory.h"
#include "rpc/server.h"
#include "stele/stele.h"
#include "support/assertions.h"
#include "support/scratch_directory.h"

namespace stele::test {

enum class Access : uint8_t { kOpen, kConnect };
inline void PrintTo(Access access, std::ostream* out) {
  *out << (access == Access::kOpen ? "Open" : "Connect");
}

// A cell is "family:qualifier=value", with a number for 8 bytes that start as small ones do.
std::string Text(const Result<Row>& row);
// The same with "@timestamp" after each qualifier.
std::string Stamped(const Result<Row>& row);
// "key: cells" for each row, or an error, with "; " between.
std::string Text(Scanner scan);
// The keys, or an error, with spaces between.
std::string Keys(Scanner scan);
// A key that sorts as `number` does.
inline std::string Key(int number) { return fmt::format("k{:06}", number); }

// Starts with the table "t", which has the plain families "f" and "e" and the counters "n".
class Api : public testing::TestWithParam<Access> {
 protected:
  Api();

  const Database& db() const { return *db_; }
  const Table& table() const { return *table_; }
  static TableSchema UsualSchema();

  // Lets go of the fixture's handles. A server stays up.
  void DropHandles();
  // Closes the engine and opens it again, taking up any change to `options_`.
  void Reopen();
  // Stops the server and its engine, and starts them on the same port. Handles stay.
  void RestartServer();
  // The server hangs up instead of answering the `nth` write from now.
  void LoseReply(int nth = 1);
  // Writes Key(0) and up, each with its key, padded to `value_bytes`, in f:q.
  void Fill(int rows, size_t value_bytes = 0) const;

  const ScratchDirectory directory_;
  Options options_;

 private:
  void StartServer(uint16_t port);
  Database Reach();

  std::unique_ptr<Directory> served_;
  std::unique_ptr<rpc::Server> server_;
  std::unique_ptr<Database> db_;
  std::unique_ptr<Table> table_;
};

// For what only a connection does.
class Connected : public Api {};

}  // namespace stele::test
