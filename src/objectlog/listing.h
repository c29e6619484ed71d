// Finding out what a store has of logs, while their writers and the collector may be at work.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "objectlog/object_format.h"
#include "sharedstore/shared_store.h"

namespace stele::objectlog {

// The objects under `prefix` that hold data, as seals do not.
Result<std::vector<ObjectId>> ListData(SharedStore& store, const std::string& prefix);

// Nothing if the object is gone or damaged. A replay says so, if it needs the object.
Result<std::optional<Header>> ReadHeader(SharedStore& store, const ObjectId& id);

}  // namespace stele::objectlog
