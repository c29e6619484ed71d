#include "cellfile/read_window.h"

#include <atomic>
#include <future>
#include <utility>

#include "base/errors.h"

namespace stele {

struct ReadWindow::Next {
  Result<std::string_view> Read() { return object->Read(offset, bytes, scratch); }

  std::shared_ptr<const ObjectReader> object;
  uint64_t offset = 0;
  size_t bytes = 0;
  Buffer scratch;
  std::atomic<bool> is_begun = false;
  std::packaged_task<Result<std::string_view>()> help{[this] { return Read(); }};
  std::future<Result<std::string_view>> helped = help.get_future();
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

void ReadWindow::ReadNext(std::shared_ptr<const ObjectReader> object, size_t bytes,
                          Executor& helpers, TaskScope& tasks) {
  next_ = std::make_shared<Next>();
  next_->object = std::move(object);
  next_->offset = end();
  next_->bytes = bytes;
  next_->scratch = std::move(spare_);
  tasks.Post(helpers, [weak = std::weak_ptr(next_)] {
    const std::shared_ptr<Next> next = weak.lock();
    if (next != nullptr && !next->is_begun.exchange(true)) next->help();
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
  const bool is_helped = next->is_begun.exchange(true);
  // A failure that was over before anyone asked may be long past.
  const bool is_old =
      is_helped && next->helped.wait_for(Duration::zero()) == std::future_status::ready;
  Result<std::string_view> read = is_helped ? next->helped.get() : next->Read();
  if (!read.ok() && is_old) read = next->Read();
  STELE_ASSIGN_OR_RETURN(bytes_, read);
  spare_ = std::exchange(scratch_, std::move(next->scratch));
  if (joint_.empty()) return At(extent);
  joint_.Append(bytes_.substr(0, extent.end() - offset_));
  return joint_.view();
}

}  // namespace stele
