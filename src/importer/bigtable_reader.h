// Reads every version of a range of rows with ReadRows.
#pragma once

#include <string>
#include <vector>

#include "importer/bigtable_endpoint.h"
#include "importer/source.h"

namespace stele::importer {

struct BigtableTable {
  Description description;
  std::string name;  // In full.
  std::string app_profile;
  std::vector<grpcclient::Header> headers;  // For the data endpoint.
  // The families whose cells change and keep their timestamps.
  std::vector<std::string> aggregates;
};

// As Source::Read.
Status ReadBigtable(BigtableEndpoint& endpoint, const BigtableTable& table, const KeyRange& rows,
                    Timestamp since, CellSink& sink);

}  // namespace stele::importer
