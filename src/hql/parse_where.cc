// The grammar of columns and predicates.
#include <array>
#include <utility>

#include "hql/grammar.h"
#include "stele/limits.h"

namespace stele::hql {
namespace {

using Kind = Token::Kind;

constexpr std::string_view kPredicate = "ROW, CELL, TIMESTAMP, VALUE REGEXP or a test on a column";

// Right after the colon nothing else can be meant, so there a reserved word or a number will do.
std::string_view ParseQualifier(TokenReader& in, size_t mark_offset) {
  const Token token = in.Peek();
  const bool bare = token.kind == Kind::kWord || token.kind == Kind::kNumber;
  return bare && token.offset == mark_offset + 1 ? in.Take().text : in.Name("a qualifier").text;
}

ColumnPattern ParseColumn(TokenReader& in) {
  using Pattern = ColumnPattern::Kind;
  const Text name = in.Name("a family name");
  if (const size_t colon = name.text.find(':'); colon != std::string_view::npos) {
    return {
        Pattern::kExact, {name.text.substr(0, colon), name.offset}, name.text.substr(colon + 1)};
  }
  const size_t colon = in.offset();
  if (!in.Accept(":") || in.Accept("*")) return {Pattern::kFamily, name};
  if (in.Is("^")) return {Pattern::kPrefix, name, ParseQualifier(in, in.Take().offset)};
  if (in.Peek().kind == Kind::kRegexp) return {Pattern::kRegexp, name, in.SlashedRegexp().text};
  return {Pattern::kExact, name, ParseQualifier(in, colon)};
}

struct Operator {
  std::string_view symbol;
  Comparison comparison;
  Comparison mirrored;
};

constexpr std::array<Operator, 6> kOperators = {{
    {"=", Comparison::kEqual, Comparison::kEqual},
    {"<", Comparison::kLess, Comparison::kGreater},
    {"<=", Comparison::kAtMost, Comparison::kAtLeast},
    {">", Comparison::kGreater, Comparison::kLess},
    {">=", Comparison::kAtLeast, Comparison::kAtMost},
    {"=^", Comparison::kStartsWith, Comparison::kStartsWith},
}};

Operator ParseOperator(TokenReader& in) {
  for (const Operator& candidate : kOperators) {
    if (in.Accept(candidate.symbol)) return candidate;
  }
  in.FailExpecting("=, <, <=, >, >= or =^");
  return kOperators[0];
}

template <typename Operand>
void AddBound(TokenReader& in, Comparison comparison, const Operand& operand,
              Interval<Operand>& interval) {
  const auto set = [&](auto& bound, std::string_view side) {
    if (bound) in.Fail(interval.offset, fmt::format("this interval has two {} bounds", side));
    bound = typename Interval<Operand>::Bound{comparison, operand};
  };
  if (comparison != Comparison::kLess && comparison != Comparison::kAtMost) {
    set(interval.lower, "lower");
  }
  if (comparison != Comparison::kGreater && comparison != Comparison::kAtLeast) {
    set(interval.upper, "upper");
  }
}

// [operand op] `subject` op operand
template <typename ParseOperand>
auto ParseInterval(TokenReader& in, std::string_view subject, ParseOperand parse_operand) {
  Interval<decltype(parse_operand())> interval{.offset = in.offset()};
  if (!in.Is(subject)) {
    const auto operand = parse_operand();
    if (in.Is("=^")) in.Fail(in.offset(), fmt::format("=^ can only follow {}", subject));
    AddBound(in, ParseOperator(in).mirrored, operand, interval);
  }
  in.Expect(subject);
  if (subject == "TIMESTAMP" && in.Is("=^")) in.Fail(in.offset(), "=^ cannot apply to TIMESTAMP");
  const Comparison comparison = ParseOperator(in).comparison;
  AddBound(in, comparison, parse_operand(), interval);
  return interval;
}

class WhereParser {
 public:
  WhereParser(TokenReader& in, WhereOf statement) : in_(in), statement_(statement) {}

  Where Parse() && {
    do {
      ParsePredicate();
    } while (in_.Accept("AND"));
    if (in_.Is("OR")) {
      in_.Fail(in_.offset(), "OR joins tests on columns, or ROW or CELL intervals in parentheses");
    }
    return std::move(where_);
  }

 private:
  enum class Subject : uint8_t { kRows, kCells, kTime, kRowRegexp, kValueRegexp, kColumn };

  // Whether `keyword` is next, and is not the name of a family.
  bool IsKeyword(std::string_view keyword) {
    return in_.Is(keyword) && !in_.Is(":", 1) && !in_.Is("=~", 1);
  }

  Subject PeekSubject() {
    if (IsKeyword("ROW")) return in_.Is("REGEXP", 1) ? Subject::kRowRegexp : Subject::kRows;
    if (IsKeyword("CELL")) return Subject::kCells;
    if (IsKeyword("TIMESTAMP") || in_.Peek().kind == Kind::kNumber) {
      return in_.Is("ROW", 2) ? Subject::kRows : Subject::kTime;
    }
    if (in_.Is("VALUE")) return Subject::kValueRegexp;
    if (in_.Peek().kind == Kind::kString && !in_.Is(":", 1)) {
      if (in_.Is(",", 1)) return Subject::kCells;
      if (in_.Is("ROW", 2)) return Subject::kRows;
      if (in_.Is("TIMESTAMP", 2)) return Subject::kTime;
    }
    return Subject::kColumn;
  }

