// A scan on a server. It fetches a batch ahead, and goes on after a lost connection.
#pragma once

#include <memory>

#include "client/backend.h"
#include "client/remote_calls.h"

namespace stele {

// `channel` and `names` must outlive it. REQUIRES: rpc::CheckEncodable(spec).
std::unique_ptr<BatchSource> NewRemoteScan(rpc::Channel& channel, Duration timeout, TableId table,
                                           NamesCache& names, ScanSpec spec, ScanMode mode);

}  // namespace stele
