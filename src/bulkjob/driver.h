// The lead's side of the driver, which runs tasks and retries them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bulkjob/frames.h"

namespace stele::bulkjob {

class Driver {
 public:
  static Result<Driver> Greet(int socket);

  // The results of the tasks, in order. With `partitions`, the tasks' bundles are shuffled, and the
  // results are those of the partitions.
  Result<std::vector<std::string>> Run(std::string_view name, std::string_view brief,
                                       std::span<const std::string> tasks,
                                       uint32_t partitions) const;

 private:
  explicit Driver(int socket) : pipe_(socket, socket) {}

  Pipe pipe_;
};

}  // namespace stele::bulkjob
