// Turns fields into a row key and cells.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "records/layout.h"
#include "records/mapping.h"
#include "records/record.h"
#include "records/times.h"

namespace stele::records {

// For one thread. `mapping` outlives it.
class Mapper {
 public:
  explicit Mapper(const Mapping& mapping);

  // An error says what is wrong with the record. The result has no order, may have no cells, and
  // lasts until the next call.
  Result<Record> Map(const RawRecord& raw);
  // Of the records that it has returned.
  const std::set<std::string, std::less<>>& families() const { return families_; }

 private:
  struct MadePoint {
    FieldName name;
    std::string text;
  };

  Result<std::span<const Field>> FieldsOf(const RawRecord& raw);
  Status MakeKey(const RawRecord& raw, std::span<const Field> fields, const Layout& layout);
  Result<Timestamp> ReadTimestamp(std::string_view text);
  Status AddCell(const Layout::Cell& cell, const Field& field, std::optional<Timestamp> timestamp);
  void NoteFamilies();

  const Mapping& mapping_;
  LayoutFinder layouts_;
  TimeReader times_;
  std::set<std::string, std::less<>> families_;
  std::vector<std::string_view> record_families_;
  std::vector<MadePoint> points_;  // For each of the mapping's.
  std::vector<Field> extended_;
  std::string key_;
  Buffer cells_;
};

}  // namespace stele::records
