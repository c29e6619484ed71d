// Writing many rows quickly.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "stele/mutation.h"
#include "stele/status.h"

namespace stele {

// Gathers mutations into batches, and fills one while another is on its way. Those of one row
// apply in order. None is known to be durable until Flush succeeds. For one thread.
//
// After a failure, the writer sends nothing more and every call returns that failure. Other
// mutations in the failed one's batch may have been applied.
class BufferedWriter {
 public:
  class Impl;

  explicit BufferedWriter(std::unique_ptr<Impl> impl);
  BufferedWriter(BufferedWriter&& other) noexcept;
  BufferedWriter& operator=(BufferedWriter&& other) noexcept;
  // Flushes, but cannot report a failure.
  ~BufferedWriter();

  // Copies `mutation`. A failure may be that of an earlier one; `tag` tells which.
  Status Add(const Mutation& mutation, uint64_t tag = 0);
  Status Flush();
  // The tag of the first mutation that failed.
  std::optional<uint64_t> failed_tag() const;

 private:
  std::unique_ptr<Impl> impl_;
};

}  // namespace stele
