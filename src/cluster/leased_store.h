// The store of cell files as a node with a lease uses it.
#pragma once

#include <functional>
#include <memory>

#include "cluster/lease.h"
#include "store/store.h"

namespace stele {

// The collector does not spare an evicted node's files. So while the lease does not hold, a failed
// read is no sign of damage, and is kUnavailable. Once it has ended, nothing more is written.
// `judge` is given the other failures, and returns what to report. `store` and `lease` outlive it.
std::unique_ptr<Store> NewLeasedStore(Store& store, const Lease& lease,
                                      std::function<Status(const Status&)> judge);

}  // namespace stele
