// What a plan sends to its sieve.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/coding.h"
#include "base/errors.h"

namespace stele::bigtablefilter {

// micros_per_tick: varint | seed: 8 bytes | wraps_values, is_slow: a byte each | done: string |
// filter
struct Program {
  int64_t micros_per_tick = 1;
  uint64_t seed = 0;
  bool wraps_values = false;
  bool is_slow = false;  // As Tree::is_slow, for whoever has to know before parsing.
  // A byte for each of Tree::steps: 1 if the rest of the ScanSpec does it, and 0 if the sieve must.
  std::string_view done;
  std::string_view filter;

  std::string Encode() const {
    std::string bytes;
    PutVarint(bytes, static_cast<uint64_t>(micros_per_tick));
    PutFixed(bytes, seed);
    PutFixed<uint8_t>(bytes, wraps_values ? 1 : 0);
    PutFixed<uint8_t>(bytes, is_slow ? 1 : 0);
    PutString(bytes, done);
    bytes.append(filter);
    return bytes;
  }

  // The result refers to `bytes`.
  static Result<Program> Decode(std::string_view bytes) {
    ByteReader reader(bytes);
    const Program program{static_cast<int64_t>(reader.Varint()),
                          reader.Fixed<uint64_t>(),
                          reader.Fixed<uint8_t>() != 0,
                          reader.Fixed<uint8_t>() != 0,
                          reader.String(),
                          reader.rest()};
    if (!reader.ok() || program.micros_per_tick < 1) return Malformed();
    return program;
  }
  static Status Malformed() { return Invalid("the program of a Bigtable filter is malformed"); }
};

}  // namespace stele::bigtablefilter
