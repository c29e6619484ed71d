// The older versions of columns. Only getVer returns them, for one family or column of one row.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "importer/hbase_gateway.h"
#include "stele/types.h"

namespace stele::importer {

// About how much a reader asks the gateway for at once.
inline constexpr size_t kFetchBytes = size_t{4} << 20;
// How many versions of a column it asks for before it knows their sizes.
inline constexpr int32_t kFirstVersions = 16;

using VersionList = std::vector<thriftapi::TCell>;

struct VersionRequest {
  std::string_view row;
  std::string_view column;  // Or a family.
  int32_t count = 0;        // For each column.
};

// Answers the first of the requests, and as many more as fit in memory, without waiting for each
// answer before it sends the next request.
Result<std::vector<VersionList>> GetVersions(Gateway& gateway, const std::string& table,
                                             std::span<const VersionRequest> requests);

// Gives `use` the versions of a column, from `since` on and at most `limit` of them. It starts with
// `first`, the answer to `request`, and asks for more if that is full.
Status ReadVersions(Gateway& gateway, const std::string& table, const VersionRequest& request,
                    std::span<const thriftapi::TCell> first, int32_t limit, Timestamp since,
                    const std::function<Status(const thriftapi::TCell&)>& use);

// The versions of a family come without qualifiers. Given the newest of each column, returns where
// in `versions` each column begins, and then where the last ends. Nothing unless that is certain.
std::optional<std::vector<size_t>> FindColumns(std::span<const thriftapi::TColumn> newest,
                                               const VersionList& versions);

}  // namespace stele::importer
