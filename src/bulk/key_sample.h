// Split points without a sort.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "records/record.h"

namespace stele::bulk {

struct KeySample {
  struct Key {
    std::string row;
    uint64_t weight = 0;  // The bytes that it stands for.
  };

  std::vector<Key> keys;  // Sorted.
  uint64_t records = 0;   // These count all that the feed gave.
  uint64_t bytes = 0;

  // As Sorted::Splits, by the bytes of keys and cells.
  std::vector<std::string> Splits(size_t parts) const;
};

// Samples about `rate` of the records, a big one being likelier, and fewer if their keys would not
// fit in `memory_bytes`. The same input gives the same sample, whatever the threads.
Result<KeySample> SampleKeys(records::Feed& feed, double rate, uint32_t threads,
                             uint64_t memory_bytes);

}  // namespace stele::bulk
