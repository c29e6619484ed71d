#pragma once

#include <istream>
#include <stdexcept>

namespace stele::bench {

// The next argument of a command.
template <typename T>
T Next(std::istream& words) {
  T word{};
  if (!(words >> word)) throw std::runtime_error("a command lacks an argument");
  return word;
}

}  // namespace stele::bench
