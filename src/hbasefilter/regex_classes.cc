#include "hbasefilter/regex_classes.h"

#include <algorithm>
#include <span>

#include "base/text.h"
#include "hbasefilter/java_regex.h"

namespace stele::hbasefilter {
namespace {

struct NamedClass {
  std::string_view name;
  std::string_view members;
  std::string_view caseless = {};  // If that differs.
};

constexpr std::string_view kCased = R"(\p{Lowercase}\p{Uppercase}\p{Lt})";
constexpr std::string_view kUnicodeWord = R"(\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\x{200c}\x{200d})";

constexpr NamedClass kPosix[] = {
    {"Lower", "a-z", "a-zA-Z"}, {"Upper", "A-Z", "a-zA-Z"}, {"Alpha", "a-zA-Z"},
    {"Digit", "0-9"},           {"Alnum", "a-zA-Z0-9"},     {"Punct", R"(!-/:-@\[-`{-~)"},
    {"Graph", "!-~"},           {"Print", " -~"},           {"Blank", R"( \t)"},
    {"XDigit", "0-9a-fA-F"},    {"Space", R"( \t-\r)"},     {"Cntrl", R"(\x00-\x1f\x7f)"},
};

// These follow "Is", in any case. POSIX's names also mean them under kUnicodeClasses.
constexpr NamedClass kUnicode[] = {
    {"Alphabetic", R"(\p{Alphabetic})"},
    {"Alpha", R"(\p{Alphabetic})"},
    {"Alnum", R"(\p{Alphabetic}\p{Nd})"},
    {"Assigned", R"(\P{Cn})"},
    {"Blank", R"(\t\p{Zs})"},
    {"Control", R"(\p{Cc})"},
    {"Cntrl", R"(\p{Cc})"},
    {"Digit", R"(\p{Nd})"},
    {"Graph", R"(\p{L}\p{M}\p{N}\p{P}\p{S}\p{Cf}\p{Co})"},
    {"Print", R"(\p{L}\p{M}\p{N}\p{P}\p{S}\p{Cf}\p{Co}\p{Zs})"},
    {"Hex_Digit", R"(\p{Nd}\p{Hex_Digit})"},
    {"HexDigit", R"(\p{Nd}\p{Hex_Digit})"},
    {"XDigit", R"(\p{Nd}\p{Hex_Digit})"},
    {"Ideographic", R"(\p{Ideographic})"},
    {"Letter", R"(\p{L})"},
    {"Lowercase", R"(\p{Lowercase})", kCased},
    {"Lower", R"(\p{Lowercase})", kCased},
    {"Uppercase", R"(\p{Uppercase})", kCased},
    {"Upper", R"(\p{Uppercase})", kCased},
    {"Titlecase", R"(\p{Lt})", kCased},
    {"Punctuation", R"(\p{P})"},
    {"Punct", R"(\p{P})"},
    {"White_Space", R"(\p{White_Space})"},
    {"WhiteSpace", R"(\p{White_Space})"},
    {"Space", R"(\p{White_Space})"},
    {"Word", kUnicodeWord},
};

constexpr NamedClass kOthers[] = {
    {"Lu", R"(\p{Lu})", R"(\p{L&})"},
    {"Ll", R"(\p{Ll})", R"(\p{L&})"},
    {"Lt", R"(\p{Lt})", R"(\p{L&})"},
    {"LC", R"(\p{L&})"},
    {"LD", R"(\p{L}\p{Nd})"},
    {"L1", R"(\x00-\xff)"},
    {"ASCII", R"(\x00-\x7f)"},
    {"all", R"(\p{Any})"},
    {"javaLowerCase", R"(\p{Lowercase})", kCased},
    {"javaUpperCase", R"(\p{Uppercase})", kCased},
    {"javaAlphabetic", R"(\p{Alphabetic})"},
    {"javaDigit", R"(\p{Nd})"},
    {"javaLetter", R"(\p{L})"},
    {"javaLetterOrDigit", R"(\p{L}\p{Nd})"},
    {"javaSpaceChar", R"(\p{Z})"},
    {"javaWhitespace",
     R"(\t-\r\x1c-\x20\x{1680}\x{2000}-\x{2006}\x{2008}-\x{200a}\x{2028}\x{2029}\x{205f}\x{3000})"},
};

std::optional<std::string> Find(std::span<const NamedClass> classes, std::string_view name,
                                uint32_t flags, bool in_any_case = false) {
  for (const NamedClass& named : classes) {
    if (in_any_case ? !EqualsIgnoringCase(named.name, name) : named.name != name) continue;
    const bool is_caseless = (flags & kCaseInsensitive) != 0 && !named.caseless.empty();
    return std::string(is_caseless ? named.caseless : named.members);
  }
  return std::nullopt;
}

bool IsWord(std::string_view name) {
  return !name.empty() &&
         std::ranges::all_of(name, [](char c) { return stele::IsLetter(c) || c == '_'; });
}

// PCRE2 checks the names of categories and scripts.
std::optional<std::string> Category(std::string_view name, uint32_t flags) {
  if (auto found = Find(kOthers, name, flags)) return found;
  if (!IsWord(name) || name.size() > 2 || std::string_view("CLMNPSZ").find(name[0]) > 6) {
    return std::nullopt;
  }
  return "\\p{" + std::string(name) + "}";
}

std::optional<std::string> Script(std::string_view name) {
  if (!IsWord(name)) return std::nullopt;
  return "\\p{sc:" + std::string(name) + "}";
}

}  // namespace

std::string_view ShorthandClass(char letter, uint32_t flags) {
  const bool is_unicode = (flags & kUnicodeClasses) != 0;
  if (letter == 'd') return is_unicode ? R"(\p{Nd})" : R"(\d)";
  if (letter == 's') return is_unicode ? R"(\p{White_Space})" : R"(\s)";
  if (letter == 'w') return is_unicode ? kUnicodeWord : R"(\w)";
  return letter == 'h' ? R"(\h)" : R"(\v)";
}

std::optional<std::string> PropertyClass(std::string_view name, uint32_t flags) {
  if (const size_t equals = name.find('='); equals != std::string_view::npos) {
    const std::string_view key = name.substr(0, equals);
    const std::string_view value = name.substr(equals + 1);
    if (key == "sc" || key == "script") return Script(value);
    if (key == "gc" || key == "general_category") return Category(value, flags);
    return std::nullopt;
  }
  if (name.starts_with("Is")) {
    name.remove_prefix(2);
    if (auto found = Find(kUnicode, name, flags, true)) return found;
    if (auto found = Category(name, flags)) return found;
    return Script(name);
  }
  if (auto found = Find(kPosix, name, flags)) {
    return (flags & kUnicodeClasses) != 0 ? Find(kUnicode, name, flags) : found;
  }
  return Category(name, flags);
}

}  // namespace stele::hbasefilter
