#include <utility>

#include "client/nearest_scan.h"
#include "client/scanner_impl.h"

namespace stele {

Scanner::Impl::Impl(std::shared_ptr<TableHandle> table, ScanSpec spec)
    : table_(std::move(table)), source_(OpenScan(*table_, std::move(spec), ScanMode::kRows)) {}

const Result<Row>* Scanner::Impl::NextBatch() {
  Status status;
  while (!batch_.last && status.ok()) {
    status = source_.ok() ? (*source_)->Next(batch_) : source_.status();
    if (status.ok() && !batch_.rows.empty()) {
      next_ = 0;
      RowAccess::SetNames(*item_, batch_.names);
      return Next();
    }
  }
  // A scan that has ended lets go of its files, though its Scanner may live on.
  source_ = std::unique_ptr<BatchSource>();
  batch_ = {.last = true};
  next_ = 0;
  if (status.ok()) return nullptr;
  item_ = status;
  return &item_;
}

Scanner::Scanner(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Scanner::Scanner(Scanner&& other) noexcept = default;
Scanner& Scanner::operator=(Scanner&& other) noexcept = default;
Scanner::~Scanner() = default;

const Result<Row>* Scanner::Next() { return impl_->Next(); }

double Scanner::distance() const { return impl_->distance(); }

}  // namespace stele
