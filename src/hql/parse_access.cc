// The statements for users, grants and tokens.
#include "hql/grammar.h"
#include "service/access_service.h"

namespace stele::hql {
namespace {

using AccessKind = AccessCommand::Kind;

// An empty one would stand for the caller, or for the current namespace.
Text FullName(TokenReader& in, std::string_view what) {
  const Text name = in.Name(what);
  if (name.text.empty()) in.Fail(name.offset, "a name cannot be empty");
  return name;
}

Text UserName(TokenReader& in) { return FullName(in, "a user's name"); }

Text OptionalUser(TokenReader& in) { return in.Accept("FOR") ? UserName(in) : Text(); }

Rights ParseRight(TokenReader& in) {
  if (in.Accept("READ")) return kReadRight;
  if (in.Accept("WRITE")) return kWriteRight;
  if (in.Accept("ADMIN")) return kAdminRight;
  if (in.Accept("MONITOR")) return kMonitorRight;
  in.FailExpecting("READ, WRITE, ADMIN or MONITOR");
  return 0;
}

AccessCommand ParseGrant(TokenReader& in, AccessKind kind, std::string_view preposition) {
  AccessCommand command{kind};
  do {
    command.rights |= ParseRight(in);
  } while (in.Accept(","));
  in.Expect("ON");
  command.is_on_table = in.Accept("TABLE");
  if (!command.is_on_table && !in.Accept("NAMESPACE")) in.FailExpecting("TABLE or NAMESPACE");
  command.object = FullName(in, command.is_on_table ? "a table name" : "a namespace name");
  in.Expect(preposition);
  command.user = UserName(in);
  return command;
}

AccessCommand ParseCreateUser(TokenReader& in) {
  if (in.Is("IF") && in.Is("NOT", 1)) in.Fail(in.offset(), "IF NOT EXISTS goes after the name");
  AccessCommand command{AccessKind::kCreateUser, UserName(in)};
  command.conditional = in.Accept("IF");
  if (command.conditional) {
    in.Expect("NOT");
    in.Expect("EXISTS");
  }
  return command;
}

AccessCommand ParseDropUser(TokenReader& in) {
  AccessCommand command{AccessKind::kDropUser};
  command.conditional = in.AcceptBoth("IF", "EXISTS");
  command.user = UserName(in);
  return command;
}

}  // namespace

std::optional<AccessCommand> ParseAccessCommand(TokenReader& in) {
  if (in.Accept("GRANT")) return ParseGrant(in, AccessKind::kGrant, "TO");
  if (in.Accept("REVOKE")) return ParseGrant(in, AccessKind::kRevoke, "FROM");
  if (in.AcceptBoth("CREATE", "USER")) return ParseCreateUser(in);
  if (in.AcceptBoth("DROP", "USER")) return ParseDropUser(in);
  if (in.AcceptBoth("SHOW", "USERS")) return AccessCommand{AccessKind::kShowUsers};
  if (in.AcceptBoth("SHOW", "GRANTS"))
    return AccessCommand{AccessKind::kShowGrants, OptionalUser(in)};
  if (in.AcceptBoth("CREATE", "TOKEN"))
    return AccessCommand{AccessKind::kCreateToken, OptionalUser(in)};
  if (in.AcceptBoth("SHOW", "TOKENS"))
    return AccessCommand{AccessKind::kShowTokens, OptionalUser(in)};
  if (in.AcceptBoth("DROP", "TOKEN")) {
    const Text id = in.String("a token's id in quotes");
    return AccessCommand{AccessKind::kDropToken, OptionalUser(in), id};
  }
  if (!in.AcceptBoth("SHOW", "CURRENT")) return std::nullopt;
  in.Expect("USER");
  return AccessCommand{AccessKind::kShowCurrentUser};
}

}  // namespace stele::hql
