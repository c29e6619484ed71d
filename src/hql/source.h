// The text of one statement, and errors that point into it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/errors.h"

namespace stele::hql {

// Counted from 1. A column counts UTF-8 characters.
struct Position {
  uint64_t line = 1;
  uint64_t column = 1;

  void Advance(std::string_view text);
};

struct Source {
  std::string_view text;
  Position start;         // Of `text` in its script.
  std::string_view file;  // The script's name, if it has one.

  // Rewrites an error as below, with the caret under text[offset]. Success stays success.
  //
  //   2:8: table /logs has no family 'x'
  //     SELECT x FROM logs
  //            ^
  Status At(size_t offset, const Status& status) const;

  template <typename T>
  Result<T> At(size_t offset, Result<T> result) const {
    if (result.ok()) return result;
    return At(offset, result.status());
  }

  template <typename... Args>
  Status Error(size_t offset, fmt::format_string<Args...> format, Args&&... args) const {
    return At(offset, Invalid(format, std::forward<Args>(args)...));
  }
};

// The parts of a message that Source::At wrote for a source without a file.
struct PlacedMessage {
  Position position;
  std::string_view message;
  std::string excerpt;  // The line, and the caret under it.
};
// Empty for any other message.
std::optional<PlacedMessage> SplitPlace(std::string_view message);

}  // namespace stele::hql
