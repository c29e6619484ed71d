// The parser's view of a statement: tokens with lookahead, and the first error.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hql/ast.h"
#include "hql/lexer.h"
#include "hql/source.h"

namespace stele::hql {

// After the first error every token is kEnd, so the grammar's loops stop by themselves and its
// functions need not check each step.
class TokenReader {
 public:
  static constexpr size_t kLookahead = 4;

  TokenReader(const Source& source, TextStore& store,
              const std::vector<Parameter>* parameters = nullptr)
      : source_(source), lexer_(source.text, store, parameters) {}

  const Status& status() const { return status_; }
  size_t parameters_used() const { return lexer_.parameters_used(); }

  // REQUIRES: ahead < kLookahead.
  Token Peek(size_t ahead = 0);
  // Fails on a `table.name`, unless TakeTable has been called.
  Token Take();
  // If the next token is `table.name`, takes the table and leaves the name.
  std::optional<Text> TakeTable();
  size_t offset() { return Peek().offset; }
  bool AtEnd() { return Peek().kind == Token::Kind::kEnd; }
  // All the text that is left, whether or not it is made of tokens.
  Text TakeRest();

  // `spelling` is a symbol or a keyword, and letter case does not count.
  bool Is(std::string_view spelling, size_t ahead = 0);
  bool Accept(std::string_view spelling);
  // Accepts the two in a row, or neither.
  bool AcceptBoth(std::string_view first, std::string_view second);
  // Accepts `name` and the parenthesis after it, or neither. So a family can have such a name.
  bool AcceptCall(std::string_view name);
  void Expect(std::string_view spelling);

  // `what` completes "expected ..." in an error.
  Text Name(std::string_view what);
  Text String(std::string_view what);
  // These two check that RE2 accepts the pattern.
  Text QuotedRegexp();
  Text SlashedRegexp();
  // A whole number from 0 to `max`, after an optional `=`.
  int64_t Number(std::string_view what, int64_t max = std::numeric_limits<int64_t>::max());
  // The same, from 1.
  uint64_t Count(std::string_view what, uint64_t max);
  // A number that may have a fraction.
  Text Decimal(std::string_view what);
  // One that may also have a sign and an exponent.
  double Real(std::string_view what);
  TimeLiteral Time();
  // The `= 'c'` after FS.
  char Separator();

  // Accepts an option under either spelling, and fails if it has been accepted before.
  bool AcceptOption(std::string_view keyword, std::string_view alias = {});
  bool HasOption(std::string_view keyword) const;
  // Starts another list of options.
  void ForgetOptions() { options_.clear(); }

  void Fail(size_t offset, const Status& error);
  void Fail(size_t offset, std::string message);
  // "expected `what`, found ..."
  void FailExpecting(std::string_view what);
  // Fails if the next token is one of these keywords.
  void RefuseUnsupported(std::initializer_list<std::string_view> keywords);
  void FailUnsupported(size_t offset, std::string_view feature);

 private:
  Text TakeOfKind(Token::Kind kind, std::string_view what);
  int64_t NumberBetween(std::string_view what, int64_t min, int64_t max);
  Text CheckedRegexp(const Text& pattern);

  const Source& source_;
  Lexer lexer_;
  std::array<Token, kLookahead> ahead_;
  size_t buffered_ = 0;
  std::vector<std::string_view> options_;
  Status status_;
};

}  // namespace stele::hql
