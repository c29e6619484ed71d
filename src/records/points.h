// Points from fields of longitude and latitude.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "records/source.h"

namespace stele::records {

struct PointFields {
  // The field that a record gets for the point.
  FieldName name() const;

  FieldName longitude;
  FieldName latitude;
};

// Whether these are the usual names, in any letter case.
bool NamesLongitude(std::string_view name);
bool NamesLatitude(std::string_view name);
// If just one simple field has each.
std::optional<PointFields> FindUsualPoint(std::span<const FieldName> names);

// Sets `text` to the record's point as WKT, or to nothing if a coordinate is missing or blank.
Status WritePoint(const PointFields& point, std::span<const Field> fields, std::string& text);

}  // namespace stele::records
