// The files of console/web, which the build puts into the binary.
#pragma once

#include <span>
#include <string_view>

namespace stele::console {

struct WebFile {
  std::string_view name;
  std::string_view text;
};

std::span<const WebFile> WebFiles();

}  // namespace stele::console
