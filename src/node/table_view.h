#pragma once

#include <memory>

#include "base/errors.h"
#include "node/host.h"
#include "service/service.h"

namespace stele {

// One request's hold on a table's routes. For one thread.
class TableView {
 public:
  TableView(TabletHost& host, TableId table, const CallContext& context, Need need)
      : host_(host), table_(table), context_(context), need_(need) {}

  // Call it first.
  Status Open() {
    routes_ = host_.routes().Find(table_);
    return routes_ != nullptr ? Status() : Refresh();
  }

  // For when a tablet has turned the request away. Waits for, or makes, the change that it is due.
  Status Refresh() {
    if (!context_.may_block) return WouldBlock();
    if (++refreshes_ > kMaxRefreshes) {
      return Fail(Code::kUnavailable, "the tablets of table {} keep changing", table_);
    }
    STELE_RETURN_IF_ERROR(host_.Refresh(table_, routes_.get(), need_));
    return Open();
  }

  const std::shared_ptr<const TableRoutes>& routes() const { return routes_; }
  const TableRoutes& operator*() const { return *routes_; }
  const TableRoutes* operator->() const { return routes_.get(); }

  // Takes a snapshot of the tablet whose route `choose` returns, for a read that starts at `row`.
  // If it has intents, `amend` is given the tablet, to do as Arbiter::ReadThrough does.
  template <typename Choose, typename Amend>
  Status Read(const Choose& choose, const Amend& amend, std::string_view row, Snapshot& snapshot) {
    while (true) {
      const Route& route = choose(*routes_);
      if (route.tablet == nullptr) return route.damage;
      if (Snapshot taken = route.tablet->Read()) {
        snapshot = std::move(taken);
        route.tablet->load().Count(row);
        if (route.tablet->intents().IsClearAt(snapshot.sequence)) [[likely]] {
          return {};
        }
        STELE_ASSIGN_OR_RETURN(const bool amended, amend(*route.tablet));
        if (amended) return {};
      }
      STELE_RETURN_IF_ERROR(Refresh());
    }
  }

 private:
  static constexpr int kMaxRefreshes = 1000;

  TabletHost& host_;
  const TableId table_;
  const CallContext& context_;
  const Need need_;
  std::shared_ptr<const TableRoutes> routes_;
  int refreshes_ = 0;
};

}  // namespace stele
