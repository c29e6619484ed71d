#include <gtest/gtest.h>

#include "hbasefilter/dialect.h"
#include "hbasefilter/filters.h"
#include "hbasefilter/rig.h"
#include "support/assertions.h"

namespace stele::hbasefilter {
namespace {

using namespace std::string_literals;

Result<bool> Passes(const std::string& stored, Operator op, const std::string& comparator) try {
  const std::string filter = ValueIs(op, comparator);
  STELE_RETURN_IF_ERROR(Examine(filter).status());
  return !Sift({{"r", "f", "q", 1, stored}}, SpecOf({.filter = filter})).cells.empty();
} catch (const Error& error) {
  return error.status();
}

bool Matches(const std::string& stored, const std::string& comparator) {
  return Passes(stored, Operator::kEqual, comparator).value();
}

// '<', '=' or '>', for the stored value.
char Order(const std::string& stored, const std::string& comparator) {
  if (Matches(stored, comparator)) return '=';
  return Passes(stored, Operator::kLess, comparator).value() ? '<' : '>';
}

TEST(Comparators, OperatorsPutTheStoredValueFirst) {
  std::string passed;
  for (int op = 0; op <= 6; ++op) {
    for (const char* stored : {"a", "b", "\xff"}) {
      passed += *Passes(stored, Operator(op), Comparable("BinaryComparator", "b")) ? 'y' : '.';
    }
    passed += ' ';
  }
  EXPECT_EQ(passed, "y.. yy. .y. y.y .yy ..y ... ");
}

TEST(Comparators, PartsOfBytes) {
  EXPECT_EQ(Order("abc", Comparable("BinaryPrefixComparator", "ab")), '=');
  EXPECT_EQ(Order("a", Comparable("BinaryPrefixComparator", "ab")), '<');
  const std::string middle =
      Named("BinaryComponentComparator", BytesField(1, "cd") + NumberField(2, 2));
  EXPECT_EQ(Order("abcde", middle), '=');
  EXPECT_EQ(Order("abd", middle), '>');
  EXPECT_EQ(Order("z", middle), '<');
}

TEST(Comparators, BitsAndNull) {
  const auto bits = [](int op) { return Comparable("BitComparator", "\1\2", NumberField(2, op)); };
  EXPECT_TRUE(Matches("\2\2", bits(1)));
  EXPECT_FALSE(Matches("\2\1", bits(1)));
  EXPECT_TRUE(Matches("\0\0"s, bits(2)));
  EXPECT_FALSE(Matches("\1", bits(2)));
  EXPECT_FALSE(Matches("\1\2", bits(3)));
  EXPECT_EQ(Order("", Named("NullComparator", "")), '<');
}

TEST(Comparators, LongsAreSigned) {
  const std::string one = Comparable("LongComparator", EncodeInt64(1));
  EXPECT_EQ(Order(EncodeInt64(-1), one), '<');
  EXPECT_EQ(Order(EncodeInt64(256), one), '>');
  EXPECT_ERROR(Passes("abc", Operator::kEqual, one), Code::kInvalidArgument, "met 3 in row 'r'");
}

TEST(Comparators, DecimalsAreExact) {
  const auto decimal = [](const std::string& unscaled, int32_t scale) {
    return EncodeInt64(scale).substr(4) + unscaled;
  };
  const auto order = [](const std::string& stored, const std::string& given) {
    return Order(stored, Comparable("BigDecimalComparator", given));
  };
  const std::string ten_to_20 = "\x05\x6b\xc7\x5e\x2d\x63\x10\0\0"s;
  const std::string minus_ten_to_20 = "\xfa\x94\x38\xa1\xd2\x9c\xf0\0\0"s;
  EXPECT_EQ(order(decimal("\x64", 2), decimal("\1", 0)), '=');
  EXPECT_EQ(order(decimal("\xff", 1), decimal("\xff", 0)), '>');
  EXPECT_EQ(order(decimal("\0"s, 7), decimal("\0\0"s, -7)), '=');
  EXPECT_EQ(order(decimal(ten_to_20, 0), decimal("\1", -20)), '=');
  EXPECT_EQ(order(decimal(minus_ten_to_20, 20), decimal("\xff", 0)), '=');
  EXPECT_EQ(order(decimal(ten_to_20.substr(0, 8) + "\1", 20), decimal("\1", 0)), '>');
  EXPECT_EQ(order(decimal("\1", INT32_MAX), decimal("\1", INT32_MIN)), '<');
  EXPECT_EQ(order(decimal("\xff", INT32_MAX), decimal("\xff", INT32_MIN)), '>');
  EXPECT_ERROR(Passes("1.5", Operator::kEqual, Comparable("BigDecimalComparator", "\0\0\0\0\1"s)),
               Code::kInvalidArgument, "BigDecimalComparator needs");
}

TEST(Comparators, SubstringsIgnoreCase) {
  const auto has = [](std::string_view text) {
    return Named("SubstringComparator", BytesField(1, text));
  };
  EXPECT_TRUE(Matches("CAFÉ", has("fé")));
  EXPECT_TRUE(Matches("ΟΔΟΣ", has("οδος")));
  EXPECT_TRUE(Matches("a\xff", has("A\ufffd")));
  EXPECT_TRUE(Matches("", has("")));
  EXPECT_FALSE(Matches("cafe", has("fé")));
}

TEST(Regex, MatchesAsJavaDoes) {
  const struct {
    const char* pattern;
    int flags;
    const char* match;
    const char* miss;
  } kCases[] = {
      {"a.b", 0, "xaéb", "a\rb"},
      {"a.b", kDotAll, "a\nb", "ab"},
      {"a.b", kUnixLines, "a\rb", "a\nb"},
      {"a$", 0, "a\r\n", "a\n\n"},
      {"^$", kMultiline, "a\n\nb", "a\n"},
      {"^b", kMultiline, "a\u2028b", "a\vb"},
      {"éa", kCaseInsensitive, "éA", "Éa"},
      {"é", kCaseInsensitive | kUnicodeCase, "É", "e"},
      {"(a(?i)b)c", 0, "aBc", "aBC"},
      {"[^a-c]", kCaseInsensitive, "d", "B"},
      {"[a-z&&[^aeiou]]", 0, "b", "e&]"},
      {"[^a[bc]]", 0, "d", "abc"},
      {"[[:alpha:]]", 0, ":", "b"},
      {"[]a-]", 0, "-", "b"},
      {R"(\w)", 0, "_", "é"},
      {R"(^\w$)", kUnicodeClasses, "é", "-"},
      {R"(\bb)", 0, "-b", "éb"},
      {R"(\p{Upper}\P{L}\p{IsGreek})", 0, "A1α", "É1α"},
      {R"(\u00e9\0101\x41\uD83D\uDE00)", 0, "éAA😀", "éAA"},
      {R"(\Qa.\E+)", 0, "a..", "ab"},
      {"a.*", kLiteral, "a.*", "ab"},
      {"a b # c\n [ d]", kComments, "abd", "ab "},
      {R"((?<x>a|b)\k<x>\11)", 0, "bbb1", "abb1"},
      {"a{2,3}+a", 0, "aaaa", "aaa"},
  };
  for (const auto& [pattern, flags, match, miss] : kCases) {
    EXPECT_TRUE(Matches(match, Regex(pattern, flags))) << pattern;
    EXPECT_FALSE(Matches(miss, Regex(pattern, flags))) << pattern;
  }
}

TEST(Regex, DecodesAsJavaDoes) {
  EXPECT_TRUE(Matches("\xe2\x82z", Regex("^\ufffdz$")));
  EXPECT_TRUE(Matches("\xed\xa0\x80", Regex("^\ufffd$")));
  EXPECT_TRUE(Matches("\xe0\x80\x80\xc0\x80", Regex("^\ufffd{5}$")));
  EXPECT_TRUE(Matches("\xe9\0"s, Regex("^é\\x00$", kDotAll, "ISO-8859-1")));
  EXPECT_TRUE(Matches("é", Regex("^\ufffd{2}$", kDotAll, "US-ASCII")));
}

TEST(Regex, NamesWhatItRefuses) {
  const auto run = [](const std::string& regex) { return Passes("", Operator::kEqual, regex); };
  for (const char* bad : {"(*ACCEPT)", "a{,2}", "(?R)", "\\K", "[b-a]", "[a", "a)", "\\"}) {
    EXPECT_ERROR(run(Regex(bad)), Code::kInvalidArgument, "near character") << bad;
  }
  EXPECT_ERROR(run(Regex("\\p{InGreek}")), Code::kUnimplemented, "InGreek");
  EXPECT_ERROR(run(Regex("(?<=a{1,2})b")), Code::kUnimplemented, "lookbehind");
  EXPECT_ERROR(run(Regex("a", kCanonicalEquivalence)), Code::kUnimplemented, "CANON_EQ");
  EXPECT_ERROR(run(Regex("a", 0, "UTF-16")), Code::kUnimplemented, "UTF-16");
}

TEST(Regex, GivesUpOnARunaway) {
  EXPECT_ERROR(Passes(std::string(60, 'a') + "!", Operator::kEqual, Regex("^(a+)+$")),
               Code::kInvalidArgument, "match limit");
  EXPECT_ERROR(Passes(std::string(4 << 20, 'a'), Operator::kEqual, Regex("^(a|b)*$")),
               Code::kInvalidArgument, "limit exceeded");
}

TEST(Regex, OutgrowsTheStackOfItsMachineCode) {
  Cells cells;
  for (int i = 0; i < 200; ++i) cells.push_back({fmt::format("{:03}", i), "f", "", 1, "ab"});
  cells.back().value = std::string(50'000, 'a');
  const std::string filter = ValueIs(Operator::kEqual, Regex("^(a|b)*$"));
  EXPECT_EQ(Sift(cells, SpecOf({.filter = filter})).cells.size(), cells.size());
}

}  // namespace
}  // namespace stele::hbasefilter
