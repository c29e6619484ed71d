// The page that Prometheus scrapes.
#pragma once

#include <string>

#include "metrics/meters.h"
#include "service/observatory.h"

namespace stele::console {

// Tables beyond the oldest this many share one series.
inline constexpr size_t kMaxLabelledTables = 100;

// In its text format. `survey` is null if there is none. What comes of it is left out unless it is
// current, since a stale figure for the cluster is worse than none.
std::string Exposition(metrics::Meters& meters, const Vitals& vitals, const Survey* survey,
                       int64_t started_nanos);

}  // namespace stele::console
