// Whether the next block of a run is worth compressing. Prose shrinks by only a third, and that
// takes as long as parsing it, so it is left as it is while the disk keeps up and has room.
#pragma once

#include <chrono>
#include <cstdint>

namespace stele::bulk {

// For one thread.
class PackingChoice {
 public:
  using Seconds = std::chrono::duration<double>;

  // Some blocks are compressed regardless, to see what that gains.
  bool PacksNext() { return blocks_++ % kBlocksPerTrial == 0 || Pays(); }

  void NotePacked(uint64_t raw_bytes, uint64_t packed_bytes, Seconds time) {
    raw_bytes_ += static_cast<double>(raw_bytes);
    saved_bytes_ += static_cast<double>(raw_bytes) - static_cast<double>(packed_bytes);
    packing_ += time;
  }
  void NoteWritten(uint64_t bytes, Seconds time) {
    written_bytes_ += static_cast<double>(bytes);
    writing_ += time;
  }

 private:
  static constexpr uint64_t kBlocksPerTrial = 64;

  // It saves two thirds of the bytes, or takes less time than writing those that it saves.
  bool Pays() const {
    return 3 * saved_bytes_ >= 2 * raw_bytes_ ||
           writing_ * saved_bytes_ > packing_ * written_bytes_;
  }

  uint64_t blocks_ = 0;
  double raw_bytes_ = 0;
  double saved_bytes_ = 0;
  Seconds packing_{};
  double written_bytes_ = 0;
  Seconds writing_{};
};

}  // namespace stele::bulk
