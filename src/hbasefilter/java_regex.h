// Java's regular expressions, rewritten for PCRE2.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "stele/status.h"

namespace stele::hbasefilter {

// Those of java.util.regex.Pattern.
enum RegexFlag : uint16_t {
  kUnixLines = 1,
  kCaseInsensitive = 2,
  kComments = 4,
  kMultiline = 8,
  kLiteral = 16,
  kDotAll = 32,
  kUnicodeCase = 64,
  kCanonicalEquivalence = 128,
  kUnicodeClasses = 256,
};

// Returns a pattern that, with PCRE2_UTF and PCRE2_DOTALL, finds a match where Java 17 does. The
// two read much of the same syntax differently, so every flag and shorthand is spelled out. What
// Java refuses is kInvalidArgument, and what cannot be rewritten is kUnimplemented.
Result<std::string> TranslateRegex(std::string_view pattern, uint32_t flags);

// Says whether all of a short text matches, and fails if that takes too long. For one thread.
using NameMatcher = std::function<Result<bool>(const std::string& name)>;
Result<NameMatcher> MakeNameMatcher(std::string_view pattern);

}  // namespace stele::hbasefilter
