#include "net/buffers.h"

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

// Each step copies what has arrived. So the steps are counted down from the frame's size, and the
// last is a whole one.
size_t Inbox::NextWindow(size_t frame_bytes) const {
  constexpr size_t kGrowth = 16;
  if (unread().size() < window_) return window_;
  size_t window = frame_bytes;
  while (window > window_ * kGrowth) window = (window + kGrowth - 1) / kGrowth;
  return window;
}

std::span<char> Inbox::Room(size_t frame_bytes) {
  window_ = NextWindow(frame_bytes);
  DropFront(bytes_, std::exchange(start_, 0));
  const size_t count = window_ - bytes_.size();
  return {bytes_.Room(count), count};
}

void Outbox::Add(Buffer frames) {
  // To copy less than this costs less than a send of its own.
  constexpr size_t kBigBytes = size_t{64} << 10;
  if (frames.size() < kBigBytes) return tail_.Append(frames.view());
  if (!tail_.empty()) Queue(std::move(tail_));
  Queue(std::move(frames));
}

void Outbox::Queue(Buffer bytes) { queued_bytes_ += queued_.emplace_back(std::move(bytes)).size(); }

void Outbox::Sent(size_t count) {
  constexpr size_t kKeptBytes = size_t{256} << 10;
  start_ += count;
  total_sent_ += count;
  if (!queued_.empty()) {
    if (start_ < queued_.front().size()) return;
    queued_bytes_ -= std::exchange(start_, 0);
    queued_.pop_front();
  } else if (empty()) {
    start_ = 0;
    tail_.Reset(kKeptBytes);
  } else if (start_ > size()) {
    DropFront(tail_, std::exchange(start_, 0));
  }
}

}  // namespace stele::net
