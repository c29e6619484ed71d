// The filters that the filter language has names for, and their arguments.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "hbasefilter/filter_node.h"
#include "stele/status.h"

namespace stele::hbasefilter {

struct Argument {
  std::string text;
  bool is_quoted = false;
};

// Returns a Filter message that is known to compile. The calls of one text share `trial`, and so
// the limits of one tree.
Result<std::string> EncodeCall(std::string_view name, std::span<const Argument> arguments,
                               Reading& trial);

}  // namespace stele::hbasefilter
