// What a simple regular expression matches, found without compiling it. Clients have no other way
// to ask for a column by name, so most of their expressions are escaped literals.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "stele/types.h"

namespace stele::bigtablefilter {

struct Literals {
  std::vector<KeyRange> ranges;  // Every match is in one. They are in no order, and may overlap.
  bool is_exact = true;          // Everything in them matches.
  bool is_plain = true;          // The pattern is one literal, with no operator or anchor.
};

// Takes literals, alternations, groups, anchors at the ends, and `.` or `\C` with `*` or `+`.
// Gives nothing for any other pattern, or for one that stands for too many strings.
std::optional<Literals> FindLiterals(std::string_view pattern);

}  // namespace stele::bigtablefilter
