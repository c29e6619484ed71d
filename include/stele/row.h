// What a read returns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "stele/types.h"

namespace stele {

class FamilyNames;

// One version of one column. The views last as long as the Row that they came from.
struct Cell {
  std::string_view family;
  std::string_view qualifier;
  Timestamp timestamp = 0;
  std::string_view value;
};

// Counters and increments are 8 big-endian bytes.
std::string EncodeInt64(int64_t number);
// Empty unless `bytes` is 8 bytes long.
std::optional<int64_t> DecodeInt64(std::string_view bytes);

// A row's key and cells: by family, then qualifier, then version in the family's order.
// A row that a scan hands out borrows the scan's memory. A copy of any row owns its own.
class Row {
 public:
  class Iterator {
   public:
    using value_type = Cell;
    using difference_type = std::ptrdiff_t;

    const Cell& operator*() const { return cell_; }
    const Cell* operator->() const { return &cell_; }
    Iterator& operator++();
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return entry_ == nullptr; }

   private:
    friend class Row;

    Cell cell_;
    const char* entry_ = nullptr;
    const char* entries_end_ = nullptr;
    const char* value_ = nullptr;
    const char* values_end_ = nullptr;
    Timestamp shared_timestamp_ = 0;
    const FamilyNames* names_ = nullptr;
  };

  Row() = default;
  Row(const Row& other);
  Row& operator=(const Row& other);
  Row(Row&& other) noexcept;
  Row& operator=(Row&& other) noexcept;
  ~Row() = default;

  std::string_view key() const { return key_; }
  // Whether the row has no cell, which is how a Get reports a missing row.
  bool empty() const { return cells_.empty(); }
  // Whether the scan's next Row may hold more of this one (see ScanSpec::partial_rows).
  bool partial() const { return partial_; }

  Iterator begin() const;
  std::default_sentinel_t end() const { return {}; }
  // Counts the cells.
  size_t size() const;
  // The first version of a column.
  std::optional<Cell> Find(std::string_view family, std::string_view qualifier = {}) const;

 private:
  friend class RowAccess;

  std::string_view key_;
  std::string_view cells_;
  bool partial_ = false;
  std::shared_ptr<const FamilyNames> names_;
  std::unique_ptr<char[]> storage_;
  size_t capacity_ = 0;
};

}  // namespace stele
