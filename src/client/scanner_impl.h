#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "base/prefetch.h"
#include "client/backend.h"
#include "stele/scanner.h"

namespace stele {

// Hands out the rows of each batch in turn, without copying them.
class Scanner::Impl {
 public:
  Impl(std::shared_ptr<TableHandle> table, ScanSpec spec);
  Impl(std::shared_ptr<TableHandle> table, Result<std::unique_ptr<BatchSource>> source)
      : table_(std::move(table)), source_(std::move(source)) {}

  const Result<Row>* Next() {
    if (next_ == batch_.rows.size()) [[unlikely]]
      return NextBatch();
    const RowBatch::Item& row = batch_.rows[next_++];
    if (next_ < batch_.rows.size()) PrefetchTail(batch_.rows[next_].cells);
    RowAccess::Borrow(*item_, row.key, row.cells, row.partial);
    return &item_;
  }

  double distance() const {
    return next_ == 0 || next_ > batch_.distances.size() ? 0 : batch_.distances[next_ - 1];
  }

 private:
  const Result<Row>* NextBatch();

  const std::shared_ptr<TableHandle> table_;
  Result<std::unique_ptr<BatchSource>> source_;
  RowBatch batch_;
  size_t next_ = 0;
  Result<Row> item_{Row()};
};

}  // namespace stele
