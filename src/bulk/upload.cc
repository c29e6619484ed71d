#include "bulk/upload.h"

#include "base/errors.h"

namespace stele::bulk {
namespace {

constexpr size_t kPartBytes = size_t{1} << 20;
static_assert(kPartBytes <= kMaxUploadPartBytes);

}  // namespace

Status FileUpload::Append(std::string_view bytes) {
  while (!bytes.empty()) {
    if (filling_.size() == kPartBytes) STELE_RETURN_IF_ERROR(Send(false));
    const size_t room = kPartBytes - filling_.size();
    const std::string_view some = bytes.substr(0, room);
    filling_.EndAt(StoreBytes(filling_.Room(room), some));
    bytes.remove_prefix(some.size());
  }
  return {};
}

Status FileUpload::Finish() { return Send(true); }

Status FileUpload::Send(bool last) {
  if (sent_.valid()) STELE_RETURN_IF_ERROR(sent_.get());
  std::swap(filling_, sending_);
  filling_.Clear();
  next_.offset += next_.bytes.size();
  next_.bytes = sending_.view();
  next_.last = last;
  if (last) return service_.Upload(next_);
  sent_ = std::async(std::launch::async, [this] { return service_.Upload(next_); });
  return {};
}

}  // namespace stele::bulk
