// What ReadRows and SampleRowKeys both make of a request.
#pragma once

#include <string_view>

#include "bigtableapi/reads.pb.h"
#include "stele/status.h"
#include "stele/types.h"

namespace stele::bigtable {

// Empty if it has no upper bound.
inline const std::string& EndKey(const pb::RowRange& range) {
  return range.has_end_key_closed() ? range.end_key_closed() : range.end_key_open();
}

// It may come out empty, as what lies between two neighbouring keys does.
Result<KeyRange> ToKeyRange(const pb::RowRange& range);

// kUnimplemented if either is named.
Status RefuseViews(std::string_view authorized_view, std::string_view materialized_view);

}  // namespace stele::bigtable
