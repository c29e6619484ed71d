// Cuts a script into statements as its bytes arrive.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "hql/source.h"
#include "stele/limits.h"

namespace stele::hql {

inline constexpr size_t kMaxStatementBytes = kMaxRequestBytes;

// Looks at each byte once, however the input is cut up. A statement ends at a `;` outside quotes,
// regexps and comments; the shell's own commands also end with their line.
class Splitter {
 public:
  // `file` names the script in errors.
  explicit Splitter(std::string file = {}) : file_(std::move(file)) {}

  void Feed(std::string_view bytes);
  // No more will be fed, so what is left is the last statement.
  void Finish() { finished_ = true; }
  bool finished() const { return finished_; }

  // The next whole statement, without its `;`. It lasts until Feed is called. Of one that outgrows
  // kMaxStatementBytes, this is the part so far, which the parser refuses.
  std::optional<Source> Next();

  // The start of a statement that Next has not seen the end of.
  std::string_view unfinished() const { return std::string_view(buffer_).substr(start_); }

 private:
  enum class State : uint8_t { kCode, kComment, kLiteral, kEscaped };

  // Whether `c`, which is at `scanned_`, ends the statement.
  bool Ends(char c);
  bool EndsInCode(char c);
  bool IsWholeShellCommand() const;
  Source Cut(size_t end);
  void SkipTo(size_t offset);

  std::string file_;
  std::string buffer_;
  size_t start_ = 0;    // Of the current statement in `buffer_`.
  size_t scanned_ = 0;  // The first byte not yet looked at.
  Position position_;   // Of `start_`.
  State state_ = State::kCode;
  char closer_ = 0;    // What ends the current literal.
  char previous_ = 0;  // The statement's last byte of code so far; 0 before the first.
  bool line_is_blank_ = true;
  bool on_first_line_ = true;  // Of the statement.
  bool at_script_start_ = true;
  bool finished_ = false;
};

}  // namespace stele::hql
