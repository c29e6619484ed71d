// Making and passing on errors. Bad bytes are errors; bugs are crashes.
#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <string>
#include <string_view>

#include "stele/status.h"

namespace stele {

// Every code but kWouldBlock is below this.
inline constexpr size_t kCodes = static_cast<size_t>(Code::kNewerFormat) + 1;

// Fail(Code::kNotFound, "table {} does not exist", path)
template <typename... Args>
Status Fail(Code code, fmt::format_string<Args...> format, Args&&... args) {
  return Status(code, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
Status Invalid(fmt::format_string<Args...> format, Args&&... args) {
  return Fail(Code::kInvalidArgument, format, std::forward<Args>(args)...);
}

template <typename... Args>
Status Corruption(fmt::format_string<Args...> format, Args&&... args) {
  return Fail(Code::kCorruption, format, std::forward<Args>(args)...);
}

// For bytes that pass their checksum: NewerFormat("{} has the unknown codec {}", block, codec)
template <typename... Args>
Status NewerFormat(fmt::format_string<Args...> format, Args&&... args) {
  return Fail(Code::kNewerFormat, "{}, so it was written by a newer Stele",
              fmt::format(format, std::forward<Args>(args)...));
}

// For a format whose only version is `known`. A higher one is kNewerFormat.
Status CheckFormatVersion(std::string_view what, uint64_t found, uint64_t known);

// Allocates nothing.
Status WouldBlock();

// "cannot open /x: Permission denied", from `error` (an errno). ENOENT is kNotFound, EEXIST is
// kAlreadyExists, and the rest are kIoError.
Status SystemError(int error, std::string_view what);

// A user's bytes for a message: in quotes, escaped, and cut short if long.
std::string Quoted(std::string_view bytes);

[[noreturn]] void CheckFailed(const char* file, int line, const char* condition);

}  // namespace stele

// Stays on in release builds. No request or stored byte may be able to trigger one.
#define STELE_CHECK(condition)                       \
  (__builtin_expect(static_cast<bool>(condition), 1) \
       ? void()                                      \
       : ::stele::CheckFailed(__FILE__, __LINE__, #condition))

#define STELE_JOIN_TOKENS(a, b) a##b
#define STELE_JOIN(a, b) STELE_JOIN_TOKENS(a, b)

// The name is unique, since `expression` may hold a lambda that uses this macro too.
#define STELE_RETURN_IF_ERROR(expression) \
  STELE_RETURN_IF_ERROR_AS(STELE_JOIN(stele_status_, __COUNTER__), expression)
#define STELE_RETURN_IF_ERROR_AS(name, expression)                      \
  do {                                                                  \
    if (::stele::Status name = (expression); !(name).ok()) [[unlikely]] \
      return name;                                                      \
  } while (false)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define STELE_ASSIGN_OR_RETURN(target, expression)            \
  auto STELE_JOIN(stele_result_, __LINE__) = (expression);    \
  if (!STELE_JOIN(stele_result_, __LINE__).ok()) [[unlikely]] \
    return STELE_JOIN(stele_result_, __LINE__).status();      \
  target = std::move(STELE_JOIN(stele_result_, __LINE__).value())
// NOLINTEND(bugprone-macro-parentheses)
