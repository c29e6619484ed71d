#include "simulation/catalog_service.h"

#include "base/errors.h"
#include "sharedstore/retry.h"
#include "simulation/report.h"
#include "simulation/traps.h"

namespace stele::sim {
namespace {

constexpr Duration kAttemptTime = 1s;
constexpr Duration kPatience = 3s;
constexpr size_t kMostBytes = size_t{1536} << 10;

using MaybeUpdate = std::optional<CatalogUpdate>;

}  // namespace

class CatalogService::Feed final : public CatalogFeed {
 public:
  Feed(CatalogService& service, const Endpoint& from) : service_(service), from_(from) {}

  Result<MaybeUpdate> Next(Duration wait) override {
    SchedulingPoint();
    const Duration deadline = Now() + std::min<Duration>(wait, 24h);
    if (is_lost_) return ReadWhole();
    while (!underway_ && !HasNews() && Now() < deadline) {
      Wait(service_.followers_, "news from the catalog", deadline);
    }
    if (!underway_ && HasNews()) {
      if (revision_ < service_.forgotten_) {
        Count("feeds that lost their place");
        is_lost_ = true;
        return ReadWhole();
      }
      STELE_RETURN_IF_ERROR(SendNews());
    }
    if (!underway_) return MaybeUpdate();
    Sleep(std::max(std::min(arrival_, deadline) - Now(), Duration()));
    SchedulingPoint();
    if (Now() < arrival_) return MaybeUpdate();
    revision_ = underway_->revision;
    return std::exchange(underway_, std::nullopt);
  }

 private:
  bool HasNews() const { return service_.entries_.revision() > revision_; }

  Result<MaybeUpdate> ReadWhole() {
    const auto read = [&entries = service_.entries_]() -> Result<CatalogUpdate> {
      return CatalogUpdate{true, entries.List(""), entries.revision()};
    };
    STELE_ASSIGN_OR_RETURN(CatalogUpdate whole,
                           Paced(Repeatable(Ask(from_, service_.endpoint, kAttemptTime, read))));
    revision_ = whole.revision;
    is_lost_ = false;
    return MaybeUpdate(std::move(whole));
  }

  Status SendNews() {
    const std::optional<Duration> delay = Transit(service_.endpoint, from_);
    if (!delay || service_.endpoint.down_until > Now()) {
      return Paced(Status(Code::kUnavailable, "the watch of the catalog broke"));
    }
    arrival_ = std::max(Now(), from_.feed_stalled_until) + *delay;
    CatalogUpdate& update = underway_.emplace();
    update.revision = service_.entries_.revision();
    if (Dice().OneIn(4)) update.revision = Dice().Between(revision_ + 1, update.revision);
    for (Revision before = revision_; before < update.revision; ++before) {
      const std::vector<CatalogEntry>& changes = service_.history_[before - service_.forgotten_];
      update.entries.insert(update.entries.end(), changes.begin(), changes.end());
    }
    return {};
  }

  template <typename Reply>
  static Reply Paced(Reply reply) {
    if (!reply.ok()) Sleep(Dice().Spread(20ms, 200ms));
    return reply;
  }

  CatalogService& service_;
  const Endpoint& from_;
  bool is_lost_ = true;  // The next update must be whole.
  Revision revision_ = 0;
  MaybeUpdate underway_;
  Duration arrival_{};
};

class CatalogService::Client final : public SharedCatalog {
 public:
  Client(CatalogService& service, const Endpoint& from) : service_(service), from_(from) {}

  Result<std::optional<CatalogEntry>> Get(const std::string& key) override {
    return Repeat([&entries = service_.entries_, key] {
      return Result<std::optional<CatalogEntry>>(entries.Get(key));
    });
  }

  Result<std::vector<CatalogEntry>> List(const std::string& prefix) override {
    return Repeat([&entries = service_.entries_, prefix] {
      return Result<std::vector<CatalogEntry>>(entries.List(prefix));
    });
  }

  Result<Revision> Commit(const CatalogTransaction& transaction) override {
    return Retry(kPatience, [&] { return CommitWithin(transaction, kAttemptTime); });
  }

  Result<Revision> CommitWithin(const CatalogTransaction& transaction, Duration timeout) override {
    if (!FitsWith(transaction, 0)) return Invalid("a transaction is too big for the catalog");
    STELE_RETURN_IF_ERROR(ReachFailurePoint(FailurePoint::kCatalogCommit));
    const auto apply = [&service = service_, &from = from_, transaction] {
      return service.Apply(from.name, transaction);
    };
    Result<Revision> revision = Ask(from_, service_.endpoint, timeout, apply);
    if (revision.status().code() == Code::kOutcomeUnknown) Count("commits of unknown outcome");
    if (!revision.ok()) return revision;
    const Status after = ReachFailurePoint(FailurePoint::kCatalogCommitted);
    return after.ok() ? revision : Status(Code::kOutcomeUnknown, std::string(after.message()));
  }

  // It leaves room for the fence.
  bool Fits(const CatalogTransaction& transaction) const override {
    return FitsWith(transaction, 1);
  }

  std::unique_ptr<CatalogFeed> Follow() override { return std::make_unique<Feed>(service_, from_); }

  Status ForgetHistory(Revision revision) override {
    return Repeat([&service = service_, revision] {
      service.ForgetHistory(revision);
      return Status();
    });
  }

  const std::string& url() const override { return service_.endpoint.name; }

 private:
  bool FitsWith(const CatalogTransaction& transaction, size_t spare) const {
    const size_t writes = transaction.puts.size() + transaction.deletes.size();
    size_t bytes = 0;
    for (const auto& [key, value] : transaction.puts) bytes += key.size() + value.size();
    return std::max(transaction.expected.size(), writes) + spare <= service_.most_operations_ &&
           bytes + spare * 1024 <= kMostBytes;
  }

  template <typename Serve>
  auto Repeat(const Serve& serve) -> decltype(serve()) {
    return Retry(kPatience,
                 [&] { return Repeatable(Ask(from_, service_.endpoint, kAttemptTime, serve)); });
  }

  CatalogService& service_;
  const Endpoint& from_;
};

std::unique_ptr<SharedCatalog> CatalogService::Connect(const Endpoint& from) {
  return std::make_unique<Client>(*this, from);
}

Result<Revision> CatalogService::Apply(const std::string& sender, CatalogTransaction transaction) {
  if (!unchecked_prefix.empty()) {
    std::erase_if(transaction.expected, [&](const auto& expected) {
      return expected.first.starts_with(unchecked_prefix);
    });
  }
  STELE_ASSIGN_OR_RETURN(EntryMap::Changes changes, entries_.Plan(transaction));
  std::vector<CatalogEntry> changed;
  for (const auto& [key, entry] : changes) {
    if (entry || entries_.Find(key) != nullptr)
      changed.push_back(entry.value_or(CatalogEntry{key}));
  }
  if (changed.empty()) return entries_.revision();  // As in etcd, it takes no revision.
  entries_.Apply(std::move(changes), entries_.revision() + 1);
  on_commit(sender, history_.emplace_back(std::move(changed)));
  WakeAll(followers_);
  return entries_.revision();
}

void CatalogService::ForgetHistory(Revision revision) {
  for (; forgotten_ < revision && !history_.empty(); ++forgotten_) history_.pop_front();
}

}  // namespace stele::sim
