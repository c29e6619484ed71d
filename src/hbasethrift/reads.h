// Reading rows by key, and what scanners share with that. Throws as errors.h describes.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "hbasemodel/query.h"
#include "hbasethrift/table.h"
#include "thriftapi/hbase_types.h"

namespace stele::hbasethrift {

// Of the versions before `timestamp`. No columns means all.
hbase::Query NewQuery(Table& table, std::span<const std::string> columns, Timestamp timestamp,
                      const thriftapi::Attributes& attributes);
ScanSpec SpecOf(const Table& table, hbase::Query query);

thriftapi::TCell CellOf(const Cell& cell);
// These two return about how much memory they took. A sorted result has `sortedColumns`.
size_t StartResult(std::string_view row, bool is_sorted, thriftapi::TRowResult& result);
size_t AddToResult(const Cell& cell, thriftapi::TRowResult& result);

std::vector<thriftapi::TCell> GetVersions(Table& table, std::string_view row, hbase::Query query,
                                          int32_t versions);
// Leaves out those that do not exist.
std::vector<thriftapi::TRowResult> GetRows(Table& table, std::span<const std::string> rows,
                                           hbase::Query query);

}  // namespace stele::hbasethrift
