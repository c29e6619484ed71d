// Rows as text.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "records/source.h"
#include "stele/row.h"
#include "stele/schema.h"

namespace stele::exporter {

// What a format has had to change or leave out.
struct Losses {
  std::atomic<uint64_t> formulas = 0;  // Fields that were given an apostrophe.
  std::atomic<uint64_t> not_utf8 = 0;
  std::atomic<uint64_t> versioned_columns = 0;  // Those whose other versions were left out.
};

// Thread-safe.
class RowFormat {
 public:
  virtual ~RowFormat() = default;

  virtual std::string Header() const { return {}; }
  virtual Status Append(std::span<const Row> rows, std::string& text) const = 0;
  // Roughly what Append makes of it.
  virtual size_t TextBytes(const Row& row) const;
};

// Each refers to its `schema` and `losses`.
std::unique_ptr<RowFormat> NewDumpFormat(const TableSchema& schema);

// These two need whole rows, with families in order of name.
std::unique_ptr<RowFormat> NewJsonFormat(const TableSchema& schema, Losses& losses);
struct CsvLayout {
  std::vector<records::FieldName> columns;  // Each once. A cell in any other is an error.
  char separator = ',';
  bool guards_formulas = true;
};
std::unique_ptr<RowFormat> NewCsvFormat(const TableSchema& schema, CsvLayout layout,
                                        Losses& losses);

}  // namespace stele::exporter
