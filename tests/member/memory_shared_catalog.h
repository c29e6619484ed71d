// A shared catalog in memory, whose commits a test can lose, delay or refuse.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

#include "base/errors.h"
#include "catalog/entry_map.h"
#include "catalog/shared_catalog.h"

namespace stele::test {

inline constexpr size_t kEtcdCommitBytes = size_t{3} << 19;

// What the server holds. Thread-safe.
class CatalogContents {
 public:
  std::optional<CatalogEntry> Get(const std::string& key) const {
    const std::lock_guard lock(mutex_);
    return entries_.Get(key);
  }
  std::vector<CatalogEntry> List(const std::string& prefix) const {
    const std::lock_guard lock(mutex_);
    return entries_.List(prefix);
  }

  // `observer` is shown each commit before it is made.
  void OnCommit(std::function<void(const CatalogTransaction&)> observer) {
    const std::lock_guard lock(mutex_);
    observer_ = std::move(observer);
  }

  Result<Revision> Commit(const CatalogTransaction& transaction) {
    const std::lock_guard lock(mutex_);
    if (observer_) observer_(transaction);
    size_t bytes = 0;
    for (const auto& [key, value] : transaction.puts) bytes += key.size() + value.size();
    if (bytes > kEtcdCommitBytes) return Invalid("{} bytes is too big for etcd", bytes);
    STELE_ASSIGN_OR_RETURN(EntryMap::Changes changes, entries_.Plan(transaction));
    std::vector<CatalogEntry>& commit = history_.emplace_back();
    for (const auto& [key, entry] : changes) commit.push_back(entry.value_or(CatalogEntry{key}));
    entries_.Apply(std::move(changes), history_.size());
    committed_.notify_all();
    return entries_.revision();
  }

  // With `after` 0, it is whole.
  std::optional<CatalogUpdate> UpdateAfter(Revision after, Duration wait) const {
    std::unique_lock lock(mutex_);
    if (!committed_.wait_for(lock, wait, [&] { return history_.size() > after; })) return {};
    if (after == 0) return CatalogUpdate{true, entries_.List(""), history_.size()};
    return CatalogUpdate{false, history_[after], after + 1};
  }

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable committed_;
  EntryMap entries_;
  std::function<void(const CatalogTransaction&)> observer_;
  std::vector<std::vector<CatalogEntry>> history_;
};

// One node's way to them. Thread-safe.
class MemorySharedCatalog final : public SharedCatalog {
 public:
  // Takes each commit in the server's place.
  using Hook = std::function<Result<Revision>(const CatalogTransaction&)>;

  explicit MemorySharedCatalog(CatalogContents& contents) : contents_(contents) {}

  void set_hook(Hook hook) {
    const std::lock_guard lock(mutex_);
    hook_ = std::move(hook);
  }

  Result<std::optional<CatalogEntry>> Get(const std::string& key) override {
    return contents_.Get(key);
  }
  Result<std::vector<CatalogEntry>> List(const std::string& prefix) override {
    return contents_.List(prefix);
  }
  Result<Revision> Commit(const CatalogTransaction& transaction) override {
    std::unique_lock lock(mutex_);
    const Hook hook = hook_;
    lock.unlock();
    return hook ? hook(transaction) : contents_.Commit(transaction);
  }
  Result<Revision> CommitWithin(const CatalogTransaction& transaction,
                                Duration /*timeout*/) override {
    return Commit(transaction);
  }
  std::unique_ptr<CatalogFeed> Follow() override { return std::make_unique<Feed>(contents_); }
  Status ForgetHistory(Revision /*revision*/) override { return {}; }
  const std::string& url() const override { return url_; }

 private:
  class Feed final : public CatalogFeed {
   public:
    explicit Feed(const CatalogContents& contents) : contents_(contents) {}

    Result<std::optional<CatalogUpdate>> Next(Duration wait) override {
      std::optional<CatalogUpdate> update = contents_.UpdateAfter(revision_, wait);
      if (update) revision_ = update->revision;
      return update;
    }

   private:
    const CatalogContents& contents_;
    Revision revision_ = 0;
  };

  CatalogContents& contents_;
  const std::string url_ = "memory://catalog";
  std::mutex mutex_;
  Hook hook_;
};

}  // namespace stele::test
