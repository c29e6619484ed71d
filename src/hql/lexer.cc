#include "hql/lexer.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/errors.h"
#include "base/text.h"

namespace stele::hql {
namespace {

using Kind = Token::Kind;

bool IsQuote(char c) { return c == '\'' || c == '"'; }

// Says what is wrong with the start of `text`, which is that of no token.
std::string Unexpected(std::string_view text) {
  static constexpr auto kMistakes = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"#", "a comment needs a line of its own"},
      {"--", "a comment is a line that starts with #"},
      {"!=", "the operators are =, <, <=, >, >= and =^"},
      {"\u2018", "use a plain ' or \""},
      {"\u2019", "use a plain ' or \""},
      {"\u201c", "use a plain ' or \""},
      {"\u201d", "use a plain ' or \""},
      {"\u00a0", "it is a no-break space, so use a plain one"},
  });
  for (const auto& [mistake, advice] : kMistakes) {
    if (text.starts_with(mistake)) return fmt::format("unexpected '{}'; {}", mistake, advice);
  }
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    return "the script is in UTF-16; save it as UTF-8";
  }
  const std::string_view character(text.begin(),
                                   std::find_if_not(text.begin() + 1, text.end(), IsContinuation));
  return fmt::format("unexpected {}; a name or path that contains it needs quotes",
                     Quoted(character));
}

}  // namespace

Token Lexer::Next() {
  const Token first = NextUnqualified();
  if (At(next_) != '.' || (first.kind != Kind::kWord && first.kind != Kind::kString)) return first;
  const char c = At(next_ + 1);
  if (!IsLetter(c) && !IsQuote(c) && c != '*') return first;
  const size_t dot = next_++;
  const Token name = NextUnqualified();
  return name.kind == Kind::kError ? name
                                   : Token{name.kind, name.text, first.offset, first.text, dot};
}

Token Lexer::NextUnqualified() {
  const size_t previous_end = next_;
  SkipBlanksAndComments();
  if (next_ == text_.size()) return {Kind::kEnd, {}, previous_end};
  const char c = text_[next_];
  const char second = At(next_ + 1);
  if (std::exchange(regexp_may_follow_, false) && c == '/') return Regexp();
  if (IsQuote(c)) return Delimited(Kind::kString);
  if (IsLetter(c)) return Word();
  if (AtNumber()) return Number();
  if (c == '?' && parameters_ != nullptr) return Bound();
  if (std::string_view("(),*:^+=<>|").find(c) != std::string_view::npos) {
    const bool pair =
        (c == '=' && (second == '^' || second == '~')) || ((c == '<' || c == '>') && second == '=');
    const Token symbol = Take(Kind::kSymbol, next_ + (pair ? 2 : 1));
    regexp_may_follow_ = symbol.text == ":" || symbol.text == "=~";
    return symbol;
  }
  return Error(next_, Unexpected(text_.substr(next_)));
}

void Lexer::SkipBlanksAndComments() {
  bool line_is_blank = next_ == 0;
  while (next_ < text_.size()) {
    if (text_[next_] == '#' && line_is_blank) {
      next_ = std::min(text_.find('\n', next_), text_.size());
    } else if (IsBlank(text_[next_])) {
      line_is_blank |= text_[next_++] == '\n';
    } else {
      return;
    }
  }
}

Token Lexer::Take(Kind kind, size_t end) {
  const size_t start = std::exchange(next_, end);
  return {kind, text_.substr(start, end - start), start};
}

Token Lexer::Delimited(Kind kind) {
  const size_t start = next_;
  const char closer = text_[start];
  for (size_t i = start + 1; i < text_.size(); ++i) {
    if (text_[i] == closer) {
      next_ = i + 1;
      return {kind, text_.substr(start + 1, i - start - 1), start};
    }
    if (text_[i] == '\n' && kind == Kind::kRegexp) break;
    if (text_[i] == '\\') ++i;
  }
  return Error(start, fmt::format("unterminated {}: the closing {} is missing",
                                  kind == Kind::kRegexp ? "regexp" : "string", closer));
}

