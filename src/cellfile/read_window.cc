#include "cellfile/read_window.h"

#include <atomic>
#include <future>
#include <utility>

#include "base/errors.h"

namespace stele {

struct ReadWindow::Next {
  void ReadUnlessBegun() {
    if (!is_begun.exchange(true)) read();
  }

  size_t bytes = 0;
  Buffer scratch;
  std::atomic<bool> is_begun = false;
  std::packaged_task<Result<std::string_view>()> read;
  std::future<Result<std::string_view>> outcome;
};

Status ReadWindow::Read(const ObjectReader& object, Extent extent, bool may_block) {
  Clear();
  offset_ = extent.offset;
  if (may_block) {
    STELE_ASSIGN_OR_RETURN(bytes_, object.Read(extent.offset, extent.bytes, scratch_));
    return {};
  }
  if (extent.bytes > kMaxHastyBytes) return WouldBlock();
  const auto bytes = object.ReadAtOnce(extent.offset, extent.bytes, scratch_);
  if (!bytes) return WouldBlock();
  bytes_ = *bytes;
  return {};
}

void ReadWindow::ReadNext(const ObjectReader& object, size_t bytes, Executor& helpers,
                          TaskScope& tasks) {
  next_ = std::make_shared<Next>();
  next_->bytes = bytes;
  next_->scratch = std::move(spare_);
  next_->read = std::packaged_task([&object, &next = *next_, offset = end()] {
    return object.Read(offset, next.bytes, next.scratch);
  });
  next_->outcome = next_->read.get_future();
  tasks.Post(helpers, [weak = std::weak_ptr(next_)] {
    if (const std::shared_ptr<Next> next = weak.lock()) next->ReadUnlessBegun();
  });
}

bool ReadWindow::NextReaches(Extent extent) const {
  return next_ != nullptr && extent.offset >= offset_ && extent.end() > end() &&
         extent.end() <= end() + next_->bytes;
}

Result<std::string_view> ReadWindow::Slide(Extent extent) {
  joint_.Clear();
  if (extent.offset < end()) joint_.Append(bytes_.substr(extent.offset - offset_));
  const std::shared_ptr<Next> next = next_;
  offset_ = end();
  Clear();
  next->ReadUnlessBegun();
  STELE_ASSIGN_OR_RETURN(bytes_, next->outcome.get());
  spare_ = std::exchange(scratch_, std::move(next->scratch));
  if (joint_.empty()) return At(extent);
  joint_.Append(bytes_.substr(0, extent.end() - offset_));
  return joint_.view();
}

}  // namespace stele
