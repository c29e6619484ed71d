// The grammar of columns and predicates.
#include <algorithm>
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

bool IsOperator(TokenReader& in, size_t ahead = 0) {
  return std::ranges::any_of(kOperators,
                             [&](const Operator& op) { return in.Is(op.symbol, ahead); });
}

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

class WhereParser {
 public:
  // `pairs` is null unless the statement is a join.
  WhereParser(TokenReader& in, WhereOf statement, const SelectPairs* pairs)
      : in_(in), statement_(statement), pairs_(pairs) {}

  // Only a join has a second.
  std::array<Where, 2> Parse() && {
    do {
      ParsePredicate();
    } while (in_.Accept("AND"));
    if (in_.Is("OR")) {
      in_.Fail(in_.offset(), "OR joins tests on columns, or ROW or CELL intervals in parentheses");
    }
    return {std::move(sides_[0].where), std::move(sides_[1].where)};
  }

 private:
  enum class Subject : uint8_t { kRows, kCells, kTime, kRowRegexp, kValueRegexp, kColumn };

  struct Side {
    Where where;
    std::optional<Subject> key_subject;
    size_t match_count = 0;
  };

  // The table that the predicate in hand is about, once NoteSide has been called.
  Side& side() { return sides_[side_.value_or(0)]; }

  // Comes just before each thing that is tested, and in a join takes its `table.`
  void NoteSide() {
    if (pairs_ == nullptr) return;
    const size_t offset = in_.offset();
    const size_t named = FindSide(in_, *pairs_, in_.TakeTable(), offset);
    if (side_.value_or(named) != named)
      in_.Fail(offset, "OR cannot join tests on different tables");
    side_ = named;
  }

  // Whether `keyword` is there, and is not the name of a family.
  bool IsKeyword(std::string_view keyword, size_t ahead = 0) {
    return in_.Is(keyword, ahead) && !in_.Is(":", ahead + 1) && !in_.Is("=~", ahead + 1);
  }

  Subject PeekSubject() {
    if (IsKeyword("ROW")) return in_.Is("REGEXP", 1) ? Subject::kRowRegexp : Subject::kRows;
    if (IsKeyword("CELL")) return Subject::kCells;
    if (IsKeyword("TIMESTAMP")) return Subject::kTime;
    if (in_.Is("VALUE")) return Subject::kValueRegexp;
    const Kind kind = in_.Peek().kind;
    if (kind != Kind::kNumber && (kind != Kind::kString || in_.Is(":", 1))) return Subject::kColumn;
    if (kind == Kind::kString && in_.Is(",", 1)) return Subject::kCells;
    if (IsKeyword("ROW", 2)) return Subject::kRows;
    if (IsKeyword("TIMESTAMP", 2)) return Subject::kTime;
    return kind == Kind::kNumber && !IsAtChain() ? Subject::kTime : Subject::kColumn;
  }

  // Tells 'a' <= f < 'b' from a test on the family 'a'.
  bool IsAtChain() {
    const Kind first = in_.Peek().kind;
    if ((first != Kind::kString && first != Kind::kNumber) || in_.Peek().dot != 0) return false;
    if (!IsOperator(in_, 1) || in_.Is("=", 1) || in_.Is("=^", 1)) return false;
    const Token third = in_.Peek(2);
    return third.kind == Kind::kWord ||
           (third.kind == Kind::kString && (IsOperator(in_, 3) || in_.Is(":", 3)));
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
    side_.reset();
    const bool parenthesized = in_.Accept("(");
    const Subject subject = PeekSubject();
    CheckAllowed(subject);
    if (subject == Subject::kColumn) {
      ParseMatches();
    } else if (subject == Subject::kRows || subject == Subject::kCells) {
      std::vector<Interval<Key>> intervals;
      do {
        intervals.push_back(ParseKeyInterval());
      } while (parenthesized && in_.Accept("OR"));
      side().where.keys.push_back(std::move(intervals));
    } else if (subject == Subject::kTime) {
      ParseTimeInterval();
    } else {
      NoteSide();
      Where& where = side().where;
      ParseRegexp(subject == Subject::kRowRegexp ? where.row_regexp : where.value_regexp);
    }
    if (parenthesized) in_.Expect(")");
  }

  // [operand op] `subject` op operand
  template <typename ParseOperand>
  auto ParseInterval(std::string_view subject, ParseOperand parse_operand) {
    Interval<decltype(parse_operand())> interval{.offset = in_.offset()};
    if (!in_.Is(subject)) {
      const auto operand = parse_operand();
      if (in_.Is("=^")) in_.Fail(in_.offset(), fmt::format("=^ can only follow {}", subject));
      AddBound(in_, ParseOperator(in_).mirrored, operand, interval);
    }
    if (in_.Is(subject)) NoteSide();
    in_.Expect(subject);
    if (subject == "TIMESTAMP" && in_.Is("=^")) {
      in_.Fail(in_.offset(), "=^ cannot apply to TIMESTAMP");
    }
    const Comparison comparison = ParseOperator(in_).comparison;
    AddBound(in_, comparison, parse_operand(), interval);
    return interval;
  }

  Interval<Key> ParseKeyInterval() {
    const Subject subject = PeekSubject();
    if (subject != Subject::kRows && subject != Subject::kCells) {
      in_.FailExpecting("a ROW or CELL interval");
    }
    const auto interval = ParseInterval(subject == Subject::kRows ? "ROW" : "CELL", [&] {
      Key key{in_.String("a row in quotes")};
      if (subject == Subject::kCells) {
        in_.Expect(",");
        key.column = in_.String("a column in quotes");
      }
      return key;
    });
    if (std::exchange(side().key_subject, subject).value_or(subject) != subject) {
      in_.Fail(interval.offset, "ROW and CELL intervals cannot be mixed");
    }
    return interval;
  }

