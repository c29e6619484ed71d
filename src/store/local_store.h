// A store in a local directory: an object is the file of the same name.
#pragma once

#include <memory>
#include <string>

#include "base/failure_points.h"
#include "store/file_system.h"
#include "store/store.h"

namespace stele {

// Writes nothing: `root` and the directories under it are made when an object first needs them.
// With `direct_io`, objects stay out of the page cache. `fs` and `failures` outlive the store and
// its readers and writers.
Result<std::unique_ptr<Store>> OpenLocalStore(FileSystem& fs, std::string root, bool direct_io,
                                              FailurePoints& failures);

}  // namespace stele
