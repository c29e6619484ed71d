// Reads every version of a range of rows through a gateway.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "importer/hbase_gateway.h"
#include "importer/source.h"

namespace stele::importer {

struct HBaseTable {
  Description description;
  std::map<std::string, int32_t, std::less<>> versions;  // Each family's VERSIONS.
};

// As Source::Read.
Status ReadHBase(Gateway& gateway, const HBaseTable& table, const KeyRange& rows, Timestamp since,
                 CellSink& sink);

}  // namespace stele::importer
