// What opens and closes a node's tablets, as its requests and its background work see it.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "node/routes.h"

namespace stele {

// An embedded node starts no log until something is written.
enum class Need : uint8_t { kReads, kWrites };

// Fewer dead entries than this cost a read too little to be worth counting.
inline constexpr uint64_t kMinDeadCount = 64;

Status NoSuchTable(TableId table);

// Thread-safe.
class TabletHost {
 public:
  // Told of a tablet that may have work due.
  using OnWork = std::function<void(const std::shared_ptr<Tablet>&)>;

  virtual ~TabletHost() = default;

  // For a request that was turned away by `seen`, the table's routes. After success, it looks
  // again.
  virtual Status Refresh(TableId table, const TableRoutes* seen, Need need) = 0;
  // Makes `row` the first row of a tablet.
  virtual Status Split(TableId table, std::string_view row) = 0;

  // Passes a read's count of dead entries to the tablet that holds `row`. Never waits.
  void AddDeadCount(TableId table, std::string_view row, uint64_t count);

  const RouteTable& routes() const { return routes_; }

 protected:
  TabletHost(RouteTable& routes, OnWork on_work) : routes_(routes), on_work_(std::move(on_work)) {}

  RouteTable& routes_;
  const OnWork on_work_;
};

}  // namespace stele
