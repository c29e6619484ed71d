// A load generator that speaks the native protocol itself. It decides which requests share a
// write, as the echo server's client does, so that the two servers face the same traffic.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "base/buffer.h"
#include "dataset.h"
#include "model/row_access.h"
#include "rpc/inbox.h"

namespace stele::bench {

// Failures are exceptions.
class FrameClient {
 public:
  FrameClient(uint16_t loopback_port, std::string_view table_path);
  FrameClient(const FrameClient&) = delete;
  FrameClient& operator=(const FrameClient&) = delete;
  ~FrameClient();

  // Sends a call for each key, all in one write, and waits for the replies.
  void Read(std::span<const Key> keys, Tally& tally);

 private:
  template <typename... Values>
  void Queue(rpc::Op op, uint64_t call_id, const Values&... body);
  void Send();
  // Waits for the next reply, which lasts until inbox_.PopFrame().
  rpc::Frame Receive();

  int socket_;
  Buffer requests_;
  rpc::Inbox inbox_;
  uint64_t next_call_id_ = 1;
  TableId table_ = 0;
  std::shared_ptr<const FamilyNames> names_;
};

}  // namespace stele::bench
