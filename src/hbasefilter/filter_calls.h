// The filters that the filter language has names for, and their arguments.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "stele/status.h"

namespace stele::hbasefilter {

struct Argument {
  std::string text;
  bool is_quoted = false;
};

// Returns a Filter message that is known to compile.
Result<std::string> EncodeCall(std::string_view name, std::span<const Argument> arguments);

}  // namespace stele::hbasefilter
