// What the Tab key offers.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hql/session.h"

namespace stele::cli {

struct Completions {
  size_t typed_bytes = 0;          // Each word would replace this much before the cursor.
  std::vector<std::string> words;  // Sorted, and quoted where they must be.
};

// Keywords, tables, namespaces or families, as suits the cursor's place between `before` and
// `after`. Empty inside a literal.
std::optional<Completions> Complete(const hql::Session& session, std::string_view before,
                                    std::string_view after);

}  // namespace stele::cli
