// Tellers move money between accounts at once, while an auditor finds the total always the same.
// Give it a new directory, or --connect and a server's address.
#include <stele/stele.h>

#include <cstdint>
#include <future>
#include <iostream>
#include <random>
#include <string>
#include <vector>

namespace {

constexpr int kAccounts = 10;
constexpr int64_t kOpeningBalance = 100;
constexpr int kTellers = 4;
constexpr int kTransfersEach = 50;

std::string Account(int number) { return "account" + std::to_string(number); }

int64_t BalanceOf(const stele::Row& account) {
  const std::optional<stele::Cell> cell = account.Find("balance");
  return cell ? stele::DecodeInt64(cell->value).value_or(0) : 0;
}

struct Bank {
  stele::Database db;
  stele::Table accounts;
  stele::Table journal;

  // All three writes happen, or none. After a conflict the function runs again, on new balances.
  stele::Status Transfer(const std::string& reference, const std::string& from,
                         const std::string& to, int64_t amount) const {
    return db.Transact([&](stele::Transaction& txn) -> stele::Status {
      const int64_t left = txn.Increment(accounts, from, "balance", "", -amount).value();
      if (left < 0) return {stele::Code::kFailedPrecondition, from + " would be overdrawn"};
      txn.Increment(accounts, to, "balance", "", amount).value();
      const std::string entry = from + " " + to + " " + std::to_string(amount);
      return txn.Put(journal, reference, "entry", "", entry);
    });
  }

  // A plain scan could see one end of a transfer and not the other.
  int64_t Total() const {
    int64_t total = 0;
    db.Transact([&](stele::Transaction& txn) {
        total = 0;
        for (const auto& account : txn.Scan(accounts)) total += BalanceOf(*account);
        return stele::Status();
      }).OrThrow();
    return total;
  }
};

Bank Found(const stele::Database& db) {
  // Two tablets, which a cluster may put on two nodes.
  Bank bank{db,
            db.CreateTable("accounts", {.families = {{.name = "balance"}}}, {Account(5)}).value(),
            db.CreateTable("journal", {.families = {{.name = "entry"}}}).value()};
  stele::Transaction txn = db.Begin();
  for (int i = 0; i < kAccounts; ++i) {
    txn.Put(bank.accounts, Account(i), "balance", "", stele::EncodeInt64(kOpeningBalance))
        .OrThrow();
  }
  txn.Commit().OrThrow();
  return bank;
}

// Returns how many transfers it made.
uint64_t Serve(const Bank& bank, int teller) {
  std::mt19937 random(teller);
  std::uniform_int_distribution<int> any_account(0, kAccounts - 1);
  std::uniform_int_distribution<int64_t> any_amount(1, kOpeningBalance);
  uint64_t made = 0;
  for (int i = 0; i < kTransfersEach; ++i) {
    const std::string from = Account(any_account(random));
    const std::string to = Account(any_account(random));
    const stele::Status status = bank.Transfer(std::to_string(teller) + "-" + std::to_string(i),
                                               from, to, any_amount(random));
    if (status.code() == stele::Code::kFailedPrecondition) continue;
    status.OrThrow();
    ++made;
  }
  return made;
}

}  // namespace

int main(int argc, char** argv) try {
  const bool connects = argc > 2 && std::string(argv[1]) == "--connect";
  const Bank bank = Found(
      (connects ? stele::Connect(argv[2]) : stele::Open(argc > 1 ? argv[1] : "data")).value());

  std::vector<std::future<uint64_t>> tellers;
  tellers.reserve(kTellers);
  for (int teller = 0; teller < kTellers; ++teller) {
    tellers.push_back(std::async(std::launch::async, Serve, bank, teller));
  }
  uint64_t made = 0;
  for (std::future<uint64_t>& teller : tellers) {
    std::cout << "total while busy: " << bank.Total() << '\n';
    made += teller.get();
  }
  std::cout << "total at closing: " << bank.Total() << '\n'
            << "transfers made: " << made << '\n'
            << "journal entries: " << bank.journal.Count().value().rows << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
