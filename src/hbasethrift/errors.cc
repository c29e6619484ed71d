#include "hbasethrift/errors.h"

#include <fmt/core.h>

namespace stele::hbasethrift {

void Throw(const hbase::Outcome& outcome) {
  thriftapi::IOError error;
  error.message = fmt::format("{}: {}", hbase::JavaClass(outcome.exception()), outcome.message());
  error.canRetry = outcome.is_retried();
  throw std::move(error);
}

void ThrowIllegalArgument(std::string message) {
  thriftapi::IllegalArgument error;
  error.message = std::move(message);
  throw std::move(error);
}

}  // namespace stele::hbasethrift
