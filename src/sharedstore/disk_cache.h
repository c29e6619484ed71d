// A cache of a store's objects on a local disk.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "store/file_system.h"
#include "store/store.h"

namespace stele {

// Returns `store` behind a cache of at most `capacity` bytes, which writes and reads both fill. It
// makes and locks `directory`, which must be on the real disk, and does not contact the store yet.
// Once it is open, a disk that fails or lies costs only speed: it calls `warn`, from any thread and
// ever more rarely, and reads from the store.
//
// Destroying it saves its contents. The next cache in `directory` uses them only if its store bears
// the same mark of ClaimStore when it is first used.
//
// `store` and `fs` outlive it, and it outlives its readers and writers.
Result<std::unique_ptr<Store>> NewDiskCache(Store& store, FileSystem& fs, std::string directory,
                                            uint64_t capacity,
                                            std::function<void(std::string_view)> warn);

}  // namespace stele
