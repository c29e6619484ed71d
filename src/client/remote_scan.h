// A scan on a server that has all rows, or routes. It goes on after a lost connection.
#pragma once

#include <memory>

#include "client/remote_table.h"

namespace stele {

// REQUIRES: rpc::CheckEncodable(spec).
std::unique_ptr<RowStream> NewRemoteScan(const RemoteTable& table, ScanSpec spec, ScanMode mode);

}  // namespace stele
