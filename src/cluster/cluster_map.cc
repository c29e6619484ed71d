#include "cluster/cluster_map.h"

#include "base/errors.h"

namespace stele {

ClusterMap::ClusterMap(const Runtime& runtime, SharedCatalog& catalog, Duration lease,
                       OnChange on_change)
    : runtime_(runtime),
      catalog_(catalog),
      lease_(lease),
      on_change_(std::move(on_change)),
      loop_(runtime, "the catalog cannot be followed", [this] { return Follow(); }) {}

void ClusterMap::Start() {
  if (feed_ != nullptr) return;
  feed_ = catalog_.Follow();
  loop_.Start(Duration::zero(), lease_ / 40);
}

Status ClusterMap::Follow() {
  Result<std::optional<CatalogUpdate>> next = feed_->Next(lease_ / 10);
  if (!next.ok()) {
    const std::lock_guard lock(mutex_);
    return failure_ = next.status();
  }
  if (std::optional<CatalogUpdate>& update = *next; update) on_change_(Apply(std::move(*update)));
  return {};
}

StateChange ClusterMap::Apply(CatalogUpdate update) {
  StateChange change{.whole = update.whole};
  Status damage;
  const auto apply_to = [&](ClusterState& state) {
    const Instant now = runtime_.clock.Now();
    for (CatalogEntry& entry : update.entries) {
      if (Status applied = state.Apply(std::move(entry), now, change); !applied.ok()) {
        damage = std::move(applied);
      }
    }
    state.revision = update.revision;
    state.updated_at = now;
  };
  // A whole state is built, and the old one freed, outside the lock.
  std::unique_ptr<ClusterState> other;
  if (update.whole) apply_to(*(other = std::make_unique<ClusterState>()));
  {
    const std::lock_guard lock(mutex_);
    update.whole ? state_.swap(other) : apply_to(*state_);
    failure_ = {};
    updated_.notify_all();
  }
  if (!damage.ok()) runtime_.warn(damage.message());
  return change;
}

bool ClusterMap::Await(Duration timeout,
                       const std::function<bool(const ClusterState&)>& holds) const {
  std::unique_lock lock(mutex_);
  return updated_.wait_for(lock, timeout, [&] { return holds(*state_); });
}

void ClusterMap::Poke() {
  const std::lock_guard lock(mutex_);
  updated_.notify_all();
}

Status ClusterMap::CheckFresh() const {
  const std::lock_guard lock(mutex_);
  if (state_->revision != 0 && runtime_.clock.Now() - state_->updated_at < lease_) return {};
  return Fail(Code::kUnavailable, "this node has no news from the catalog at {}{}{}",
              catalog_.url(), failure_.ok() ? "" : ": ", failure_.message());
}

}  // namespace stele
