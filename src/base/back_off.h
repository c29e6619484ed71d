#pragma once

#include <algorithm>
#include <random>

#include "base/clock.h"

namespace stele {

// Delays that double from 2 ms to half a second, spread so that clients do not return together.
inline Duration BackOff(unsigned failures, std::minstd_rand& random) {
  const Duration ceiling = std::chrono::milliseconds(2) * (1U << std::min(failures, 8U));
  return Duration(std::uniform_int_distribution(ceiling.count() / 2, ceiling.count())(random));
}

}  // namespace stele
