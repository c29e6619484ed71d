// The handlers of ClientService. Each finishes its call, at once or when the log has the write.
#pragma once

#include <cstddef>

#include "hbase/call.h"
#include "hbase/site.h"

namespace stele::hbase {

class ScannerTable;

// Once the cells of a reply take this much, the client has to ask again for the rest.
inline constexpr size_t kFullReplyBytes = size_t{32} << 20;
// More than this takes too long for a thread that must not wait.
inline constexpr size_t kHastyReplyBytes = size_t{256} << 10;

Outcome NoCoprocessors();

void ServeGet(const Site& site, Call& call);
void ServeMutate(const Site& site, Call& call);
void ServeMulti(const Site& site, Call& call);
void ServeScan(const Site& site, ScannerTable& scanners, Call& call);

}  // namespace stele::hbase
