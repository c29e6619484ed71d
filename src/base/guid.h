#pragma once

#include <string>

namespace stele {

// A random UUID, in lower case.
std::string NewGuid();

}  // namespace stele
