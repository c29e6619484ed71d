#include "client/backend.h"

#include <algorithm>

#include "base/errors.h"
#include "rpc/protocol.h"

namespace stele {

Result<Duration> CheckTimeout(std::chrono::milliseconds timeout) {
  if (timeout.count() <= 0)
    return Invalid("the timeout must be positive, not {} ms", timeout.count());
  return Duration(std::min(timeout, rpc::kMaxTimeout));
}

}  // namespace stele
