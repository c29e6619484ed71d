#include "hql/text.h"

#include <fmt/core.h>

#include <array>
#include <charconv>

namespace stele::hql {
namespace {

// Whether `bytes` between two `quote`s is one literal.
bool FitsBetween(std::string_view bytes, char quote) {
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (bytes[i] == quote) return false;
    if (bytes[i] == '\\' && ++i == bytes.size()) return false;
  }
  return true;
}

}  // namespace

std::string_view TrimBlanks(std::string_view text) {
  while (!text.empty() && IsBlank(text.front())) text.remove_prefix(1);
  while (!text.empty() && IsBlank(text.back())) text.remove_suffix(1);
  return text;
}

std::vector<std::string_view> SplitWords(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> words;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of(separators, start), text.size());
    if (end > start) words.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return words;
}

std::string Printable(std::string_view text) {
  std::string shown(text);
  for (size_t i = 0; i < shown.size(); ++i) {
    const bool c1_control = shown[i] == '\xc2' && i + 1 < shown.size() &&
                            IsContinuation(shown[i + 1]) &&
                            static_cast<unsigned char>(shown[i + 1]) < 0xa0;
    if (c1_control) {
      shown.replace(i, 2, "?");
    } else if (IsControl(shown[i])) {
      shown[i] = IsBlank(shown[i]) ? ' ' : '?';
    }
  }
  return shown;
}

std::optional<int64_t> ParseInteger(std::string_view text) {
  if (text.size() > 1 && text[0] == '+' && IsDigit(text[1])) text.remove_prefix(1);
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

std::optional<int64_t> ParseScaled(std::string_view text, int64_t scale) {
  const size_t point = std::min(text.find('.'), text.size());
  const std::optional<int64_t> whole = ParseInteger(text.substr(0, point));
  if (!whole || !IsDigit(text[0])) return std::nullopt;
  // Long multiplication from the last digit, so that any number of digits is exact.
  int64_t carry = 0;
  bool inexact = false;
  for (size_t i = text.size() - 1; i > point; --i) {
    const int64_t product = (text[i] - '0') * scale + carry;
    inexact |= product % 10 != 0;
    carry = product / 10;
  }
  int64_t result = 0;
  if (__builtin_mul_overflow(*whole, scale, &result) ||
      __builtin_add_overflow(result, carry + (inexact ? 1 : 0), &result)) {
    return std::nullopt;
  }
  return result;
}

bool IsReserved(std::string_view word) {
  static constexpr std::array<std::string_view, 11> kReserved = {
      "ACCESS", "GROUP", "FROM",   "INTO",  "TABLE",    "NAMESPACE",
      "CELLS",  "VALUE", "REGEXP", "INDEX", "QUALIFIER"};
  return std::ranges::any_of(
      kReserved, [word](std::string_view reserved) { return EqualsIgnoringCase(word, reserved); });
}

std::string StringLiteral(std::string_view bytes, char quote) {
  if (std::ranges::none_of(bytes, IsControl)) {
    for (const char mark : {quote, quote == '"' ? '\'' : '"'}) {
      if (FitsBetween(bytes, mark)) return fmt::format("{0}{1}{0}", mark, bytes);
    }
  }
  std::string literal = "e'";
  for (const char c : bytes) {
    if (IsControl(c)) {
      literal += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
      continue;
    }
    if (c == '\\' || c == '\'') literal += '\\';
    literal += c;
  }
  return literal + '\'';
}

std::string NameLiteral(std::string_view name) {
  const bool bare = !name.empty() && IsLetter(name[0]) && !IsReserved(name) &&
                    std::ranges::all_of(name, [](char c) { return IsLetter(c) || IsDigit(c); });
  return bare ? std::string(name) : StringLiteral(name);
}

}  // namespace stele::hql
