#include "router/location_cache.h"

#include <mutex>
#include <utility>

namespace stele::router {
namespace {

// Nobody says when a table is dropped, so old places go. A table still in use is looked up again.
constexpr Duration kMaxAge = std::chrono::hours(1);

}  // namespace

LocationCache::View::View(const LocationCache& cache, TableId table) : lock_(cache.mutex_) {
  const auto found = cache.tables_.find(table);
  if (found != cache.tables_.end()) places_ = &found->second.places;
}

const Place* LocationCache::View::Find(Target target) const {
  if (places_ == nullptr) return nullptr;
  const auto [row, before] = target;
  const bool last = before && row.empty();
  const auto after = last     ? places_->end()
                     : before ? places_->lower_bound(row)
                              : places_->upper_bound(row);
  if (after == places_->begin()) return nullptr;
  const Place& place = std::prev(after)->second;
  const std::string& end = place.rows.end;
  return end.empty() || (!last && (before ? row <= end : row < end)) ? &place : nullptr;
}

Share& LocationCache::View::ShareOf(const Place* place, std::vector<Share>& shares) {
  const Peer* owner = place == nullptr ? nullptr : place->owner.get();
  const auto found =
      std::ranges::find(shares, owner, [](const Share& share) { return share.owner.get(); });
  if (found != shares.end()) return *found;
  return shares.emplace_back(Share{.owner = place == nullptr ? nullptr : place->owner});
}

void LocationCache::Install(TableId table, std::vector<Place> found, Instant now) {
  const std::lock_guard lock(mutex_);
  if (now >= next_sweep_) {
    std::erase_if(tables_, [now](const auto& old) { return now - old.second.installed > kMaxAge; });
    next_sweep_ = now + kMaxAge;
  }
  auto& [places, installed] = tables_[table];
  installed = now;
  for (Place& place : found) {
    if (place.rows.IsEmpty()) continue;
    auto first = places.lower_bound(place.rows.start);
    if (first != places.begin() && std::prev(first)->second.rows.Contains(place.rows.start))
      --first;
    const auto end = place.rows.end.empty() ? places.end() : places.lower_bound(place.rows.end);
    std::string start = place.rows.start;
    places.emplace_hint(places.erase(first, end), std::move(start), std::move(place));
  }
}

void LocationCache::Forget(TableId table) {
  const std::lock_guard lock(mutex_);
  tables_.erase(table);
}

}  // namespace stele::router
