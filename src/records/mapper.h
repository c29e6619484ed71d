// Turns fields into a row key and cells.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/buffer.h"
#include "records/mapping.h"
#include "records/record.h"
#include "records/times.h"

namespace stele::records {

// For one thread. `mapping` outlives it.
class Mapper {
 public:
  explicit Mapper(const Mapping& mapping)
      : mapping_(mapping), times_(mapping.options.timestamp_format, mapping.zone) {}

  // An error says what is wrong with the record. The result has no order, may have no cells, and
  // lasts until the next call.
  Result<Record> Map(const RawRecord& raw);
  // Of the records that it has returned.
  const std::set<std::string>& families() const { return families_; }

 private:
  // All that follows from the names of a record's fields. Most records share a few shapes.
  struct Shape {
    struct Column {
      uint32_t field = 0;
      bool holds_numbers = false;
      std::string head;  // What comes before the timestamp or the value.
    };

    std::string names;
    Status fault;
    std::vector<uint32_t> key;
    std::optional<uint32_t> timestamp;
    std::vector<Column> columns;
    std::vector<std::string> new_families;  // Not yet in families_.
  };

  Shape& ShapeOf(std::span<const Field> fields);
  Status FindKeyAndTimestamp(std::span<const Field> fields, Shape& shape) const;
  Status LayOutColumns(std::span<const Field> fields, Shape& shape) const;
  Status MakeKey(const RawRecord& raw, const Shape& shape);
  Result<Timestamp> ReadTimestamp(std::string_view text);
  Status AddCell(const Shape::Column& column, const Field& field,
                 std::optional<Timestamp> timestamp);

  const Mapping& mapping_;
  TimeReader times_;
  std::unordered_map<uint64_t, Shape> shapes_;  // By the hash of their names.
  size_t shapes_bytes_ = 0;
  std::set<std::string> families_;
  Buffer names_;
  std::string key_;
  Buffer cells_;
};

}  // namespace stele::records
