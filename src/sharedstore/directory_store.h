// A directory that several processes, or hosts, have in common.
#pragma once

#include "sharedstore/options.h"
#include "sharedstore/shared_store.h"

namespace stele {

Result<std::unique_ptr<SharedStore>> OpenDirectoryStore(const std::string& root,
                                                        const SharedStoreOptions& options);

}  // namespace stele