  void ParseTimeInterval() {
    const auto interval = ParseInterval("TIMESTAMP", [this] { return in_.Time(); });
    for (const Interval<TimeLiteral>& earlier : side().where.times) {
      if ((earlier.lower && interval.lower) || (earlier.upper && interval.upper)) {
        in_.Fail(interval.offset, "TIMESTAMP can have only one lower and one upper bound");
      }
    }
    side().where.times.push_back(interval);
  }

  void ParseRegexp(std::optional<Text>& regexp) {
    const Token subject = in_.Take();
    if (regexp) in_.Fail(subject.offset, fmt::format("{} REGEXP is given twice", subject.text));
    in_.Expect("REGEXP");
    regexp = in_.QuotedRegexp();
  }

  void ParseMatches() {
    std::vector<Match> matches;
    do {
      const Token first = in_.Peek();
      if (first.kind != Kind::kWord && first.kind != Kind::kString && !IsAtChain()) {
        in_.FailExpecting(kPredicate);
      }
      if (PeekSubject() != Subject::kColumn) in_.FailExpecting("a test on a column after OR");
      Match& match = matches.emplace_back(ParseMatch());
      match.offset = first.offset;
      if (match.kind == Match::Kind::kNearest) {
        return SetNearest(match, /*alone=*/matches.size() == 1 && !in_.Is("OR"));
      }
      if (++side().match_count > kMaxRowConditions) {
        in_.Fail(match.offset,
                 fmt::format("a query can have at most {} tests on columns", kMaxRowConditions));
      }
    } while (in_.Accept("OR"));
    side().where.matches.push_back(std::move(matches));
  }

  void SetNearest(const Match& match, bool alone) {
    if (pairs_ != nullptr) in_.Fail(match.offset, "a join cannot have NEAREST");
    if (!alone)
      in_.Fail(match.offset,
               "NEAREST ranks the rows that the other tests keep, so it cannot be part of an OR");
    if (side().where.nearest) in_.Fail(match.offset, "a query can have only one NEAREST");
    side().where.nearest = match;
  }

  Match ParseMatch() {
    if (in_.Accept("REGEXP")) {
      in_.Expect("(");
      Match match{Match::Kind::kRegexp, Column()};
      in_.Expect(",");
      match.operand = in_.QuotedRegexp();
      in_.Expect(")");
      return match;
    }
    if (in_.AcceptCall("EXISTS")) {
      const bool has_colon = in_.Is(":", 1);
      const Match match{Match::Kind::kExists, Column()};
      if (!has_colon && match.column.kind == ColumnPattern::Kind::kFamily) {
        in_.Fail(match.column.family.offset, "EXISTS needs a qualifier; f:* stands for any");
      }
      in_.Expect(")");
      return match;
    }
    if (const auto match = ParseShapeMatch(in_, [this] { return Column(); })) return *match;
    if (in_.Is("(", 1)) {
      in_.FailExpecting(
          "EXISTS, REGEXP, INTERSECTS, WITHIN, WITHIN_METRES, NEAREST or NOT_A_SHAPE before '('");
    }
    return ParseComparison();
  }

  // [value op] column op value, or column =~ /regexp/
  Match ParseComparison() {
    Match match{.kind = Match::Kind::kValues, .values = {.offset = in_.offset()}};
    const bool chained = IsAtChain();
    if (chained) {
      const Text value = Value();
      AddBound(in_, ParseOperator(in_).mirrored, value, match.values);
    }
    match.column = Column();
    if (!chained && in_.Accept("=~")) {
      return {Match::Kind::kRegexp, match.column, in_.SlashedRegexp()};
    }
    if (!IsOperator(in_)) {
      in_.FailExpecting(chained ? "the other bound, as in 'a' <= f < 'b'"
                                : "=, <, <=, >, >=, =^ or =~ after a column");
    }
    const Comparison comparison = ParseOperator(in_).comparison;
    AddBound(in_, comparison, Value(), match.values);
    return match;
  }

  ColumnPattern Column() {
    NoteSide();
    return ParseColumn(in_);
  }

  Text Value() {
    if (in_.Peek().kind == Kind::kNumber) {
      in_.Fail(in_.offset(), "a value needs quotes, and compares as bytes: '9' is above '10'");
    }
    return in_.String("a value in quotes");
  }

  TokenReader& in_;
  const WhereOf statement_;
  const SelectPairs* const pairs_;
  std::array<Side, 2> sides_;
  std::optional<size_t> side_;
};

}  // namespace

Where ParseWhere(TokenReader& in, WhereOf statement) {
  return std::move(WhereParser(in, statement, nullptr).Parse()[0]);
}

void ParseWhere(TokenReader& in, SelectPairs& pairs) {
  std::array<Where, 2> wheres = WhereParser(in, WhereOf::kSelect, &pairs).Parse();
  for (size_t i = 0; i < wheres.size(); ++i) pairs.sides[i].where = std::move(wheres[i]);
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

std::vector<ColumnPattern> ParseColumns(TokenReader& in, bool of_tables) {
  std::vector<ColumnPattern> columns;
  if (in.Peek().dot == 0 && in.Accept("*")) return columns;
  if (in.AtEnd() || in.Is("FROM")) in.FailExpecting("* or a list of columns");
  do {
    const std::optional<Text> table = of_tables ? in.TakeTable() : std::nullopt;
    const bool all = table && in.Is("*");
    columns.push_back(all ? ColumnPattern{.family = {{}, in.Take().offset}, .every_family = true}
                          : ParseColumn(in));
    columns.back().table = table;
  } while (in.Accept(","));
  return columns;
}

}  // namespace stele::hql
