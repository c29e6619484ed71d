// What Table::Replication and Table::Checksum report.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace stele {

struct ReplicaStatus {
  std::string source;  // As ReplicaOrigin has it.
  // The replica has every change that its source made before this, by the source's clock.
  int64_t as_of_nanos = 0;          // Since 1970 UTC.
  std::chrono::nanoseconds lag{0};  // How long ago that is, by the caller's.
};

// Stands for every version that a scan returns, however it is stored.
struct TableChecksum {
  uint64_t rows = 0;
  uint64_t cells = 0;
  uint64_t hash = 0;

  bool operator==(const TableChecksum&) const = default;
};

}  // namespace stele
