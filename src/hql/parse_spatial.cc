// The grammar of the tests on shapes, and of the join that they make.
#include <algorithm>
#include <array>
#include <utility>

#include "hql/grammar.h"
#include "stele/limits.h"

namespace stele::hql {
namespace {

using Test = Match::Kind;

// Accepts the name of a test and its opening parenthesis.
std::optional<Test> ParseTestName(TokenReader& in) {
  static constexpr auto kNames = std::to_array<std::pair<std::string_view, Test>>({
      {"INTERSECTS", Test::kIntersects},
      {"ST_INTERSECTS", Test::kIntersects},
      {"WITHIN", Test::kWithin},
      {"ST_WITHIN", Test::kWithin},
      {"WITHIN_METRES", Test::kWithinMetres},
      {"WITHIN_METERS", Test::kWithinMetres},
      {"NEAREST", Test::kNearest},
      {"NOT_A_SHAPE", Test::kNotAShape},
  });
  for (const auto& [name, test] : kNames) {
    if (in.AcceptCall(name)) return test;
  }
  return std::nullopt;
}

// NEAREST and ON take a range of qualifiers, and not a filter.
void RefuseRegexp(TokenReader& in, const ColumnPattern& column, std::string_view user) {
  if (column.kind != ColumnPattern::Kind::kRegexp) return;
  in.Fail(column.family.offset, fmt::format("{} takes f, f:qualifier or f:^prefix", user));
}

void ExpectAnother(TokenReader& in, std::string_view what) {
  if (!in.Accept(",")) in.FailExpecting(fmt::format("',' and {}", what));
}

double ParseNextReal(TokenReader& in, std::string_view what, size_t& offset) {
  ExpectAnother(in, what);
  offset = in.offset();
  return in.Real(what);
}

void ParseCircle(TokenReader& in, Match& match) {
  size_t offset = 0;
  match.longitude = ParseNextReal(in, "a longitude", match.operand.offset);
  match.latitude = ParseNextReal(in, "a latitude", offset);
  match.metres = ParseNextReal(in, "a number of metres", offset);
  if (match.metres < 0) in.Fail(offset, "a distance cannot be negative");
}

void ParseRanking(TokenReader& in, Match& match) {
  RefuseRegexp(in, match.column, "NEAREST");
  ExpectAnother(in, "a number of rows");
  match.count = in.Count("NEAREST", kMaxNearestRows);
  match.in_metres = in.Accept(",");
  if (match.in_metres && !in.Accept("METERS")) in.Expect("METRES");
}

bool IsJoinWord(TokenReader& in, size_t ahead) {
  static constexpr auto kWords =
      std::to_array<std::string_view>({"JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS"});
  return std::ranges::any_of(kWords, [&](std::string_view word) { return in.Is(word, ahead); });
}

// An alias may lack AS only where the next word shows what it is.
void NameSide(TokenReader& in, const Text& table, bool has_bare_alias, SelectPairs::Side& side) {
  side.table = table;
  side.name = {table.text.substr(table.text.rfind('/') + 1), table.offset};  // npos + 1 is 0.
  if (in.Accept("AS") || has_bare_alias) side.name = in.Name("an alias");
}

void ParseOn(TokenReader& in, SelectPairs& pairs) {
  in.Expect("ON");
  const size_t start = in.offset();
  const std::optional<Test> test = ParseTestName(in);
  if (test != Test::kIntersects && test != Test::kWithin) {
    in.Fail(start, "ON takes INTERSECTS or WITHIN of a column of each table");
  }
  pairs.within = test == Test::kWithin;
  const auto parse_shapes = [&] {
    const size_t offset = in.offset();
    const size_t side = FindSide(in, pairs, in.TakeTable(), offset);
    pairs.sides[side].shapes = ParseColumn(in);
    RefuseRegexp(in, pairs.sides[side].shapes, "ON");
    return side;
  };
  pairs.first = parse_shapes();
  in.Expect(",");
  if (const size_t offset = in.offset(); parse_shapes() == pairs.first) {
    in.Fail(offset, "ON needs a column of each table");
  }
  in.Expect(")");
  if (in.Is("AND") || in.Is("OR")) in.Fail(in.offset(), "ON takes one test; others go in WHERE");
}

}  // namespace

std::optional<Match> ParseShapeMatch(TokenReader& in,
                                     const std::function<ColumnPattern()>& parse_column) {
  const std::optional<Test> test = ParseTestName(in);
  if (!test) return std::nullopt;
  const Token first = in.Peek();
  if (first.kind == Token::Kind::kString && first.dot == 0 && in.Is(",", 1) &&
      in.Peek(2).kind == Token::Kind::kWord) {
    in.Fail(first.offset, "the column comes first, and then the shape");
  }
  Match match{*test, parse_column()};
  if (test == Test::kWithinMetres) {
    ParseCircle(in, match);
  } else if (test == Test::kNotAShape) {
    if (in.Accept(",")) match.count = in.Count("NOT_A_SHAPE", kMaxDimensions);
  } else {
    ExpectAnother(in, "a shape");
    if (in.Is("(", 1)) {
      in.Fail(in.offset(), "a shape is text in quotes, such as 'POINT(1 2)' or 'BOX(0 0, 2 1)'");
    }
    match.operand = in.String("a shape in quotes");
    if (test == Test::kNearest) ParseRanking(in, match);
  }
  in.Expect(")");
  return match;
}

bool IsAtJoin(TokenReader& in) {
  return IsJoinWord(in, 0) || in.Is("AS") || (IsJoinWord(in, 1) && !in.Is("WHERE"));
}

SelectPairs ParseJoin(TokenReader& in, Select select) {
  SelectPairs pairs;
  auto& [left, right] = pairs.sides;
  NameSide(in, select.table, !IsJoinWord(in, 0), left);
  if (!in.Accept("INNER") && IsJoinWord(in, 0) && !in.Is("JOIN")) {
    in.FailUnsupported(in.offset(), "an outer or cross join");
  }
  in.Expect("JOIN");
  const Text table = in.Name("a table name");
  NameSide(in, table, !in.Is("ON") && in.Is("ON", 1), right);
  if (left.name.text == right.name.text) {
    in.Fail(right.name.offset, fmt::format("both tables are called {}; give one an alias with AS",
                                           Quoted(right.name.text)));
  }
  ParseOn(in, pairs);
  if (IsJoinWord(in, 0)) in.FailUnsupported(in.offset(), "a join of more than two tables");

  left.all_columns = right.all_columns = select.columns.empty();
  for (const ColumnPattern& column : std::exchange(select.columns, {})) {
    SelectPairs::Side& side = pairs.sides[FindSide(in, pairs, column.table, column.family.offset)];
    if (column.every_family) {
      side.all_columns = true;
    } else {
      side.columns.push_back(column);
    }
  }
  pairs.options = std::move(select);
  pairs.options.format.lead = CellFormat::Lead::kLeftRow;
  return pairs;
}

size_t FindSide(TokenReader& in, const SelectPairs& pairs, const std::optional<Text>& table,
                size_t offset) {
  const auto& [left, right] = pairs.sides;
  if (table && table->text == left.name.text) return 0;
  if (table && table->text == right.name.text) return 1;
  in.Fail(table ? table->offset : offset,
          fmt::format("in a join, this must start with {} or {} and a dot", Quoted(left.name.text),
                      Quoted(right.name.text)));
  return 0;
}

}  // namespace stele::hql
