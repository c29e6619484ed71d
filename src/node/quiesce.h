#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/errors.h"
#include "tablet/tablet.h"

namespace stele {

// Stops the tablets with all their writes in files. After a failure, they run as they did before.
inline Status Quiesce(std::span<const std::shared_ptr<Tablet>> tablets) {
  // Most of the flushing is done while writes still go on.
  constexpr uint64_t kSmallBytes = uint64_t{2} << 20;
  for (int round = 0; round < 4; ++round) {
    for (const auto& tablet : tablets) {
      if (round > 0 && tablet->UnflushedBytes() <= kSmallBytes) continue;
      STELE_RETURN_IF_ERROR(tablet->Flush());
    }
  }
  std::vector<Tablet*> stopped;
  for (const auto& tablet : tablets) {
    if (!tablet->IsStopped()) stopped.push_back(tablet.get());
    tablet->Stop();
    if (Status flushed = tablet->Flush(); !flushed.ok()) {
      for (Tablet* running : stopped) running->Resume();
      return flushed;
    }
    // Its log is about to be forgotten.
    STELE_CHECK(tablet->version()->generations.size() == 1);
  }
  return {};
}

}  // namespace stele