Token Lexer::Word() {
  const char prefix = ToUpper(text_[next_]);
  if ((prefix == 'X' || prefix == 'E') && IsQuote(At(next_ + 1))) {
    ++next_;
    const Token literal = Delimited(Kind::kString);
    if (literal.kind == Kind::kError) return literal;
    return prefix == 'X' ? DecodeHex(literal) : DecodeEscapes(literal);
  }
  size_t end = next_;
  while (IsWordCharacter(At(end))) ++end;
  return Take(Kind::kWord, end);
}

bool Lexer::AtNumber() const {
  const size_t first = next_ + (At(next_) == '-' ? 1 : 0);
  if (At(first) != '.') return IsDigit(At(first));
  // The dot of v1.2 is not that of .2
  return IsDigit(At(first + 1)) && (first == 0 || !IsWordCharacter(At(first - 1)));
}

Token Lexer::Number() {
  size_t end = next_ + (At(next_) == '-' ? 1 : 0);
  const auto take_digits_from = [&](size_t first) {
    for (; IsDigit(At(first)); end = ++first) {
    }
  };
  take_digits_from(end);
  if (At(end) == '.') take_digits_from(end + 1);
  if (ToUpper(At(end)) == 'E')
    take_digits_from(end + (At(end + 1) == '-' || At(end + 1) == '+' ? 2 : 1));
  return Take(Kind::kNumber, end);
}

Token Lexer::Regexp() {
  const Token literal = Delimited(Kind::kRegexp);
  if (literal.kind == Kind::kError) return literal;
  std::string pattern;
  for (size_t i = 0; i < literal.text.size(); ++i) {
    if (literal.text[i] == '\\') {
      if (literal.text[++i] != '/') pattern += '\\';
    }
    pattern += literal.text[i];
  }
  return Stored(Kind::kRegexp, std::move(pattern), literal.offset);
}

Token Lexer::Bound() {
  if (parameters_used_ == parameters_->size()) {
    return Error(next_, fmt::format("this ? has no value: the request has {}",
                                    Counted(parameters_->size(), "parameter")));
  }
  const Parameter& parameter = (*parameters_)[parameters_used_++];
  return {parameter.is_number ? Kind::kNumber : Kind::kString, parameter.text, next_++};
}

Token Lexer::DecodeHex(const Token& literal) {
  std::string bytes;
  for (size_t i = 0; i < literal.text.size(); i += 2) {
    const std::optional<char> byte = HexByte(literal.text.substr(i));
    if (!byte) return Error(literal.offset + 1 + i, "x'...' takes pairs of hex digits");
    bytes += *byte;
  }
  return Stored(Kind::kString, std::move(bytes), literal.offset - 1);
}

Token Lexer::DecodeEscapes(const Token& literal) {
  using std::string_view_literals::operator""sv;
  constexpr std::string_view kLetters = R"(nrt0\'")";
  constexpr std::string_view kBytes = "\n\r\t\0\\'\""sv;
  std::string bytes;
  for (size_t i = 0; i < literal.text.size(); ++i) {
    if (literal.text[i] != '\\') {
      bytes += literal.text[i];
      continue;
    }
    const char letter = literal.text[++i];
    const std::optional<char> hex = HexByte(literal.text.substr(i + 1));
    if (const size_t known = kLetters.find(letter); known != std::string_view::npos) {
      bytes += kBytes[known];
    } else if (letter == 'x' && hex) {
      bytes += *hex;
      i += 2;
    } else {
      return Error(literal.offset + i,
                   R"(unknown escape; e'...' knows \n \r \t \0 \\ \' \" and \xHH)");
    }
  }
  return Stored(Kind::kString, std::move(bytes), literal.offset - 1);
}

Token Lexer::Stored(Kind kind, std::string text, size_t offset) {
  store_.push_front(std::move(text));
  return {kind, store_.front(), offset};
}

Token Lexer::Error(size_t offset, std::string message) {
  next_ = text_.size();
  return Stored(Kind::kError, std::move(message), offset);
}

}  // namespace stele::hql
