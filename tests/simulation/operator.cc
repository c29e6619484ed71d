#include "simulation/operator.h"

#include "isolation/teller.h"
#include "simulation/network.h"
#include "simulation/rehearsals.h"
#include "simulation/report.h"

namespace stele::sim {
namespace {

constexpr Duration kOperatorPatience = 3s;

template <typename T>
Status StatusOf(const Result<T>& result) {
  return result.status();
}
Status StatusOf(const Status& status) { return status; }

void Require(bool condition, std::string_view what, const Status& status) {
  if (!condition) FailRun(fmt::format("{}: {}", what, status.ToString()));
}

}  // namespace

Operator::Operator(World& world, Ledger& ledger, const std::string& name, bool alters)
    : world_(world), ledger_(ledger), client_(world, ledger, name, true), alters_(alters) {}

template <typename Serve>
auto Operator::Ask(const std::string& what, const Serve& serve)
    -> std::invoke_result_t<Serve, Member&> {
  Host& host = Dice().Among(world_.hosts);
  SIM_TRACE("asks {} to {}", host.endpoint.name, what);
  // It is judged where it ends, whether or not the answer gets back.
  auto reply = AskHost(client_.endpoint(), host, kOperatorPatience,
                       [&world = world_, what, serve](Server& server) {
                         auto outcome = serve(server.member());
                         SIM_TRACE("was asked to {}: {}", what, StatusOf(outcome).ToString());
                         world.Judge(what, StatusOf(outcome));
                         return outcome;
                       });
  if (StatusOf(reply).ok()) Count("chores: " + what.substr(0, what.find(' ')));
  return reply;
}

void Operator::DoRandomChore() {
  Random& dice = Dice();
  const bool is_ledger = world_.transaction_tables.empty() || dice.OneIn(8);
  const TableId table = is_ledger ? ledger_.table : dice.Among(world_.transaction_tables);
  const std::string row = is_ledger ? RowKey(dice.Below(ledger_.all_rows()))
                                    : isolation::SlotRow(dice.Below(isolation::kSlots));
  const std::string node = dice.Among(world_.hosts).endpoint.name;
  const auto order = [this](const std::string& what, const std::function<Status(Member&)>& serve) {
    static_cast<void>(Ask(what, serve));
  };
  switch (dice.Among(world_.plan.chores)) {
    case Chore::kFlush:
      return order("flush", [=](Member& member) { return member.Flush(table, {}); });
    case Chore::kCompact:
      return order("compact", [=](Member& member) { return member.Compact(table, {}); });
    case Chore::kSplit:
      return order("split at " + row, [=](Member& member) { return member.Split(table, row); });
    case Chore::kMerge: {
      const std::vector<const TabletRecord*> tablets = world_.auditor.TabletsOf(table);
      const std::string start = dice.Among(tablets)->rows.start;
      return order("merge at " + start, [=](Member& member) { return member.Merge(table, start); });
    }
    case Chore::kMove:
      return order(fmt::format("move {} to {}", row, node),
                   [=](Member& member) { return member.Move(table, row, node); });
    case Chore::kCollect:
      return order("collect", [](Member& member) { return member.CollectGarbage(); });
    case Chore::kDrain:
      return Drain();
    case Chore::kAlter:
      return Alter();
    case Chore::kIndex:
      return Index();
    case Chore::kScratchTable:
      return UseScratchTable();
    case Chore::kSnapshot:
      return Rehearse();
    case Chore::kInspect:
      return Inspect();
  }
}

// Never the first host, so that one is left to take the tablets in the end.
void Operator::Drain() {
  if (world_.hosts.size() < 2) return;
  const std::string node = world_.hosts[Dice().Between(1, world_.hosts.size() - 1)].endpoint.name;
  const bool drained = Dice().OneIn(2);
  static_cast<void>(Ask(fmt::format("{} {}", drained ? "drain" : "undrain", node),
                        [=](Member& member) { return member.Drain(node, drained); }));
}

void Operator::Alter() {
  if (!alters_) return;
  const TableId table = ledger_.table;
  Result<TableSchema> schema =
      Ask("describe", [=](Member& member) { return member.GetSchema(table); });
  if (!schema.ok()) return;
  Random& dice = Dice();
  const std::string added = fmt::format("added{}", ++names_used_);
  schema->families.resize(LedgerSchema().families.size());
  schema->families.push_back({.name = added, .group = dice.Of({"default", "apart"})});
  schema->families[1].retention = Retention::MaxVersions(dice.Of({1, 2, 3}));
  schema->groups[0].in_memory = dice.OneIn(4);
  schema->fixed_tablets = dice.OneIn(4);
  const auto alter = [changed = *schema](Member& member) {
    return member.AlterTable(kTablePath, changed);
  };
  if (!Ask("alter", alter).ok()) return;
  // Scans pass over a delete, which needs the family as much as a put does.
  const Status written = WriteCell(table, RowKey(dice.Below(ledger_.all_rows())), added);
  Require(written.ok() || written.code() >= Code::kUnavailable || !world_.leases_hold,
          "a new family is not in force", written);
}

// A new index is built whether or not anybody asks for that.
void Operator::Index() {
  const TableId table = ledger_.table;
  if (!alters_) {
    static_cast<void>(
        Ask("build-indexes", [=](Member& member) { return member.BuildIndexes(table); }));
    return;
  }
  Result<TableSchema> schema =
      Ask("describe", [=](Member& member) { return member.GetSchema(table); });
  if (!schema.ok()) return;
  const IndexSet indexes = Dice().OneIn(2) ? kAllIndexes : Dice().Between(0, kAllIndexes);
  SetIndexes(*schema, indexes);
  const auto alter = [changed = *schema](Member& member) {
    return member.AlterTable(kTablePath, changed);
  };
  // Some files may still lack what it has added.
  if (Ask(fmt::format("set-indexes {:03b}", indexes), alter).ok()) client_.QueryAll();
}

void Operator::UseScratchTable() {
  Random& dice = Dice();
  if (!scratch_tables_.empty() && (scratch_tables_.size() > 1 || dice.OneIn(2))) {
    static_cast<void>(Drop(std::string(scratch_tables_.begin()->first)));
    return;
  }
  const std::string path = fmt::format("/{}-{}", client_.endpoint().name, ++names_used_);
  // The first is too big for one transaction.
  const bool is_big =
      names_used_ == 1 || (world_.plan.transaction_operations < 32 && dice.OneIn(4));
  std::vector<std::string> splits(is_big ? world_.plan.transaction_operations + 2 : dice.Below(3));
  for (size_t i = 0; i < splits.size(); ++i) splits[i] = fmt::format("{:03}", i);
  const Result<TableId> table =
      Ask(is_big ? "create-big " + path : "create " + path, [=](Member& member) {
        return member.CreateTable(path, {.families = {{.name = "f"}}}, splits);
      });
  const Code code = table.status().code();
  Require(table.ok() || code >= Code::kConflict, "creating " + path, table.status());
  if (table.ok() || code == Code::kOutcomeUnknown) scratch_tables_[path] = table.ok();
  if (!table.ok()) return;
  const Status written = WriteCell(*table, "001", "f");
  Require(written.ok() || written.code() >= Code::kUnavailable || !world_.leases_hold,
          "writing to the new " + path, written);
  if (dice.OneIn(2))
    static_cast<void>(Ask("flush", [id = *table](Member& member) { return member.Flush(id, {}); }));
}

Status Operator::Drop(const std::string& path) {
  Status status = Ask("drop " + path, [=](Member& member) { return member.DropTable(path); });
  const bool is_gone = status.code() == Code::kNotFound;
  Require(!is_gone || !scratch_tables_[path], path + " has vanished", status);
  if (status.code() == Code::kOutcomeUnknown) scratch_tables_[path] = false;
  if (status.ok()) scratch_tables_.erase(path);
  return status;
}

void Operator::Rehearse() {
  const std::string name = fmt::format("{}-{}", client_.endpoint().name, ++rehearsals_);
  const auto rehearse = [this](const std::string& what,
                               const std::function<Status(Member&)>& serve) {
    static_cast<void>(Ask(what, [what, serve, &world = world_](Member& member) {
      Status status = serve(member);
      // It writes a checkpoint, which a cluster that is being recovered into another may not.
      const bool is_barred = world.is_superseded && status.code() == Code::kFailedPrecondition;
      Require(status.ok() || status.code() >= Code::kConflict || is_barred, what, status);
      return status;
    }));
  };
  if (!world_.transaction_tables.empty() && !Dice().OneIn(4)) {
    return rehearse("clone-bank", [=](Member& member) { return CloneBank(member, name); });
  }
  if (Dice().OneIn(2)) {
    return rehearse("clone-ledger", [&ledger = ledger_, name](Member& member) {
      return CloneLedger(member, ledger, name);
    });
  }
  // Some are too big for one transaction.
  const size_t most = world_.plan.transaction_operations;
  const size_t splits = most < 32 && Dice().OneIn(3) ? most : Dice().Below(2);
  rehearse("restore-and-undrop",
           [=](Member& member) { return RestoreAndUndrop(member, name, splits); });
}

bool Operator::CleanUp() {
  for (const auto& [path, exists] : std::map(scratch_tables_)) {
    if (Drop(path).code() == Code::kNotFound) scratch_tables_.erase(path);
  }
  return scratch_tables_.empty();
}

void Operator::Inspect() {
  const TableId table = ledger_.table;
  const auto check = [](Member& member) -> Status {
    STELE_ASSIGN_OR_RETURN(const CheckReport report, member.Check());
    for (const std::string& problem : report.problems) {
      if (IsAboutMissingObject(problem)) FailRun("a check finds that " + problem);
    }
    return {};
  };
  const auto list = [=](Member& member) -> Status {
    STELE_RETURN_IF_ERROR(member.Describe().status());
    STELE_ASSIGN_OR_RETURN(const std::vector<TabletInfo> tablets, member.ListTablets(table));
    std::string start;
    for (const TabletInfo& tablet : tablets) {
      if (std::exchange(start, tablet.rows.end) != tablet.rows.start) start = "a gap";
    }
    if (tablets.empty() || !start.empty()) FailRun("the tablets listed do not tile their table");
    return {};
  };
  static_cast<void>(Dice().OneIn(3) ? Ask("check", check) : Ask("list", list));
}

Status Operator::WriteCell(TableId table, const std::string& row, const std::string& family) {
  Mutation mutation(row);
  table == ledger_.table ? mutation.DeleteColumn(family, "") : mutation.Put(family, "", "value");
  const RowWrite write{row, MutationAccess::Operations(mutation)};
  const Result<WriteReply> reply =
      client_.data().Write({.timeout = kOperatorPatience},
                           {.table = table, .rows = {&write, 1}, .durability = Durability::kAsync});
  Status status =
      reply.ok() && !reply->outcomes.empty() ? reply->outcomes[0].status : reply.status();
  world_.Judge("a write", status);
  return status;
}

}  // namespace stele::sim
