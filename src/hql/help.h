// What HELP prints.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "stele/status.h"

namespace stele::hql {

// Whole lines. An empty topic gives the contents; any other may be the start of a topic's name,
// or a keyword that the topic explains.
Result<std::string> HelpText(std::string_view topic);

// Every keyword, in capitals and sorted.
std::vector<std::string_view> Keywords();

}  // namespace stele::hql
