#pragma once

#include "sharedstore/options.h"
#include "sharedstore/shared_store.h"

namespace stele {

// Opens file:///directory, s3://bucket/prefix or [s]webhdfs://host:port,host:port/path, and
// contacts nobody yet. The path is taken as it is typed, with no percent-decoding.
Result<std::unique_ptr<SharedStore>> OpenSharedStore(std::string_view url,
                                                     const SharedStoreOptions& options);

}  // namespace stele
