// A part of a message can take two bytes as sent and hundreds once parsed, so a request's size does
// not bound its memory.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <string_view>

#include "hbasemodel/outcome.h"

namespace stele::hbase {

// Strings and messages in one request. A put in a batch takes three, beside its cell block.
inline constexpr size_t kMaxParts = size_t{1} << 23;

// Counts the parts of `message`, of its fields with the first number of `path`, of theirs with the
// second, and so on. It does not look at a message that is too small to have too many.
Outcome CheckPartCount(std::string_view message, std::initializer_list<int> path);

}  // namespace stele::hbase
