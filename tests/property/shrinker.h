#pragma once

#include "property/history.h"

namespace stele::property {

// Leaves out steps and operations for as long as the history still diverges, within a bound.
History Shrink(History history);

}  // namespace stele::property
