// Compression takes most of the time of writing a file, so idle threads help with it.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/executor.h"
#include "stele/schema.h"

namespace stele {

// Packs blocks (cellfile/format.h), and gives them back in order. For one thread, which itself
// packs whatever no helper has begun, and so never waits for a busy executor.
class BlockPacker {
 public:
  // `helpers` may be null.
  BlockPacker(Codec codec, Executor* helpers) : codec_(codec), helpers_(helpers) {}

  void Add(std::string_view raw);
  // Whether so much is waiting that the next call should be Take.
  bool WantsTake() const;
  // The oldest block. It lasts until the next call. REQUIRES: one is waiting.
  std::string_view Take();

 private:
  struct Batch {
    // NOLINTNEXTLINE(performance-enum-size): a futex waits on four bytes.
    enum State { kWaiting, kPacking, kPacked };

    // Returns false if another thread has begun.
    bool TryPack(Codec codec);

    std::atomic<State> state = kWaiting;
    Buffer raw;
    Buffer packed;
    std::vector<size_t> ends;  // Of its blocks: in `raw`, and once it is packed, in `packed`.
  };

  void Submit();
  void AwaitOldest();

  const Codec codec_;
  Executor* const helpers_;
  std::shared_ptr<Batch> filling_ = std::make_shared<Batch>();
  std::deque<std::shared_ptr<Batch>> submitted_;
  size_t submitted_bytes_ = 0;     // Unpacked.
  std::shared_ptr<Batch> giving_;  // Packed.
  size_t given_ = 0;
  Buffer spare_raw_;
  Buffer spare_packed_;
};

}  // namespace stele
