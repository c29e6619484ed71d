// The JSON that the console's pages are drawn from. It is for them alone, and may change.
//
// Whatever a user chose (a row, a name, a message) is a string if it is UTF-8, and otherwise an
// array of its bytes. Times are milliseconds since 1970, and durations are seconds.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "console/history.h"

namespace stele::console {

// The nodes and tables, and this node's vitals, jobs and slow requests.
std::string StateView(const Survey& survey, const Vitals& vitals, const TabletRates& rates,
                      metrics::Meters& meters);
std::string TrafficView(const Frames& frames);
std::string HeatView(const Survey& survey, const Frames& frames, std::optional<TableId> only);

enum class SortBy : uint8_t { kRows, kRate, kBytes };
// One page of them.
std::string TabletsView(const Survey::Table& table, const TabletRates& rates, SortBy order,
                        size_t page);

}  // namespace stele::console
