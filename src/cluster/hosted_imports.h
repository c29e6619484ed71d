#pragma once

#include <memory>

#include "cluster/stay_slot.h"
#include "service/import_service.h"

namespace stele {

// Passes each call to the member's current stay. `slot` outlives it.
std::unique_ptr<ImportService> NewHostedImports(const StaySlot& slot);

}  // namespace stele
