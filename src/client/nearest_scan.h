#pragma once

#include <memory>

#include "client/backend.h"

namespace stele {

// As TableHandle::Scan, but with all that ScanSpec::nearest means to a user: it merges the tablets'
// nearest rows, and applies offsets and limits to those.
Result<std::unique_ptr<BatchSource>> OpenScan(TableHandle& table, ScanSpec&& spec, ScanMode mode);

}  // namespace stele
