// A family's VERSIONS, MIN_VERSIONS and TTL as a Retention, and back.
#pragma once

#include <cstdint>
#include <limits>

#include "stele/schema.h"

namespace stele::hbase {

// As VERSIONS or TTL.
inline constexpr int64_t kNoLimit = std::numeric_limits<int32_t>::max();

// REQUIRES, for a descriptor's `values`: CheckDescriptor has accepted them.
Retention RetentionOf(const Attributes& values);

// Corrects `values` unless they say what the family keeps. For a rule that HBase has no words for,
// they come to describe the nearest one that keeps no less.
void DescribeRetention(const Family& family, Attributes& values);

// The family's rule once its description has gone from `before` to `after`. A limit that both give
// alike stays exactly what it was.
Retention ChangedRetention(const Family& family, const Attributes& before, const Attributes& after);

}  // namespace stele::hbase
