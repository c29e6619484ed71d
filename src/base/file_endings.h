// The endings of files' names, which count in any letter case.
#pragma once

#include <string_view>

#include "base/text.h"

namespace stele {

inline bool HasEnding(std::string_view name, std::string_view ending) {
  return name.size() >= ending.size() &&
         EqualsIgnoringCase(name.substr(name.size() - ending.size()), ending);
}

// Takes it off `name`, and returns whether it was there.
inline bool StripEnding(std::string_view& name, std::string_view ending) {
  if (!HasEnding(name, ending)) return false;
  name.remove_suffix(ending.size());
  return true;
}

}  // namespace stele
