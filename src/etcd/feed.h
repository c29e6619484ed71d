#pragma once

#include <memory>

#include "etcd/keyspace.h"

namespace stele::etcd {

// A listing, then a watch that moves to whichever member serves. While none does, Next takes a few
// seconds to fail, however short its `wait`.
std::unique_ptr<CatalogFeed> NewFeed(Keyspace& keyspace);

}  // namespace stele::etcd
