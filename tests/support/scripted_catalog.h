// A catalog in memory whose calls a test can fail, or interleave with others.
#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include "catalog/memory_catalog.h"

namespace stele::test {

// For one thread. Each hook runs once, and may itself use the catalog.
class ScriptedCatalog final : public Catalog {
 public:
  std::function<void()> before_list;
  std::function<void()> after_list;
  std::function<void()> before_commit;
  std::function<void()> after_commit;
  // So many commits report an unknown outcome, having been lost or having been applied.
  int lost_commits = 0;
  int lost_replies = 0;
  bool reads_fail = false;
  Status verdict;

  Result<std::optional<CatalogEntry>> Get(const std::string& key) override {
    if (reads_fail) return Status(Code::kIoError, "the read failed");
    return catalog_.Get(key);
  }

  Result<std::vector<CatalogEntry>> List(const std::string& prefix) override {
    if (reads_fail) return Status(Code::kIoError, "the read failed");
    Fire(before_list);
    auto entries = catalog_.List(prefix);
    Fire(after_list);
    return entries;
  }

  Result<Revision> Commit(const CatalogTransaction& transaction) override {
    Fire(before_commit);
    if (Take(lost_commits)) return Status(Code::kOutcomeUnknown, "the commit was lost");
    Result<Revision> outcome = catalog_.Commit(transaction);
    if (Take(lost_replies)) outcome = Status(Code::kOutcomeUnknown, "the reply was lost");
    Fire(after_commit);
    return outcome;
  }

  Status Verify() override { return verdict; }

 private:
  static void Fire(std::function<void()>& hook) {
    if (hook) std::exchange(hook, nullptr)();
  }
  static bool Take(int& count) { return std::exchange(count, std::max(count - 1, 0)) > 0; }

  MemoryCatalog catalog_;
};

}  // namespace stele::test
