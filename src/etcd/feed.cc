#include "etcd/feed.h"

#include <algorithm>
#include <thread>

namespace stele::etcd {
namespace {

using namespace std::chrono_literals;
using MaybeUpdate = std::optional<CatalogUpdate>;

// A watch on a member that is frozen or cut off is merely silent, so the member is checked.
constexpr Duration kCheckPeriod = 400ms;
constexpr Duration kCheckPatience = 2s;
// Keeps a caller from spinning on an error that comes at once.
constexpr Duration kPauseAfterError = 50ms;

class Feed final : public CatalogFeed {
 public:
  explicit Feed(Keyspace& keyspace) : keyspace_(keyspace) {}

  Result<MaybeUpdate> Next(Duration wait) override {
    const Instant until = SteadyNow() + std::min<Duration>(wait, 24h);
    while (true) {
      Result<MaybeUpdate> update = revision_ == 0 ? ReadWhole() : ReadChanges(until);
      if (!update.ok()) {
        watch_.reset();
        std::this_thread::sleep_for(kPauseAfterError);
        if (MemberFailed(update.status())) return AsUnavailable(update.status());
        // History would give the same error again.
        revision_ = 0;
      }
      if (!update.ok() || update->has_value() || SteadyNow() >= until) return update;
    }
  }

 private:
  Result<MaybeUpdate> ReadWhole() {
    STELE_ASSIGN_OR_RETURN(CatalogUpdate whole, keyspace_.List("", Damage::kShows));
    revision_ = whole.revision;
    return MaybeUpdate(std::move(whole));
  }

  Status KeepWatching() {
    if (watch_ && SteadyNow() < check_at_) return {};
    STELE_ASSIGN_OR_RETURN(auto connection, keyspace_.Connect(Lane::kWatch, kCheckPatience));
    check_at_ = SteadyNow() + kCheckPeriod;
    // It starts one revision early. In etcd 3.4.23, a watch from the very revision of a compaction
    // is let through, but misses that revision's deletes.
    if (!watch_ || watch_->connection() != connection) {
      watch_ = keyspace_.Watch(std::move(connection), revision_);
      established_ = false;
    }
    return {};
  }

  Result<MaybeUpdate> ReadChanges(Instant until) {
    STELE_RETURN_IF_ERROR(KeepWatching());
    pb::WatchResponse reply;
    const Result<bool> replied = watch_->Next(std::min(until, check_at_), reply);
    if (established_ && MemberFailed(replied.status())) {
      watch_.reset();
      return MaybeUpdate();
    }
    STELE_RETURN_IF_ERROR(replied.status());
    if (!*replied) return MaybeUpdate();
    if (reply.compact_revision() != 0) {
      watch_.reset();
      revision_ = 0;
      return ReadWhole();
    }
    if (reply.canceled()) {
      return watch_->GiveUp(
          Fail(Code::kUnavailable, "it ended a watch: {}", reply.cancel_reason()));
    }
    established_ = true;

    // A reply holds whole revisions. Its header may be ahead of them, so only they count.
    CatalogUpdate update;
    for (pb::WatchResponse::Event& event : *reply.mutable_events()) {
      if (event.kv().mod_revision() <= revision_) continue;
      update.revision = event.kv().mod_revision();
      CatalogEntry& entry = update.entries.emplace_back();
      if (event.deleted()) {
        STELE_ASSIGN_OR_RETURN(entry.key, keyspace_.KeyOf(event.kv()));
      } else {
        STELE_ASSIGN_OR_RETURN(entry, keyspace_.EntryOf(*event.mutable_kv(), Damage::kShows));
      }
    }
    if (update.entries.empty()) return MaybeUpdate();
    revision_ = update.revision;
    check_at_ = SteadyNow() + kCheckPeriod;  // News shows that the member serves.
    return MaybeUpdate(std::move(update));
  }

  Keyspace& keyspace_;
  Revision revision_ = 0;  // Of the last update, or 0 if the next must be whole. etcd starts at 1.
  std::unique_ptr<Call> watch_;
  bool established_ = false;  // If so, its end is no error: another takes its place.
  Instant check_at_;
};

}  // namespace

std::unique_ptr<CatalogFeed> NewFeed(Keyspace& keyspace) {
  return std::make_unique<Feed>(keyspace);
}

}  // namespace stele::etcd
