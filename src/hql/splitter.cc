#include "hql/splitter.h"

#include "base/text.h"

namespace stele::hql {

void Splitter::Feed(std::string_view bytes) {
  buffer_.erase(0, start_);
  scanned_ -= std::exchange(start_, 0);
  buffer_ += bytes;
}

std::optional<Source> Splitter::Next() {
  if (at_script_start_) {
    if (buffer_.starts_with(kByteOrderMark)) {
      start_ = scanned_ = kByteOrderMark.size();
    } else if (kByteOrderMark.starts_with(buffer_) && !finished_) {
      return std::nullopt;
    }
    at_script_start_ = false;
  }
  for (; scanned_ < buffer_.size(); ++scanned_) {
    if (Ends(buffer_[scanned_])) return Cut(scanned_);
    if (previous_ == 0) SkipTo(scanned_ + 1);
  }
  const bool too_long = scanned_ - start_ > kMaxStatementBytes;
  if (previous_ != 0 && (finished_ || too_long)) return Cut(scanned_);
  return std::nullopt;
}

bool Splitter::Ends(char c) {
  switch (state_) {
    case State::kCode:
      return EndsInCode(c);
    case State::kComment:
      if (c == '\n') state_ = State::kCode;
      break;
    case State::kLiteral:
      if (c == '\\') state_ = State::kEscaped;
      // A regexp cannot span lines, so a stray slash does not swallow the script.
      if (c == closer_ || (closer_ == '/' && c == '\n')) state_ = State::kCode;
      break;
    case State::kEscaped:
      state_ = State::kLiteral;
      break;
  }
  return false;
}

bool Splitter::EndsInCode(char c) {
  if (c == '\n') {
    line_is_blank_ = true;
    return previous_ != 0 && std::exchange(on_first_line_, false) && IsWholeShellCommand();
  }
  if (IsBlank(c)) return false;
  if (c == ';') return previous_ != 0;
  if (c == '#' && (line_is_blank_ || previous_ == 0)) {
    state_ = State::kComment;
    return false;
  }
  if (c == '\'' || c == '"' || (c == '/' && (previous_ == ':' || previous_ == '~'))) {
    state_ = State::kLiteral;
    closer_ = c;
  }
  line_is_blank_ = false;
  // Only the tilde of =~ can start a regexp: SOURCE ~/file has none.
  previous_ = c == 0 || (c == '~' && previous_ != '=') ? '?' : c;
  return false;
}

bool Splitter::IsWholeShellCommand() const {
  const std::string_view line = TrimBlanks(unfinished().substr(0, scanned_ - start_));
  const std::string_view word(line.begin(), std::ranges::find_if_not(line, IsWordCharacter));
  const auto is = [word](std::string_view keyword) { return EqualsIgnoringCase(word, keyword); };
  if (is("HELP") || is("QUIT") || is("EXIT")) return true;
  const std::string_view rest = TrimBlanks(line.substr(word.size()));
  // PAUSE COMPACTION is a statement, which may go on with OF and a table.
  return !rest.empty() && (is("SOURCE") || (is("PAUSE") && !IsLetter(rest[0])));
}

// The terminator stays unread; the next call skips it as an empty statement.
Source Splitter::Cut(size_t end) {
  const Source source{unfinished().substr(0, end - start_), position_, file_};
  SkipTo(end);
  state_ = State::kCode;
  previous_ = 0;
  on_first_line_ = true;
  return source;
}

void Splitter::SkipTo(size_t offset) {
  position_.Advance(unfinished().substr(0, offset - start_));
  start_ = offset;
}

}  // namespace stele::hql
