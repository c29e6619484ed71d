// HBase's filter language, as its shell and Thrift take it.
#pragma once

#include <string>
#include <string_view>

#include "stele/status.h"

namespace stele::hbasefilter {

// Returns a serialized Filter message, as the Java client would have sent.
Result<std::string> ParseFilterText(std::string_view text);

}  // namespace stele::hbasefilter
