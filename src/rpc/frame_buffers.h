// The bytes on their way from and to a socket.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "base/buffer.h"
#include "rpc/protocol.h"

namespace stele::rpc {

// Cuts received bytes into frames. Its memory follows what has arrived, not what a frame claims.
class Inbox {
 public:
  // One read takes many frames of up to this size. A bigger frame gets a buffer of its own.
  static constexpr size_t kSharedBytes = size_t{64} << 10;

  // Whether the next frame claims an impossible size. Nothing after it can then be read.
  bool IsBroken(size_t max_frame_bytes) const {
    return unread().size() >= sizeof(uint32_t) &&
           (claimed_bytes() < kHeaderBytes || claimed_bytes() > max_frame_bytes);
  }
  // 0 until the next frame's size has arrived.
  size_t claimed_bytes() const { return ClaimedBy(unread()); }
  bool empty() const { return unread().empty(); }

  // The next frame, if all of it is here. It lasts until Pop or Take.
  std::optional<Frame> Peek() const { return FirstIn(unread()); }
  // The same for the one after `frame`, which came from Peek or PeekAfter.
  std::optional<Frame> PeekAfter(const Frame& frame) const {
    return FirstIn({frame.payload().end(), unread().end()});
  }
  // REQUIRES, for both: Peek() has a value.
  void Pop() {
    start_ += claimed_bytes();
    if (window_ > kSharedBytes) [[unlikely]]
      *this = Inbox();
  }
  Buffer Take();

  // The memory that Room needs.
  size_t NextWindow() const;
  // Where to receive. REQUIRES: Peek() has no value, and the inbox is not broken.
  std::span<char> Room();
  void Received(size_t count) { bytes_.EndAt(bytes_.data() + bytes_.size() + count); }

 private:
  static size_t ClaimedBy(std::string_view bytes) {
    return bytes.size() >= sizeof(uint32_t) ? LoadFixed<uint32_t>(bytes.begin()) : 0;
  }
  static std::optional<Frame> FirstIn(std::string_view bytes) {
    const size_t size = ClaimedBy(bytes);
    if (size < kHeaderBytes || size > bytes.size()) return std::nullopt;
    return Frame(bytes.substr(0, size));
  }
  std::string_view unread() const {
    return {bytes_.view().data() + start_, bytes_.size() - start_};
  }

  Buffer bytes_;
  size_t start_ = 0;
  size_t window_ = kSharedBytes;
};

// Frames that the socket has not yet taken.
class Outbox {
 public:
  // Append whole frames to this.
  Buffer& buffer() { return bytes_; }
  void Add(Buffer frames);

  size_t size() const { return bytes_.size() - start_; }
  bool empty() const { return size() == 0; }
  std::string_view unsent() const { return bytes_.view().substr(start_); }
  void Sent(size_t count);
  uint64_t total_sent() const { return total_sent_; }

 private:
  Buffer bytes_;
  size_t start_ = 0;
  uint64_t total_sent_ = 0;
};

}  // namespace stele::rpc
