#pragma once

#include <span>
#include <string_view>

#include "router/routing.h"

namespace stele::router {

// As DataService::Get. The nodes are read in parallel, and only the keys that failed are retried.
Status GetRows(Routing& routing, const CallContext& context, TableId table,
               std::span<const std::string_view> keys, const ScanSpec& spec, std::span<Row> rows);

}  // namespace stele::router
