// The request rates at which the rules start and stop acting on a node.
//
//   starved      lean      share    full       overloaded
//     0.5        0.65        1      1.05          1.2
//
// Load is a reason to act only beyond the outer two, and then a node is brought to lean or full.
// A move for any other reason keeps its nodes between lean and their share. So noise must cross a
// whole gap before one rule can undo the work of another.
#pragma once

#include <algorithm>

namespace stele::balance {

struct Limits {
  Limits() = default;
  Limits(double even_rate, double busy_rate)
      : share(std::max(even_rate, busy_rate / 1.2)),
        starved(even_rate >= busy_rate ? 0.5 * share : 0),
        lean(even_rate >= 0.8 * busy_rate ? 0.65 * share : 0),
        full(1.05 * share),
        overloaded(1.2 * share),
        splittable(share / 8) {}

  double share = 0;  // Raised on a quiet cluster, so that no node under busy_rate is overloaded.
  double starved = 0;
  double lean = 0;
  double full = 0;
  double overloaded = 0;
  // The rate of a tablet. A slower one can always move off a node that has 1.25 shares, so it need
  // not split, and that bounds the splits that a steady load can cause.
  double splittable = 0;
};

}  // namespace stele::balance
