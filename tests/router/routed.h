// A router in front of a FakeCluster.
#pragma once

#include <string>
#include <vector>

#include "base/errors.h"
#include "router/fake_cluster.h"
#include "router/router.h"
#include "router/routing.h"

namespace stele::test {

inline constexpr TableId kTable = FakeCluster::kTable;

struct Routed {
  explicit Routed(uint64_t seed = 1, std::vector<std::string> addresses = {"node0"})
      : cluster(3, seed), router(NewRouter(clock, cluster, {std::move(addresses), seed})) {}

  Result<Row> Get(std::string_view key, const CallContext& context = {}) const {
    Row row;
    STELE_RETURN_IF_ERROR(router->Get(context, kTable, {&key, 1}, {}, {&row, 1}));
    return row;
  }
  Result<WriteReply> Write(const std::vector<RowWrite>& rows,
                           const CallContext& context = {}) const {
    return router->Write(context, {.table = kTable, .rows = rows});
  }
  void Place(const FakeCluster::Tablets& tablets) {
    cluster.Change([&](FakeCluster::State& state) { state.tablets = tablets; });
  }

  SystemClock clock;
  FakeCluster cluster;
  std::unique_ptr<Router> router;
};

}  // namespace stele::test
