#pragma once

#include <string>
#include <vector>

namespace stele::sim {

using StackTrace = std::vector<void*>;

StackTrace CaptureStack();
// For each, indented lines that name the frames in Stele's own sources. They are empty if addr2line
// is not installed.
std::vector<std::string> DescribeStacks(const std::vector<StackTrace>& stacks);

}  // namespace stele::sim
