// Which fields make the row key and the timestamp, and which column each field goes to.
#pragma once

#include <cctz/time_zone.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "records/points.h"
#include "records/source.h"
#include "stele/schema.h"

namespace stele::records {

// Each name is that of a family, or of a simple field that is to have a family of its own.
struct IndexOptions {
  std::vector<std::string> values;
  std::vector<std::string> qualifiers;
  std::vector<std::string> shapes;
  std::optional<uint32_t> dimensions;  // Of those shapes.
  bool none_by_default = false;        // Not even for points and Features.
};

// As the user says it. A field is NAME, @NAME or LIST:QUALIFIER.
struct MappingOptions {
  // Each is fields with commas between. One may start with a width, as %06id, %6id and %-6id do.
  std::vector<std::string> key;
  char key_separator = '#';
  bool reverse_key = false;
  uint32_t salt_buckets = 0;

  std::optional<std::string> timestamp;
  std::string timestamp_format;  // As TimeReader takes it.
  std::string time_zone = "UTC";

  // Each is FIELD=FAMILY[:QUALIFIER] or LIST:*=FAMILY. With nothing after the =, it is left out.
  std::vector<std::string> columns;
  bool lowercase = false;

  std::vector<std::string> points;  // Each is LONGITUDE,LATITUDE[=FAMILY[:QUALIFIER]].
  IndexOptions indexes;

  // The fields that these name.
  std::vector<std::string> NamedFields() const;
};

// What the mapping needs to know of a table that exists.
struct TargetTable {
  TableSchema schema;
  std::set<FieldName> columns;  // Some of those that it has.

  // Those in which the columns show items by their positions.
  std::set<std::string> ListFamilies() const;
};

struct KeyPart {
  FieldName field;
  size_t width = 0;
  char padding = ' ';
  bool pads_right = false;
};

// The options, with their names found among the input's.
struct Mapping {
  static Result<Mapping> Of(const MappingOptions& options, const Outline& outline,
                            const std::optional<TargetTable>& table, const Warn& warn);

  // Empty if the field is left out.
  std::optional<FieldName> ColumnOf(const FieldName& field) const;
  // Where the outline's fields go, and the points.
  std::set<std::string> FamiliesOf(const Outline& outline) const;
  // Those of the schema's that the table lacks.
  std::vector<Family> NewFamilies() const;

  MappingOptions options;
  std::vector<KeyPart> key;  // None if records bring their own.
  bool key_is_guessed = false;
  bool has_rows = false;  // As in Outline.
  std::optional<FieldName> timestamp;
  cctz::time_zone zone;
  // The table's, if there is one, and with no id, the families that are to be made with indexes.
  TableSchema schema;
  std::vector<PointFields> points;
  // Families with an index. Each takes the simple field of its name, under the empty qualifier.
  std::vector<std::string> namesake_families;
  std::map<FieldName, std::optional<FieldName>> moved_fields;
  std::map<std::string, std::optional<std::string>> moved_lists;
};

// As an option would name it.
std::string Spelled(const FieldName& field);

}  // namespace stele::records
