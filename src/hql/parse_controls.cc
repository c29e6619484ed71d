#include "hql/controls.h"
#include "service/pauses.h"

namespace stele::hql {
namespace {

using ControlKind = ControlCommand::Kind;

// PAUSE with a number is the shell's.
std::optional<ControlCommand> ParsePauseOrResume(TokenReader& in) {
  const bool pauses = in.Is("PAUSE");
  if (!pauses && !in.Is("RESUME")) return std::nullopt;
  for (size_t i = 0; i < kUpkeepNames.size(); ++i) {
    if (!in.AcceptBoth(pauses ? "PAUSE" : "RESUME", kUpkeepNames[i])) continue;
    ControlCommand command{.kind = pauses ? ControlKind::kPause : ControlKind::kResume,
                           .upkeep = static_cast<Upkeep>(i)};
    if (in.Accept("OF")) command.table = in.Name("a table name");
    return command;
  }
  if (pauses) return std::nullopt;
  in.Take();
  in.FailExpecting("COMPACTION, BALANCING, SPLITTING or MERGING");
  return ControlCommand();
}

ControlCommand ParseSetLimit(TokenReader& in) {
  ControlCommand command{.kind = ControlKind::kSetLimit, .subject = in.Name("a limit's name")};
  in.Expect("=");
  command.value = in.String("a value in quotes, such as '64M'");
  return command;
}

ControlCommand ParseQuota(TokenReader& in, ControlKind kind) {
  ControlCommand command{.kind = kind, .subject = in.Name("a quota's name")};
  if (kind == ControlKind::kSetQuota) {
    in.Expect("=");
    command.value = in.String("a value in quotes, such as '10G'");
  }
  in.Expect("ON");
  in.Expect("NAMESPACE");
  command.table = in.Name("a namespace name");
  return command;
}

ControlCommand ParseSetAside(TokenReader& in) {
  ControlCommand command{.kind = ControlKind::kSetAside, .subject = in.String("a file's name")};
  while (true) {
    if (in.AcceptOption("DRY_RUN")) {
      command.dry_run = true;
    } else if (in.AcceptOption("FORCE")) {
      command.force = true;
    } else {
      return command;
    }
  }
}

}  // namespace

std::optional<ControlCommand> ParseControl(TokenReader& in) {
  if (in.AcceptBoth("SHOW", "LIMITS")) return ControlCommand{ControlKind::kShowLimits};
  if (in.AcceptBoth("SHOW", "PAUSES")) return ControlCommand{ControlKind::kShowPauses};
  if (in.AcceptBoth("SHOW", "REQUESTS")) return ControlCommand{ControlKind::kShowRequests};
  if (in.AcceptBoth("SHOW", "ASIDE")) return ControlCommand{ControlKind::kShowSetAside};
  if (in.AcceptBoth("SET", "LIMIT")) return ParseSetLimit(in);
  if (in.AcceptBoth("SET", "ASIDE")) return ParseSetAside(in);
  if (in.AcceptBoth("SHOW", "QUOTAS")) return ControlCommand{ControlKind::kShowQuotas};
  if (in.AcceptBoth("SET", "QUOTA")) return ParseQuota(in, ControlKind::kSetQuota);
  if (in.Accept("RESET")) {
    if (in.Accept("QUOTA")) return ParseQuota(in, ControlKind::kResetQuota);
    in.Expect("LIMIT");
    return ControlCommand{ControlKind::kResetLimit, in.Name("a limit's name")};
  }
  if (in.Accept("CANCEL")) {
    in.Expect("REQUEST");
    return ControlCommand{ControlKind::kCancel, in.String("a request's id in quotes")};
  }
  if (in.Accept("RELEASE")) {
    in.Expect("ASIDE");
    return ControlCommand{ControlKind::kRelease, in.String("a file's name")};
  }
  if (in.Accept("CHECK")) {
    in.Expect("DATABASE");
    return ControlCommand{ControlKind::kCheck};
  }
  return ParsePauseOrResume(in);
}

}  // namespace stele::hql
