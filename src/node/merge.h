#pragma once

#include <memory>

#include "tablet/tablet.h"

namespace stele {

// Replaces the two tablets, in the catalog, by one that has the files of both. If they are left
// stopped, the catalog may have changed, and the caller must follow that.
// kConflict unless they have one schema and one log, and `right` starts where `left` ends.
// REQUIRES: both are running.
Status CommitMerge(const TabletEnvironment& environment, const std::shared_ptr<Tablet>& left,
                   const std::shared_ptr<Tablet>& right);

}  // namespace stele
