// Reads every version of a range of rows through a gateway.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>

#include "importer/hbase_gateway.h"
#include "importer/source.h"

namespace stele::importer {

// A family's TTL, and the MIN_VERSIONS that the user says it has.
struct Expiry {
  std::chrono::seconds ttl;
  int32_t min_versions;
};

struct HBaseTable {
  Description description;
  std::map<std::string, int32_t, std::less<>> versions;  // Each family's VERSIONS.
  std::map<std::string, Expiry, std::less<>> expiries;   // Where MIN_VERSIONS is above 0.
};

// As Source::Read.
Status ReadHBase(Gateway& gateway, const HBaseTable& table, const KeyRange& rows, Timestamp since,
                 CellSink& sink);

}  // namespace stele::importer
