#include "hql/text.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <array>
#include <charconv>
#include <clocale>
#include <cwchar>

namespace stele::hql {
namespace {

// Whether `bytes` between two `quote`s is one literal.
bool FitsBetween(std::string_view bytes, char quote) {
  bool escaped = false;
  for (const char byte : bytes) {
    if (byte == quote && !escaped) return false;
    escaped = byte == '\\' && !escaped;
  }
  return !escaped;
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

size_t DisplayWidth(std::string_view text) {
  static const auto kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const auto previous = uselocale(kUtf8);
  size_t width = 0;
  while (!text.empty()) {
    wchar_t character = 0;
    std::mbstate_t state{};
    const size_t size = std::mbrtowc(&character, text.data(), text.size(), &state);
    const bool decoded = size > 0 && size <= text.size();
    const int columns = decoded ? wcwidth(character) : -1;
    width += columns < 0 ? 1 : static_cast<size_t>(columns);
    text.remove_prefix(decoded ? size : 1);
  }
  uselocale(previous);
  return width;
}

bool IsUtf8(std::string_view text) {
  static const RE2 kCharacters("(?s).*");
  unsigned char bits = 0;
  for (const char c : text) bits |= static_cast<unsigned char>(c);
  return bits < 0x80 || RE2::FullMatch(re2::StringPiece(text.data(), text.size()), kCharacters);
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
