// The attributes that a read or a write carries, by RPC or by Thrift.
#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "hbasemodel/outcome.h"

namespace stele::hbase {

inline constexpr std::string_view kTtlAttribute = "_ttl";

// Refuses those that ask for what Stele lacks. The rest are the application's own.
Outcome CheckAttribute(std::string_view name, std::string_view value);
// Takes the value of kTtlAttribute. Nothing is for ever.
Outcome ReadTtl(std::string_view value, std::optional<std::chrono::microseconds>& ttl);

}  // namespace stele::hbase
