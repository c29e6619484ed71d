// The tables of a live HBase, read through its Thrift 1 gateway.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "importer/source.h"

namespace stele::importer {

struct HBaseOptions {
  bool framed = false;
  bool compact = false;
  // For one call, retries included.
  std::chrono::milliseconds timeout{60'000};
  // The source's MIN_VERSIONS, which the gateway does not show, by family. "" stands for the rest.
  std::map<std::string, int32_t> min_versions;
};

// Each URL is hbase://HOST[:PORT]/[NS:]TABLE, where each * stands for any text. It must name at
// least one table, and all that it names must be enabled.
Result<std::vector<std::shared_ptr<Source>>> OpenHBase(const std::vector<std::string>& urls,
                                                       const HBaseOptions& options);

}  // namespace stele::importer
