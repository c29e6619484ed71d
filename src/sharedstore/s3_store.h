#pragma once

#include "sharedstore/options.h"
#include "sharedstore/shared_store.h"

namespace stele {

// `path` is empty, or starts with a slash and does not end with one.
Result<std::unique_ptr<SharedStore>> OpenS3Store(std::string_view bucket, std::string_view path,
                                                 const SharedStoreOptions& options);

}  // namespace stele
