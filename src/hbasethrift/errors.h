// Thrift's generated code takes errors as exceptions, so this layer throws them. As from HBase,
// their text starts with the name of a Java class.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "hbasemodel/outcome.h"
#include "thriftapi/hbase_types.h"

namespace stele::hbasethrift {

// Throws IOError.
[[noreturn]] void Throw(const hbase::Outcome& outcome);
inline void Check(const hbase::Outcome& outcome) {
  if (!outcome.ok()) Throw(outcome);
}
template <typename T>
T Checked(Result<T> result) {
  Check(result.status());
  return *std::move(result);
}

// Java's IllegalArgumentException. From most calls it arrives as a TApplicationException.
class BadArgument : public std::invalid_argument {
 public:
  explicit BadArgument(std::string_view message)
      : std::invalid_argument("java.lang.IllegalArgumentException: " + std::string(message)) {}
};

[[noreturn]] void ThrowIllegalArgument(std::string message);
// For the calls that turn a BadArgument into an IllegalArgument.
template <typename Call>
auto CatchingBadArguments(Call call) {
  try {
    return call();
  } catch (const BadArgument& error) {
    ThrowIllegalArgument(error.what());
  }
}

}  // namespace stele::hbasethrift
