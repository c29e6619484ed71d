// What the workloads of transactions did and saw. A client writes it line by line, so what it has
// written survives its death, and the lines of all clients, in any order, make up one history.
//
//   try NAME BEGAN ID CONSISTENT STEP...   before the commit is sent; ID is "-" if there is none
//   end NAME ENDED committed|aborted       missing if the outcome is unknown
//   answer NAME TIME committed|aborted     what DidCommit said
//   list KEY ELEMENTS                      once all is over
//   balance KEY AMOUNT                     once all is over
//
// A STEP is one of these. ELEMENTS are words with a comma after each, or "-" for none.
//
//   read KEY ELEMENTS  |  append KEY ELEMENT  |  credit KEY AMOUNT  |  audit ACCOUNTS TOTAL
//   plain                                  it is a read outside any transaction
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stele::isolation {

// What the bank holds, and the most accounts that it has open at a time.
inline constexpr int64_t kBankTotal = 1000;
inline constexpr int64_t kMostAccounts = 6;

using Elements = std::vector<std::string>;

struct ListStep {
  std::string key;
  bool appends = false;
  Elements elements;  // The one appended, or those read.
};

struct Audit {
  int64_t accounts = 0;
  int64_t total = 0;
};

// One try at a transaction, or a plain get or append.
struct Attempt {
  int64_t began = 0;
  std::string id;
  bool consistent = false;  // Its reads must show one state even if it does not commit.
  bool is_plain_read = false;
  std::vector<ListStep> steps;
  std::vector<std::pair<std::string, int64_t>> credits;
  std::vector<Audit> audits;

  // Whether it committed, as its client was told and as DidCommit said each time.
  std::optional<bool> committed;
  std::vector<bool> answers;
  int64_t ended = std::numeric_limits<int64_t>::max();  // When one of them first said.
};

struct History {
  // Throws std::runtime_error for a line that is none of the above.
  void Add(std::string_view line);

  std::map<std::string, Attempt> attempts;  // By name.
  std::map<std::string, Elements> lists;
  std::map<std::string, int64_t> balances;
};

}  // namespace stele::isolation
