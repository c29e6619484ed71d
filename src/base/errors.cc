#include "base/errors.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace stele {

std::string_view CodeName(Code code) {
  static constexpr std::array<std::string_view, 15> kNames = {"ok",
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
                                                              "would block"};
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
  for (const char c : bytes.substr(0, kShownBytes)) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || byte >= 0x7f) {
      text += fmt::format("\\x{:02x}", byte);
    } else {
      text += c;
    }
  }
  return text + (bytes.size() > kShownBytes ? "...'" : "'");
}

void CheckFailed(const char* file, int line, const char* condition) {
  fmt::print(stderr, "{}:{}: check failed: {}\n", file, line, condition);
  std::abort();
}

}  // namespace stele
