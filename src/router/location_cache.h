// Where tablets were when they were last looked up.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <shared_mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "service/peer.h"

namespace stele::router {

// Picks out a tablet: the one that holds `row`, or with `before` the one that holds the rows just
// below it. Before an empty row is the table's last, as with the end of a range.
struct Target {
  std::string_view row;
  bool before = false;
};

struct Place {
  KeyRange rows;
  std::shared_ptr<Peer> owner;  // Null if the tablet had none.
  uint64_t lookup = 0;          // The number of the look-up that found it. They count from 1.
};

// The rows of a request that go to one node.
struct Share {
  std::shared_ptr<Peer> owner;    // Null for the rows that have none, as far as is known.
  std::vector<uint32_t> indexes;  // In the order given.
};

// Thread-safe. A table's places never overlap, and may have gaps between them.
class LocationCache {
 private:
  using Places = std::map<std::string, Place, std::less<>>;  // By first row.

 public:
  // One table's places, which do not change while this lasts. Keep it only for a moment.
  class View {
   public:
    // Null if it is not cached.
    const Place* Find(Target target) const;

    // Null unless one node has all of `items`, which are not none. `row_of` gives an item's row.
    template <typename Items, typename RowOf>
    std::shared_ptr<Peer> SoleOwner(const Items& items, RowOf row_of) const {
      const Place* place = nullptr;
      for (const auto& item : items) {
        const std::string_view row = std::invoke(row_of, item);
        if (place != nullptr && place->rows.Contains(row)) continue;
        const Place* next = Find({row});
        if (next == nullptr || (place != nullptr && next->owner != place->owner)) return nullptr;
        place = next;
      }
      return place == nullptr ? nullptr : place->owner;
    }

    // `row_at` gives the row at an index. Equal rows fall in one share.
    template <typename RowAt>
    std::vector<Share> ShareOut(std::span<const uint32_t> indexes, RowAt row_at) const {
      std::vector<Share> shares;
      const Place* place = nullptr;
      Share* share = nullptr;
      for (const uint32_t index : indexes) {
        if (const std::string_view row = row_at(index);
            place == nullptr || !place->rows.Contains(row)) {
          place = Find({row});
          share = &ShareOf(place, shares);
        }
        share->indexes.push_back(index);
      }
      return shares;
    }

   private:
    friend class LocationCache;

    View(const LocationCache& cache, TableId table);
    static Share& ShareOf(const Place* place, std::vector<Share>& shares);

    std::shared_lock<std::shared_mutex> lock_;
    const Places* places_ = nullptr;
  };

  View Of(TableId table) const { return {*this, table}; }
  // Replaces whatever they overlap.
  void Install(TableId table, std::vector<Place> found, Instant now);
  void Forget(TableId table);

 private:
  struct Table {
    Places places;
    Instant installed;
  };

  mutable std::shared_mutex mutex_;
  std::map<TableId, Table> tables_;
  Instant next_sweep_;
};

}  // namespace stele::router
