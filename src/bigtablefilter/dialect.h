// Bigtable's filters, as a tablet runs them.
#pragma once

#include <memory>
#include <string_view>

#include "sieve/sieve.h"

namespace stele::bigtablefilter {

// From the program of a Plan's sieve, though any bytes may be given. It does not keep them.
Result<std::unique_ptr<Sieve>> NewSieve(std::string_view program, bool reversed);
// Whether NewSieve may take long. This does not.
bool IsSlow(std::string_view program);

}  // namespace stele::bigtablefilter
