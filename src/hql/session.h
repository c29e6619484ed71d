// Runs HQL against a database.
#pragma once

#include <cctz/time_zone.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "hql/ast.h"
#include "hql/host.h"
#include "hql/result_sink.h"
#include "hql/source.h"
#include "hql/transaction_block.h"
#include "stele/database.h"

namespace stele::hql {

struct Summary {
  std::optional<uint64_t> cells;  // Read or written, by the statements that do either.
};

// All that lasts between statements is the current namespace, and perhaps a transaction, which
// is rolled back if it is left open. For one thread at a time.
class Session {
 public:
  // Calendar times are read and written in `zone`.
  Session(Database db, cctz::time_zone zone) : db_(std::move(db)), zone_(zone) {}

  // `statement` is what Parse made of `source`. A ShellCommand is refused: it is the caller's job.
  Result<Summary> Execute(const Source& source, const Statement& statement, Host& host,
                          ResultSink& sink);
  // For a statement that failed outside Execute. An open transaction can then no longer commit.
  void NoteFailure() { block_.Fail(); }

  // As USE, but it does not look whether the namespace exists.
  void set_current_namespace(std::string_view path);

  // As Transaction::id. Empty if none is open.
  TransactionId transaction_id();
  TransactionBlock::State transaction_state() const { return block_.state(); }
  const Database& database() const { return db_; }
  const cctz::time_zone& zone() const { return zone_; }
  const std::string& current_namespace() const { return namespace_; }

 private:
  Database db_;
  cctz::time_zone zone_;
  std::string namespace_ = "/";
  TransactionBlock block_;
};

}  // namespace stele::hql
