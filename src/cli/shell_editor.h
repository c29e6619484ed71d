// Reading lines from a person, with editing, history and completion.
#pragma once

#include <clocale>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "cli/shell_completion.h"

struct editline;
struct history;

namespace stele::cli {

// Reads standard input, in UTF-8, and draws on standard error. For the thread that made it.
class LineEditor {
 public:
  // Takes the line's text before and after the cursor.
  using Completer = std::function<std::optional<Completions>(std::string_view, std::string_view)>;

  struct Line {
    enum class Kind : uint8_t { kText, kInterrupted, kEnd };
    Kind kind = Kind::kText;
    std::string text;  // With its LF.
  };

  // The history is kept in `history_path`, unless that is empty.
  LineEditor(std::string history_path, Completer completer);
  LineEditor(const LineEditor&) = delete;
  LineEditor& operator=(const LineEditor&) = delete;
  ~LineEditor();

  Line Read(std::string prompt);
  void Remember(const std::string& entry);

 private:
  static LineEditor& Of(editline* editor);
  static char* OnPrompt(editline* editor);
  static unsigned char OnTab(editline* editor, int key);
  static unsigned char OnInterrupt(editline* editor, int key);

  const std::string history_path_;
  const Completer completer_;
  locale_t locale_;
  locale_t previous_locale_;
  history* history_;
  editline* editor_;
  std::string prompt_;
  bool interrupted_ = false;
};

}  // namespace stele::cli
