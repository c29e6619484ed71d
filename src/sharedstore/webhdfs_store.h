#pragma once

#include "sharedstore/options.h"
#include "sharedstore/shared_store.h"

namespace stele {

// `name_nodes` is like "host:port,host:port". `path` is empty, or starts with a slash and does not
// end with one.
Result<std::unique_ptr<SharedStore>> OpenWebHdfsStore(bool tls, std::string_view name_nodes,
                                                      std::string_view path,
                                                      const SharedStoreOptions& options);

}  // namespace stele
