#include "hql/parser.h"

#include "base/text.h"
#include "hql/controls.h"
#include "hql/grammar.h"
#include "hql/splitter.h"

namespace stele::hql {
namespace {

using Command = PathCommand::Kind;

constexpr int64_t kMaxExitStatus = 255;
constexpr std::chrono::milliseconds kMaxPause = std::chrono::years(1);

PathCommand OnTable(TokenReader& in, Command kind) { return {kind, in.Name("a table name")}; }

bool AcceptNamespace(TokenReader& in) { return in.Accept("NAMESPACE") || in.Accept("DATABASE"); }

Statement::Body ParseCreate(TokenReader& in) {
  if (in.Is("SCANNER")) in.FailUnsupported(in.offset(), "CREATE SCANNER");
  if (in.Accept("TABLE")) return ParseCreateTable(in);
  if (in.Is("INDEX") || (!in.Is("NAMESPACE") && !in.Is("DATABASE") && in.Is("INDEX", 1))) {
    in.Fail(in.offset(), "write ALTER TABLE table ADD ([QUALIFIER | SPATIAL] INDEX family)");
  }
  if (!AcceptNamespace(in)) in.FailExpecting("TABLE or NAMESPACE");
  if (in.Is("IF") && in.Is("NOT", 1)) in.Fail(in.offset(), "IF NOT EXISTS goes after the name");
  PathCommand command{Command::kCreateNamespace, in.Name("a namespace name")};
  command.conditional = in.Accept("IF");
  if (command.conditional) {
    in.Expect("NOT");
    in.Expect("EXISTS");
  }
  return command;
}

Statement::Body ParseDrop(TokenReader& in) {
  if (in.Is("RANGE")) in.FailUnsupported(in.offset(), "DROP RANGE");
  if (in.Is("INDEX")) {
    in.Fail(in.offset(), "write ALTER TABLE table DROP [QUALIFIER | SPATIAL] INDEX (family)");
  }
  const bool table = in.Accept("TABLE");
  if (!table && !AcceptNamespace(in)) in.FailExpecting("TABLE or NAMESPACE");
  PathCommand command{table ? Command::kDropTable : Command::kDropNamespace};
  command.conditional = in.AcceptBoth("IF", "EXISTS");
  command.path = in.Name(table ? "a table name" : "a namespace name");
  if (in.Is("IF")) in.Fail(in.offset(), "IF EXISTS goes before the name");
  if (table && in.Accept("PURGE")) {
    return SnapshotCommand{.kind = SnapshotCommand::Kind::kDropAndPurge,
                           .name = command.path,
                           .conditional = command.conditional};
  }
  return command;
}

PathCommand ParseShow(TokenReader& in) {
  if (in.Accept("TABLES")) return {Command::kShowTables};
  if (in.Accept("REPLICA")) return OnTable(in, Command::kShowReplica);
  if (!in.Accept("CREATE")) in.FailExpecting("TABLES, REPLICA or CREATE TABLE");
  in.Expect("TABLE");
  return OnTable(in, Command::kShowCreateTable);
}

PathCommand ParseDescribe(TokenReader& in) {
  in.Expect("TABLE");
  if (in.Is("WITH") && in.Is("IDS", 1)) in.FailUnsupported(in.offset(), "WITH IDS");
  return OnTable(in, Command::kShowCreateTable);
}

void SkipCompactionType(TokenReader& in) {
  if (!in.AcceptOption("TYPE")) return;
  in.Accept("=");
  do {
    in.Name("a type of compaction");
  } while (in.Accept("|"));
}

PathCommand ParseCompact(TokenReader& in) {
  SkipCompactionType(in);
  if (in.Is("RANGES")) in.FailUnsupported(in.offset(), "COMPACT RANGES");
  in.Expect("TABLE");
  const PathCommand command = OnTable(in, Command::kCompactTable);
  SkipCompactionType(in);
  return command;
}

BuildIndexes ParseRebuild(TokenReader& in) {
  const IndexKind kind = ParseIndexKind(in).value_or(IndexKind::kSpatial);
  if (!in.Accept("INDEXES")) in.Expect("INDICES");
  return {in.Name("a table name"), kind == IndexKind::kSpatial};
}

RenameTable ParseRename(TokenReader& in) {
  in.Expect("TABLE");
  const Text from = in.Name("a table name");
  in.Expect("TO");
  return {from, in.Name("a table name")};
}

TransactionCommand WithNoiseWord(TokenReader& in, TransactionCommand command) {
  in.Accept("TRANSACTION");
  return command;
}

ShellCommand ParseExit(TokenReader& in) {
  return {.exit_status = in.AtEnd() ? 0 : static_cast<int>(in.Number("EXIT", kMaxExitStatus))};
}

ShellCommand ParseSource(TokenReader& in) {
  const bool bare = !in.AtEnd() && in.Peek().kind != Token::Kind::kString;
  return {.kind = ShellCommand::Kind::kSource,
          .file = bare ? in.TakeRest() : in.String("a file name")};
}

ShellCommand ParsePause(TokenReader& in) {
  const Text seconds = in.Decimal("a number of seconds");
  const std::chrono::milliseconds pause(ParseScaled(seconds.text, 1000).value_or(INT64_MAX));
  if (pause > kMaxPause) in.Fail(seconds.offset, "PAUSE can last at most a year");
  return {.kind = ShellCommand::Kind::kPause, .pause = pause};
}

Statement::Body ParseBody(TokenReader& in) {
  if (in.Accept("INSERT")) return ParseInsert(in);
  if (in.Accept("SELECT")) return ParseSelect(in);
  if (in.Accept("EXPLAIN")) return ParseExplain(in);
  if (in.Accept("DELETE")) return ParseDelete(in);
  if (in.Accept("LOAD")) return ParseLoad(in);
  if (in.Accept("DUMP")) return ParseDump(in);
  if (const std::optional<ControlCommand> control = ParseControl(in)) return *control;
  if (const std::optional<SnapshotCommand> command = ParseSnapshotCommand(in)) return *command;
  if (const std::optional<AccessCommand> command = ParseAccessCommand(in)) return *command;
  if (in.Accept("CREATE")) return ParseCreate(in);
  if (in.Accept("ALTER")) return ParseAlterTable(in);
  if (in.Accept("DROP")) return ParseDrop(in);
  if (in.Accept("RENAME")) return ParseRename(in);
  if (in.Accept("SHOW")) return ParseShow(in);
  if (in.Accept("DESCRIBE")) return ParseDescribe(in);
  if (in.Accept("COMPACT")) return ParseCompact(in);
  if (in.Accept("REBUILD")) return ParseRebuild(in);
  if (in.Accept("BEGIN")) return WithNoiseWord(in, TransactionCommand::kBegin);
  if (in.Accept("COMMIT")) return WithNoiseWord(in, TransactionCommand::kCommit);
  if (in.Accept("ROLLBACK")) return WithNoiseWord(in, TransactionCommand::kRollback);
  if (in.Accept("START")) {
    in.Expect("TRANSACTION");
    return TransactionCommand::kBegin;
  }
  if (in.Accept("USE")) return PathCommand{Command::kUse, in.Name("a namespace name")};
  if (in.Accept("GET")) {
    in.Expect("LISTING");
    return PathCommand{Command::kGetListing};
  }
  if (in.Accept("EXISTS")) {
    in.Expect("TABLE");
    return OnTable(in, Command::kExistsTable);
  }
  if (in.Accept("PROMOTE")) {
    in.Expect("TABLE");
    return OnTable(in, Command::kPromoteTable);
  }
  if (in.Accept("CHECKSUM")) {
    in.Expect("TABLE");
    return OnTable(in, Command::kChecksumTable);
  }
  if (in.Accept("HELP")) return Help{in.TakeRest()};
  if (in.Accept("QUIT")) return ShellCommand();
  if (in.Accept("EXIT")) return ParseExit(in);
  if (in.Accept("SOURCE")) return ParseSource(in);
  if (in.Accept("PAUSE")) return ParsePause(in);
  in.RefuseUnsupported({"BALANCE", "STOP", "SET", "STATUS", "SHUTDOWN", "CLOSE", "HEAPCHECK",
                        "DESTROY", "FETCH", "UPDATE", "REPLAY", "WAIT", "SYSTEM"});
  in.FailExpecting("a statement (HELP lists them)");
  return {};
}

}  // namespace

Result<Statement> Parse(const Source& source, const std::vector<Parameter>* parameters) {
  if (source.text.size() > kMaxStatementBytes) {
    return source.Error(0, "a statement can have at most {} MiB", kMaxStatementBytes >> 20);
  }
  Statement statement;
  TokenReader in(source, statement.store, parameters);
  statement.body = ParseBody(in);
  if (!in.AtEnd()) in.FailExpecting("the end of the statement");
  STELE_RETURN_IF_ERROR(in.status());
  if (parameters != nullptr && in.parameters_used() != parameters->size()) {
    return Invalid("the request has {}, but the statement takes {}; a ? in quotes is only text",
                   Counted(parameters->size(), "parameter"), in.parameters_used());
  }
  return statement;
}

}  // namespace stele::hql
