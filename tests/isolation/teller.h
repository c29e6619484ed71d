// The two workloads, on the public API. They only record what they see: checker.h judges it.
//
// The bank moves money among accounts in two tables. It closes an account by deleting its row, and
// opens one only if a scan finds room, so that phantoms matter. The lists are appended to and read,
// in transactions and by plain calls.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "stele/stele.h"

namespace stele::isolation {

// The first two are the bank's.
inline constexpr std::string_view kTableNames[] = {"checking", "savings", "lists"};
TableSchema SchemaOf(std::string_view table);

// Each table has only these rows, which are spread over the hex digits.
inline constexpr uint64_t kSlots = 8;
std::string SlotRow(uint64_t slot);

// All that the simulation and chaos do differently.
class Surroundings {
 public:
  virtual ~Surroundings() = default;

  // Random, from 0 up to but not including `end`.
  virtual uint64_t Below(uint64_t end) = 0;
  // On one clock for all clients.
  virtual int64_t Now() = 0;
  // Lists of an earlier generation are left alone, so that none gets long.
  virtual uint64_t Generation() = 0;
  // Adds a line of history.h, which must outlive the client once this returns.
  virtual void Record(const std::string& line) = 0;
  // Told of every call's outcome.
  virtual void Note(std::string_view call, const Status& status) = 0;
};

// One client. For one thread.
class Teller {
 public:
  // No other has the same `name`. `tables` are those of kTableNames.
  Teller(std::string name, Surroundings& surroundings, Database database,
         std::vector<Table> tables);

  // These three return whether they succeeded, and can be repeated.
  bool FundBank();
  bool Ask(const std::string& attempt, const std::string& id);
  // REQUIRES: all other work has ended.
  bool RecordLastState();

  // Each makes one random transaction or plain call. REQUIRES, for the first: FundBank.
  void WorkOnBank();
  void WorkOnLists();

  TransactionOptions options;  // But for consistent_reads, which it draws.

 private:
  struct Account {
    uint64_t table = 0;
    uint64_t slot = 0;

    bool operator==(const Account&) const = default;
  };

  bool OneIn(uint64_t count) { return surroundings_.Below(count) == 0; }
  const Table& lists() const { return tables_.back(); }

  bool Run(std::string_view what, const std::function<Status(Transaction&)>& body);
  void Begin();
  void RecordTry(const std::string& id, bool consistent);
  void RecordEnd(const Status& status);

  Account AnyAccount();
  Status Transfer(Transaction& transaction);
  Status Credit(Transaction& transaction, Account account, int64_t balance, int64_t amount);
  // Returns how many accounts are open.
  Result<int64_t> TakeAudit(Transaction& transaction);

  Status UseLists(Transaction& transaction);
  void UseListPlainly();
  // Gives `take` the row of each slot that the scan covers, empty if it has passed over it.
  Status ScanLists(const std::function<Scanner(ScanSpec)>& scan,
                   const std::function<void(uint64_t slot, const Row&)>& take);
  std::string NoteAppend(uint64_t slot);
  void NoteRead(uint64_t slot, const Row& row);

  const std::string name_;
  Surroundings& surroundings_;
  const Database database_;
  const std::vector<Table> tables_;
  uint64_t elements_ = 0;

  // Of the attempt in progress.
  uint64_t attempt_ = 0;
  int64_t began_ = 0;
  std::string generation_;
  std::string steps_;
};

}  // namespace stele::isolation
