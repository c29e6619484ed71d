#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "net/buffers.h"
#include "rpc/protocol.h"

namespace stele::rpc {

// Cuts received bytes into the native protocol's frames.
class Inbox : public net::Inbox {
 public:
  // Whether the next frame claims an impossible size. Nothing after it can then be read.
  bool IsBroken(size_t max_frame_bytes) const {
    return unread().size() >= sizeof(uint32_t) &&
           (claimed_bytes() < kHeaderBytes || claimed_bytes() > max_frame_bytes);
  }
  // 0 until the next frame's size has arrived.
  size_t claimed_bytes() const { return ClaimedBy(unread()); }

  // The next frame, if all of it is here. It lasts until PopFrame or TakeFrame.
  std::optional<Frame> Peek() const { return FirstIn(unread()); }
  // The same for the one after `frame`, which came from Peek or PeekAfter.
  std::optional<Frame> PeekAfter(const Frame& frame) const {
    return FirstIn({frame.payload().end(), unread().end()});
  }
  // REQUIRES, for both: Peek() has a value.
  void PopFrame() { Pop(claimed_bytes()); }
  Buffer TakeFrame() { return Take(claimed_bytes()); }

 private:
  static size_t ClaimedBy(std::string_view bytes) {
    return bytes.size() >= sizeof(uint32_t) ? LoadFixed<uint32_t>(bytes.begin()) : 0;
  }
  static std::optional<Frame> FirstIn(std::string_view bytes) {
    const size_t size = ClaimedBy(bytes);
    if (size < kHeaderBytes || size > bytes.size()) return std::nullopt;
    return Frame(bytes.substr(0, size));
  }
};

}  // namespace stele::rpc
