// Lists the columns of a range of rows without their values. A gateway limits a reply by its count
// of cells and never by its size, so only this tells how many values it is safe to ask for.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "importer/hbase_gateway.h"
#include "stele/schema.h"

namespace stele::importer {

// Of "family:qualifier".
inline std::string_view FamilyOf(std::string_view column) {
  return column.substr(0, column.find(':'));
}
// Whether the first comes first in a row. The order of the whole names is another.
bool ColumnPrecedes(std::string_view first, std::string_view second);

// A scan of `rows` that returns sorted columns and spares the source's cache.
thriftapi::TScan ScanOf(const KeyRange& rows);

class Survey {
 public:
  // The families of `schema` are in the order of their names.
  Survey(Gateway& gateway, const std::string& table, const TableSchema& schema, KeyRange rows)
      : gateway_(gateway), table_(table), schema_(schema), rows_(std::move(rows)) {}
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;
  ~Survey();

  // The next rows, of which a wide one comes in several parts. None at the end. Each column comes
  // once, with its newest timestamp, whatever becomes of scanners and connections.
  Result<std::vector<thriftapi::TRowResult>> Next();
  // The size of the value of a column that Next has returned.
  static size_t ValueBytes(const thriftapi::TColumn& column);

 private:
  void PlanScans();
  void ReadPage(Gateway::Client& client, std::vector<thriftapi::TRowResult>& page);
  void DropRepeats(std::vector<thriftapi::TRowResult>& page) const;

  Gateway& gateway_;
  const std::string& table_;
  const TableSchema& schema_;
  const KeyRange rows_;

  std::optional<uint64_t> connection_;  // That of the next two.
  std::deque<thriftapi::TScan> scans_;
  std::optional<int32_t> scanner_;  // Of the first scan.
  int32_t page_results_ = 64;
  std::string last_row_;
  std::string last_column_;
};

}  // namespace stele::importer
