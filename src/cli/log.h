// What `stele serve` writes to standard error.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string_view>

namespace stele::cli {

enum class LogLevel : uint8_t { kDebug, kInfo, kWarning, kError };
inline constexpr std::array<std::string_view, 4> kLogLevelNames = {"debug", "info", "warning",
                                                                   "error"};

// Cheap to copy, and thread-safe. A message is one line, whatever it holds.
struct Log {
  bool json = false;
  LogLevel least = LogLevel::kInfo;

  void Write(LogLevel level, std::string_view message) const;
  // Writes at that level.
  std::function<void(std::string_view)> At(LogLevel level) const;
};

}  // namespace stele::cli
