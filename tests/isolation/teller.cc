#include "isolation/teller.h"

#include <fmt/core.h>

#include <utility>

#include "base/errors.h"
#include "isolation/history.h"

namespace stele::isolation {
namespace {

constexpr std::string_view kFamily = "f";
constexpr uint64_t kBankTables = 2;
// Its family is a counter, and its first account, the house, never closes.
constexpr uint64_t kSavings = 1;

std::string AccountName(uint64_t table, std::string_view row) {
  return fmt::format("{}/{}", kTableNames[table], row);
}

int64_t BalanceOf(const Row& row) {
  return DecodeInt64(row.Find(kFamily).value_or(Cell()).value).value_or(0);
}

std::string ListIn(const Row& row, std::string_view generation) {
  return std::string(row.Find(kFamily, generation).value_or(Cell()).value);
}

}  // namespace

TableSchema SchemaOf(std::string_view table) {
  Family family{.name = std::string(kFamily)};
  if (table == kTableNames[kSavings]) {
    family.kind = FamilyKind::kCounter;
  } else {
    family.retention = Retention::MaxVersions(1);
  }
  return {.families = {family}};
}

std::string SlotRow(uint64_t slot) { return fmt::format("{:x}", slot * 16 / kSlots); }

Teller::Teller(std::string name, Surroundings& surroundings, Database database,
               std::vector<Table> tables)
    : name_(std::move(name)),
      surroundings_(surroundings),
      database_(std::move(database)),
      tables_(std::move(tables)) {}

void Teller::Begin() {
  began_ = surroundings_.Now();
  generation_ = std::to_string(surroundings_.Generation());
  steps_.clear();
}

void Teller::RecordTry(const std::string& id, bool consistent) {
  surroundings_.Record(fmt::format("try {}.{} {} {} {:d}{}", name_, ++attempt_, began_,
                                   id.empty() ? "-" : id, consistent, steps_));
}

void Teller::RecordEnd(const Status& status) {
  if (status.code() == Code::kOutcomeUnknown) return;
  surroundings_.Record(fmt::format("end {}.{} {} {}", name_, attempt_, surroundings_.Now(),
                                   status.ok() ? "committed" : "aborted"));
}

bool Teller::Run(std::string_view what, const std::function<Status(Transaction&)>& body) {
  options.consistent_reads = OneIn(2);
  bool has_tried = false;
  const auto attempt = [&](Transaction& transaction) {
    if (std::exchange(has_tried, true)) RecordEnd({Code::kConflict, "it is tried again"});
    Begin();
    Status status = body(transaction);
    RecordTry(transaction.id().text, options.consistent_reads);
    return status;
  };
  Status status;
  if (OneIn(4)) {
    status = database_.Transact(attempt, options);
  } else {
    Transaction transaction = database_.Begin(options);
    status = attempt(transaction);
    if (status.ok()) status = transaction.Commit();
  }
  if (has_tried) RecordEnd(status);
  surroundings_.Note(what, status);
  return status.ok();
}

bool Teller::Ask(const std::string& attempt, const std::string& id) {
  const Result<bool> committed = database_.DidCommit({id});
  surroundings_.Note("question", committed.status());
  if (!committed.ok()) return false;
  surroundings_.Record(fmt::format("answer {} {} {}", attempt, surroundings_.Now(),
                                   *committed ? "committed" : "aborted"));
  return true;
}

bool Teller::RecordLastState() {
  for (uint64_t table = 0; table < tables_.size(); ++table) {
    for (const Result<Row>& row : tables_[table].Scan()) {
      surroundings_.Note("last scan", row.status());
      if (!row.ok()) return false;
      for (const Cell& cell : *row) {
        surroundings_.Record(
            table < kBankTables
                ? fmt::format("balance {} {}", AccountName(table, row->key()), BalanceOf(*row))
                : fmt::format("list {}/{} {}", row->key(), cell.qualifier, cell.value));
      }
    }
  }
  return true;
}

bool Teller::FundBank() {
  return Run("deposit", [this](Transaction& transaction) -> Status {
    STELE_ASSIGN_OR_RETURN(const Row house, transaction.Get(tables_[kSavings], SlotRow(0)));
    return house.empty() ? Credit(transaction, {kSavings, 0}, 0, kBankTotal) : Status();
  });
}

void Teller::WorkOnBank() {
  if (OneIn(4)) {
    Run("audit", [this](Transaction& transaction) { return TakeAudit(transaction).status(); });
  } else {
    Run("transfer", [this](Transaction& transaction) { return Transfer(transaction); });
  }
}

Teller::Account Teller::AnyAccount() {
  if (OneIn(6)) return {kSavings, 0};
  return {surroundings_.Below(kBankTables), surroundings_.Below(kSlots)};
}

Status Teller::Transfer(Transaction& transaction) {
  const Account house{kSavings, 0};
  Account from;
  Row source;
  while (source.empty() && from != house) {
    from = AnyAccount();
    STELE_ASSIGN_OR_RETURN(source, transaction.Get(tables_[from.table], SlotRow(from.slot)));
  }
  Account to = AnyAccount();
  Row target;
  if (to != house) {
    STELE_ASSIGN_OR_RETURN(target, transaction.Get(tables_[to.table], SlotRow(to.slot)));
    if (target.empty()) {
      STELE_ASSIGN_OR_RETURN(const int64_t accounts, TakeAudit(transaction));
      if (accounts >= kMostAccounts) to = house;
    }
  }
  if (to == from) return {};

  const int64_t balance = BalanceOf(source);
  const bool closes = from != house && OneIn(3);
  const int64_t amount = closes ? balance : static_cast<int64_t>(1 + surroundings_.Below(99));
  if (closes) {
    steps_ += fmt::format(" credit {} {}", AccountName(from.table, source.key()), -amount);
    STELE_RETURN_IF_ERROR(transaction.Delete(tables_[from.table], source.key()));
  } else {
    STELE_RETURN_IF_ERROR(Credit(transaction, from, balance, -amount));
  }
  if (to == house) {
    // Unread, so only the commit keeps it from being applied twice.
    steps_ += fmt::format(" credit {} {}", AccountName(kSavings, SlotRow(0)), amount);
    STELE_RETURN_IF_ERROR(
        transaction.Apply(tables_[kSavings], Mutation(SlotRow(0)).Add(kFamily, "", amount)));
  } else {
    STELE_RETURN_IF_ERROR(Credit(transaction, to, BalanceOf(target), amount));
  }
  return OneIn(8) ? TakeAudit(transaction).status() : Status();
}

Status Teller::Credit(Transaction& transaction, Account account, int64_t balance, int64_t amount) {
  const Table& table = tables_[account.table];
  const std::string row = SlotRow(account.slot);
  steps_ += fmt::format(" credit {} {}", AccountName(account.table, row), amount);
  return OneIn(3) ? transaction.Increment(table, row, kFamily, "", amount).status()
                  : transaction.Put(table, row, kFamily, "", EncodeInt64(balance + amount));
}

Result<int64_t> Teller::TakeAudit(Transaction& transaction) {
  Audit audit;
  const auto count = [&audit](const Row& row) {
    audit.accounts += row.empty() ? 0 : 1;
    audit.total += BalanceOf(row);
  };
  for (uint64_t table = 0; table < kBankTables; ++table) {
    if (OneIn(3)) {
      std::vector<std::string> keys(kSlots);
      for (uint64_t slot = 0; slot < kSlots; ++slot) keys[slot] = SlotRow(slot);
      STELE_ASSIGN_OR_RETURN(const auto rows, transaction.MultiGet(tables_[table], keys));
      for (const Row& row : rows) count(row);
    } else {
      for (const Result<Row>& row : transaction.Scan(tables_[table], {.reversed = OneIn(3)})) {
        STELE_RETURN_IF_ERROR(row.status());
        count(*row);
      }
    }
  }
  steps_ += fmt::format(" audit {} {}", audit.accounts, audit.total);
  return audit.accounts;
}

void Teller::WorkOnLists() {
  if (OneIn(3)) return UseListPlainly();
  Run("list transaction", [this](Transaction& transaction) { return UseLists(transaction); });
}

Status Teller::UseLists(Transaction& transaction) {
  const ScanSpec spec{.columns = {Columns::Only(kFamily, generation_)}};
  for (uint64_t left = 1 + surroundings_.Below(4); left > 0; --left) {
    const uint64_t slot = surroundings_.Below(kSlots);
    const std::string key = SlotRow(slot);
    if (OneIn(8)) {
      STELE_RETURN_IF_ERROR(
          ScanLists([&](ScanSpec given) { return transaction.Scan(lists(), std::move(given)); },
                    [this](uint64_t at, const Row& row) { NoteRead(at, row); }));
    } else if (OneIn(3)) {
      STELE_RETURN_IF_ERROR(
          transaction.Apply(lists(), Mutation(key).Append(kFamily, generation_, NoteAppend(slot))));
    } else {
      STELE_ASSIGN_OR_RETURN(const Row row, transaction.Get(lists(), key, spec));
      NoteRead(slot, row);
      if (OneIn(2)) continue;
      STELE_RETURN_IF_ERROR(transaction.Put(lists(), key, kFamily, generation_,
                                            ListIn(row, generation_) + NoteAppend(slot)));
    }
  }
  return {};
}

void Teller::UseListPlainly() {
  Begin();
  const uint64_t slot = surroundings_.Below(kSlots);
  // Each row is read at a moment of its own.
  const auto take = [this](uint64_t at, const Row& row) {
    steps_ = " plain";
    NoteRead(at, row);
    RecordTry("", true);
    RecordEnd({});
  };
  if (OneIn(3)) {
    const std::string element = NoteAppend(slot);
    RecordTry("", true);
    const Status status = lists().Append(SlotRow(slot), kFamily, generation_, element).status();
    RecordEnd(status);
    surroundings_.Note("plain append", status);
  } else if (OneIn(3)) {
    const auto scan = [this](ScanSpec spec) { return lists().Scan(std::move(spec)); };
    surroundings_.Note("plain scan", ScanLists(scan, take));
  } else {
    const Result<Row> row =
        lists().Get(SlotRow(slot), {.columns = {Columns::Only(kFamily, generation_)}});
    if (row.ok()) take(slot, *row);
    surroundings_.Note("plain get", row.status());
  }
}

Status Teller::ScanLists(const std::function<Scanner(ScanSpec)>& scan,
                         const std::function<void(uint64_t, const Row&)>& take) {
  const uint64_t first = surroundings_.Below(kSlots);
  const uint64_t slots = 1 + surroundings_.Below(kSlots - first);
  const ScanSpec spec{
      .ranges = {{SlotRow(first), first + slots == kSlots ? "" : SlotRow(first + slots)}},
      .reversed = OneIn(3),
      .columns = {Columns::Only(kFamily, generation_)},
      .row_limit = OneIn(3) ? 2U : 0U};
  std::vector<Row> rows;
  for (const Result<Row>& row : scan(spec)) {
    STELE_RETURN_IF_ERROR(row.status());
    rows.push_back(*row);
  }
  size_t next = 0;
  for (uint64_t i = 0; i < slots && (spec.row_limit == 0 || next < spec.row_limit); ++i) {
    const uint64_t slot = first + (spec.reversed ? slots - 1 - i : i);
    take(slot, next < rows.size() && rows[next].key() == SlotRow(slot) ? rows[next++] : Row());
  }
  if (next == rows.size()) return {};
  return Fail(Code::kCorruption, "a scan has {} twice, or out of place", rows[next].key());
}

std::string Teller::NoteAppend(uint64_t slot) {
  std::string element = fmt::format("{}#{},", name_, ++elements_);
  steps_ += fmt::format(" append {}/{} {}", SlotRow(slot), generation_, element);
  return element;
}

void Teller::NoteRead(uint64_t slot, const Row& row) {
  const std::string list = ListIn(row, generation_);
  steps_ += fmt::format(" read {}/{} {}", SlotRow(slot), generation_, list.empty() ? "-" : list);
}

}  // namespace stele::isolation
