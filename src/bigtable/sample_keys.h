#pragma once

#include "grpcserver/call.h"
#include "service/backing.h"

namespace stele::bigtable {

// Writes all of SampleRowKeys' replies. It may block.
Status SampleRowKeys(const Backing& backing, grpcserver::Call& call);

}  // namespace stele::bigtable
