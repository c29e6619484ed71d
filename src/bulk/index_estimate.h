// What records will add to the indexes of their files, judged from a few of them.
#pragma once

#include <span>

#include "bulk/memory_run.h"
#include "stele/schema.h"

namespace stele::bulk {

// For each byte of `items`, by the first of them. It errs high, as keys have more in common with
// their neighbours in a whole file than in so few records. REQUIRES: there is an item.
double IndexBytesPerByte(std::span<const Family> indexed, std::span<const MemoryRun::Item> items);

}  // namespace stele::bulk