  void CheckAllowed(Subject subject) {
    if (statement_ == WhereOf::kDelete && subject != Subject::kRows) {
      in_.FailExpecting("an interval of rows, such as ROW = 'key'");
    }
    const bool dump_allows = subject == Subject::kTime || subject == Subject::kRowRegexp ||
                             subject == Subject::kValueRegexp;
    if (statement_ == WhereOf::kDump && !dump_allows) {
      in_.Fail(in_.offset(), "DUMP TABLE takes only ROW REGEXP, VALUE REGEXP and TIMESTAMP bounds");
    }
  }

  void ParsePredicate() {
    const bool parenthesized = in_.Accept("(");
    const Subject subject = PeekSubject();
    CheckAllowed(subject);
    if (subject == Subject::kColumn) {
      ParseMatches();
    } else if (subject == Subject::kRows || subject == Subject::kCells) {
      auto& intervals = where_.keys.emplace_back();
      do {
        intervals.push_back(ParseKeyInterval());
      } while (parenthesized && in_.Accept("OR"));
    } else if (subject == Subject::kTime) {
      ParseTimeInterval();
    } else {
      ParseRegexp(subject == Subject::kRowRegexp ? where_.row_regexp : where_.value_regexp);
    }
    if (parenthesized) in_.Expect(")");
  }

  Interval<Key> ParseKeyInterval() {
    const Subject subject = PeekSubject();
    if (subject != Subject::kRows && subject != Subject::kCells) {
      in_.FailExpecting("a ROW or CELL interval");
    }
    if (key_subject_.value_or(subject) != subject) {
      in_.Fail(in_.offset(), "ROW and CELL intervals cannot be mixed");
    }
    key_subject_ = subject;
    return ParseInterval(in_, subject == Subject::kRows ? "ROW" : "CELL", [&] {
      Key key{in_.String("a row in quotes")};
      if (subject == Subject::kCells) {
        in_.Expect(",");
        key.column = in_.String("a column in quotes");
      }
      return key;
    });
  }

  void ParseTimeInterval() {
    const auto interval = ParseInterval(in_, "TIMESTAMP", [this] { return in_.Time(); });
    for (const Interval<TimeLiteral>& earlier : where_.times) {
      if ((earlier.lower && interval.lower) || (earlier.upper && interval.upper)) {
        in_.Fail(interval.offset, "TIMESTAMP can have only one lower and one upper bound");
      }
    }
    where_.times.push_back(interval);
  }

  void ParseRegexp(std::optional<Text>& regexp) {
    const Token subject = in_.Take();
    if (regexp) in_.Fail(subject.offset, fmt::format("{} REGEXP is given twice", subject.text));
    in_.Expect("REGEXP");
    regexp = in_.QuotedRegexp();
  }

  void ParseMatches() {
    auto& matches = where_.matches.emplace_back();
    do {
      const Kind kind = in_.Peek().kind;
      if (kind != Kind::kWord && kind != Kind::kString) in_.FailExpecting(kPredicate);
      if (PeekSubject() != Subject::kColumn) in_.FailExpecting("a test on a column after OR");
      if (++match_count_ > kMaxRowConditions) {
        in_.Fail(in_.offset(),
                 fmt::format("a query can have at most {} tests on columns", kMaxRowConditions));
      }
      matches.push_back(ParseMatch());
    } while (in_.Accept("OR"));
  }

  Match ParseMatch() {
    if (in_.Accept("REGEXP")) {
      in_.Expect("(");
      Match match{Match::Kind::kRegexp, ParseColumn(in_)};
      in_.Expect(",");
      match.operand = in_.QuotedRegexp().text;
      in_.Expect(")");
      return match;
    }
    if (in_.Is("(", 1) && in_.Accept("EXISTS")) {
      in_.Expect("(");
      const bool has_colon = in_.Is(":", 1);
      const Match match{Match::Kind::kExists, ParseColumn(in_)};
      if (!has_colon && match.column.kind == ColumnPattern::Kind::kFamily) {
        in_.Fail(match.column.family.offset, "EXISTS needs a qualifier; f:* stands for any");
      }
      in_.Expect(")");
      return match;
    }
    const ColumnPattern column = ParseColumn(in_);
    if (in_.Accept("=~")) return {Match::Kind::kRegexp, column, in_.SlashedRegexp().text};
    const bool prefix = in_.Accept("=^");
    if (!prefix && !in_.Accept("=")) in_.FailExpecting("=, =^ or =~ after a column");
    return {prefix ? Match::Kind::kStartsWith : Match::Kind::kEquals, column,
            in_.String("a value in quotes").text};
  }

  TokenReader& in_;
  const WhereOf statement_;
  Where where_;
  std::optional<Subject> key_subject_;
  size_t match_count_ = 0;
};

}  // namespace

Where ParseWhere(TokenReader& in, WhereOf statement) { return WhereParser(in, statement).Parse(); }

std::vector<ColumnPattern> ParseColumns(TokenReader& in) {
  std::vector<ColumnPattern> columns;
  if (in.Accept("*")) return columns;
  if (in.AtEnd() || in.Is("FROM")) in.FailExpecting("* or a list of columns");
  do {
    columns.push_back(ParseColumn(in));
  } while (in.Accept(","));
  return columns;
}

}  // namespace stele::hql
