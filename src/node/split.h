#pragma once

#include <memory>
#include <string_view>

#include "tablet/tablet.h"

namespace stele {

// Replaces the tablet, in the catalog, by two that share its files; the second starts at `row`.
// If it is left stopped, the catalog may have changed, and the caller must follow that.
// REQUIRES: the tablet is running, and holds `row` but does not start with it.
Status CommitSplit(const TabletEnvironment& environment, const std::shared_ptr<Tablet>& tablet,
                   std::string_view row);

}  // namespace stele
