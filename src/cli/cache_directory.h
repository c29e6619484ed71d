// Where a node's disk cache goes, and how big it is.
#pragma once

#include <memory>

#include "cli/cluster_node.h"
#include "store/file_system.h"

namespace stele::cli {

// For `files`, which is at `url`. Takes the first numbered folder that no other process has, so the
// nodes of a host can all be given one directory. Returns null for no cache. One that nobody asked
// for is never an error: if it cannot be had, `warn` says so.
Result<std::unique_ptr<Store>> OpenDiskCache(const NodeSettings& settings, Store& files,
                                             std::string_view url, FileSystem& fs,
                                             const ClusterNode::Warn& warn);

}  // namespace stele::cli
