#include "net/buffers.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace stele::net {
namespace {

void DropFront(Buffer& bytes, size_t count) {
  if (count == 0) return;
  std::memmove(bytes.data(), bytes.data() + count, bytes.size() - count);
  bytes.Truncate(bytes.size() - count);
}

}  // namespace

Buffer Inbox::Take(size_t frame_bytes) {
  Buffer frame;
  if (window_ > kSharedBytes) {
    frame = std::move(bytes_);
    *this = Inbox();
  } else {
    frame.Append(unread().substr(0, frame_bytes));
    Pop(frame_bytes);
  }
  return frame;
}

size_t Inbox::NextWindow(size_t frame_bytes) const {
  constexpr size_t kGrowth = 8;
  if (unread().size() < window_) return window_;
  return std::min(frame_bytes, window_ * kGrowth);
}

std::span<char> Inbox::Room(size_t frame_bytes) {
  window_ = NextWindow(frame_bytes);
  DropFront(bytes_, std::exchange(start_, 0));
  const size_t count = window_ - bytes_.size();
  return {bytes_.Room(count), count};
}

void Outbox::Add(Buffer frames) {
  if (bytes_.empty() && frames.size() > bytes_.capacity()) {
    bytes_ = std::move(frames);
  } else {
    bytes_.Append(frames.view());
  }
}

void Outbox::Sent(size_t count) {
  constexpr size_t kKeptBytes = size_t{256} << 10;
  start_ += count;
  total_sent_ += count;
  if (empty()) {
    start_ = 0;
    bytes_.Reset(kKeptBytes);
  } else if (start_ > size()) {
    DropFront(bytes_, std::exchange(start_, 0));
  }
}

}  // namespace stele::net
