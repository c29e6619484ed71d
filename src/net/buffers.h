// The bytes on their way from and to a socket.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <span>
#include <string_view>

#include "base/buffer.h"

namespace stele::net {

// Holds received bytes until they make a frame. Its memory follows what has arrived, not what a
// frame claims. `frame_bytes` is the size of the next frame, or 0 until that is known.
class Inbox {
 public:
  // One read takes many frames of up to this size. A bigger frame gets a buffer of its own.
  static constexpr size_t kSharedBytes = size_t{64} << 10;

  // It lasts until Pop, Take or Room.
  std::string_view unread() const {
    return {bytes_.view().data() + start_, bytes_.size() - start_};
  }
  bool empty() const { return unread().empty(); }

  // REQUIRES, for both: the whole frame is here.
  void Pop(size_t frame_bytes) {
    start_ += frame_bytes;
    if (window_ > kSharedBytes) [[unlikely]]
      *this = Inbox();
  }
  Buffer Take(size_t frame_bytes);

  // The memory that Room needs.
  size_t NextWindow(size_t frame_bytes) const;
  // Where to receive. REQUIRES: the frame is not yet whole.
  std::span<char> Room(size_t frame_bytes);
  void Received(size_t count) { bytes_.EndAt(bytes_.data() + bytes_.size() + count); }

 private:
  Buffer bytes_;
  size_t start_ = 0;
  size_t window_ = kSharedBytes;
};

// Frames that the socket has not yet taken. Small ones are gathered, so that one send takes many.
// Big ones wait in the buffers that they came in.
class Outbox {
 public:
  // Append whole frames to this. What it holds already may have been sent.
  Buffer& buffer() { return tail_; }
  void Add(Buffer frames);

  size_t size() const { return queued_bytes_ + tail_.size() - start_; }
  bool empty() const { return size() == 0; }
  // The next bytes to send, which are not always all.
  std::string_view unsent() const {
    return (queued_.empty() ? tail_ : queued_.front()).view().substr(start_);
  }
  // REQUIRES: count <= unsent().size().
  void Sent(size_t count);
  uint64_t total_sent() const { return total_sent_; }

 private:
  void Queue(Buffer bytes);

  std::list<Buffer> queued_;  // These go before tail_.
  size_t queued_bytes_ = 0;
  Buffer tail_;
  size_t start_ = 0;  // In the first buffer.
  uint64_t total_sent_ = 0;
};

}  // namespace stele::net
