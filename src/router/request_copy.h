#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "model/write_request.h"

namespace stele::router {

// The memory of a write that may have to be sent again after its caller has gone.
class RequestCopy {
 public:
  // Returns the same request, pointing into this. Call it once.
  WriteRequest Keep(WriteRequest request);

 private:
  std::unique_ptr<char[]> bytes_;
  std::vector<RowWrite> rows_;
  std::vector<uint32_t> positions_;
  std::unique_ptr<Condition> condition_;
  std::unique_ptr<KeyRange> delete_rows_;
};

}  // namespace stele::router
