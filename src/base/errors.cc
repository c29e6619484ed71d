#include "base/errors.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <utility>

namespace stele {
namespace {

// Controls, and what a reader could not see or tell from a space.
bool IsInvisible(char32_t code) {
  static constexpr auto kRanges = std::to_array<std::pair<char32_t, char32_t>>({
      {0x00, 0x1f},
      {0x7f, 0xa0},
      {0xad, 0xad},
      {0x61c, 0x61c},
      {0x2000, 0x200f},
      {0x2028, 0x202f},
      {0x205f, 0x206f},
      {0x3000, 0x3000},
      {0xfeff, 0xfeff},
      {0xfff0, 0xffff},
      {0xe0000, 0xe0fff},
  });
  return std::ranges::any_of(
      kRanges, [code](const auto& range) { return range.first <= code && code <= range.second; });
}

// The size of the visible UTF-8 character that `bytes` starts with, or 0.
size_t VisibleBytes(std::string_view bytes) {
  static constexpr std::array<char32_t, 5> kLeastCode = {0, 0, 0x80, 0x800, 0x10000};
  const auto first = static_cast<unsigned char>(bytes[0]);
  const auto size = static_cast<size_t>(std::countl_one(first));
  if (size == 0) return IsInvisible(first) ? 0 : 1;
  if (size == 1 || size >= kLeastCode.size() || size > bytes.size()) return 0;
  char32_t code = first & (0x7fU >> size);
  for (const char c : bytes.substr(1, size - 1)) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::countl_one(byte) != 1) return 0;
    code = code << 6 | (byte & 0x3fU);
  }
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return code < kLeastCode[size] || code > 0x10ffff || surrogate || IsInvisible(code) ? 0 : size;
}

}  // namespace

std::string_view CodeName(Code code) {
  static constexpr std::array<std::string_view, kCodes> kNames = {"ok",
                                                                  "invalid argument",
                                                                  "not found",
                                                                  "already exists",
                                                                  "failed precondition",
                                                                  "unimplemented",
                                                                  "conflict",
                                                                  "unavailable",
                                                                  "overloaded",
                                                                  "deadline exceeded",
                                                                  "cancelled",
                                                                  "outcome unknown",
                                                                  "I/O error",
                                                                  "corruption",
                                                                  "expired",
                                                                  "unauthenticated",
                                                                  "permission denied",
                                                                  "newer format"};
  if (code == Code::kWouldBlock) return "would block";
  const auto index = static_cast<size_t>(code);
  return index < kNames.size() ? kNames[index] : "unknown error";
}

Status::Status(Code code, std::string message)
    : code_(code),
      message_(message.empty() ? nullptr
                               : std::make_shared<const std::string>(std::move(message))) {}

Status Status::WithContext(std::string_view context) const {
  return ok() || code_ == Code::kWouldBlock ? *this : Fail(code_, "{}: {}", context, message());
}

std::string Status::ToString() const {
  return message_ ? fmt::format("{}: {}", CodeName(code_), message())
                  : std::string(CodeName(code_));
}

void Status::OrThrow() const {
  if (!ok()) throw Error(*this);
}

Status CheckFormatVersion(std::string_view what, uint64_t found, uint64_t known) {
  if (found == known) return {};
  if (found > known) return NewerFormat("{} has format {}", what, found);
  return Corruption("{} has format {}, which no Stele writes", what, found);
}

Status WouldBlock() { return {Code::kWouldBlock, {}}; }

Status SystemError(int error, std::string_view what) {
  Code code = Code::kIoError;
  if (error == ENOENT) code = Code::kNotFound;
  if (error == EEXIST) code = Code::kAlreadyExists;
  return Fail(code, "{}: {}", what, std::generic_category().message(error));
}

std::string Quoted(std::string_view bytes) {
  constexpr size_t kShownBytes = 80;
  std::string text = "'";
  size_t shown = 0;
  while (shown < std::min(bytes.size(), kShownBytes)) {
    if (const size_t size = VisibleBytes(bytes.substr(shown)); size > 0) {
      text += bytes.substr(shown, size);
      shown += size;
    } else {
      text += fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes[shown++]));
    }
  }
  return text + (shown < bytes.size() ? "...'" : "'");
}

void CheckFailed(const char* file, int line, const char* condition) {
  fmt::print(stderr, "{}:{}: check failed: {}\n", file, line, condition);
  std::abort();
}

}  // namespace stele
