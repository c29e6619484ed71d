// Cuts a statement into tokens.
#pragma once

#include <cstddef>
#include <cstdint>
#include <forward_list>
#include <string>
#include <string_view>
#include <vector>

namespace stele::hql {

// Holds the bytes of tokens that differ from their spelling, such as x'00'. They never move.
using TextStore = std::forward_list<std::string>;

// The value of a `?`. It becomes one token, a string or a number, whatever it holds.
struct Parameter {
  std::string text;
  bool is_number = false;
};

struct Token {
  enum class Kind : uint8_t { kEnd, kWord, kString, kNumber, kRegexp, kSymbol, kError };

  Kind kind = Kind::kEnd;
  std::string_view text;  // A literal's value, an error's message, or else the spelling.
  size_t offset = 0;
  // `table.name` is one token. Then `text` is the name, and `dot`, otherwise 0, is the dot's
  // offset.
  std::string_view table;
  size_t dot = 0;
};

// For a dot anywhere but in the columns of a join.
inline constexpr std::string_view kStrayDot =
    "unexpected '.'; a name or path that contains it needs quotes";

class Lexer {
 public:
  // Tokens point into the arguments. Without `parameters`, `?` is no token.
  Lexer(std::string_view text, TextStore& store, const std::vector<Parameter>* parameters = nullptr)
      : text_(text), store_(store), parameters_(parameters) {}

  // After kEnd or kError, returns kEnd.
  Token Next();
  size_t parameters_used() const { return parameters_used_; }

 private:
  Token NextUnqualified();
  void SkipBlanksAndComments();
  char At(size_t offset) const { return offset < text_.size() ? text_[offset] : '\0'; }
  Token Take(Token::Kind kind, size_t end);
  Token Delimited(Token::Kind kind);
  Token Word();
  bool AtNumber() const;
  Token Number();
  Token Regexp();
  Token Bound();
  Token DecodeHex(const Token& literal);
  Token DecodeEscapes(const Token& literal);
  Token Stored(Token::Kind kind, std::string text, size_t offset);
  Token Error(size_t offset, std::string message);

  std::string_view text_;
  TextStore& store_;
  const std::vector<Parameter>* parameters_;
  size_t parameters_used_ = 0;
  size_t next_ = 0;
  bool regexp_may_follow_ = false;
};

}  // namespace stele::hql
