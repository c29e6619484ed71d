// Reads across a table's tablets. The contracts are those of DataService.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "node/arbiter.h"
#include "node/host.h"
#include "service/service.h"

namespace stele {

Status GetRows(TabletHost& host, Arbiter& arbiter, const CallContext& context, TableId table,
               std::span<const std::string_view> keys, const ScanSpec& spec, std::span<Row> rows);

void PrefetchRows(TabletHost& host, TableId table, std::span<const std::string_view> keys);

// What it gives `helpers`, which may be null, it posts through `tasks`. `meters`, unless it is
// null, counts each batch as a request.
std::unique_ptr<RowStream> NewTableScan(TabletHost& host, Arbiter& arbiter, TableId table,
                                        ScanSpec&& spec, ScanMode mode, Executor* helpers,
                                        TaskScope& tasks, metrics::Meters* meters);

}  // namespace stele
