// Telling GeoJSON (RFC 7946) from other JSON. An object's members come in any order.
#pragma once

#include <string>
#include <string_view>

#include "records/source.h"

namespace stele::records {

// A Feature's key.
inline constexpr std::string_view kFeatureId = "id";

// Of the object that `text` starts with, which may be cut off.
bool IsFeature(std::string_view text);
bool IsFeatureCollection(std::string_view text);

// `text` starts with the value of a member "crs", which GeoJSON had until 2016, or is empty.
void WarnOfCrs(std::string_view file, std::string_view text, const Warn& warn);

}  // namespace stele::records
