// The rows of a scan.
#pragma once

#include <cstddef>
#include <iterator>
#include <memory>

#include "stele/row.h"
#include "stele/status.h"

namespace stele {

// Read once, by one thread:
//
//   for (const Result<Row>& row : table.Scan(spec)) {
//     if (!row.ok()) return row.status();
//     for (const Cell& cell : *row) ...
//   }
//
// An error is the last item. A row lasts until the next is fetched; copy it to keep it.
class Scanner {
 public:
  class Impl;

  class Iterator {
   public:
    using value_type = Result<Row>;
    using difference_type = std::ptrdiff_t;

    const Result<Row>& operator*() const { return *item_; }
    Iterator& operator++() {
      item_ = scanner_->Next();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return item_ == nullptr; }

   private:
    friend class Scanner;

    Scanner* scanner_ = nullptr;
    const Result<Row>* item_ = nullptr;
  };

  explicit Scanner(std::unique_ptr<Impl> impl);
  Scanner(Scanner&& other) noexcept;
  Scanner& operator=(Scanner&& other) noexcept;
  ~Scanner();

  // Null after the last item.
  const Result<Row>* Next();
  // With ScanSpec::nearest, that of the row last fetched. Otherwise 0.
  double distance() const;

  Iterator begin() {
    Iterator first;
    first.scanner_ = this;
    return ++first;
  }
  std::default_sentinel_t end() const { return {}; }

 private:
  std::unique_ptr<Impl> impl_;
};

}  // namespace stele
