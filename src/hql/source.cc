#include "hql/source.h"

#include <re2/re2.h>

#include <string>

#include "hql/text.h"

namespace stele::hql {
namespace {

constexpr size_t kBytesShownBefore = 70;
constexpr size_t kBytesShownAfter = 50;

}  // namespace

void Position::Advance(std::string_view text) {
  if (const size_t last = text.rfind('\n'); last != std::string_view::npos) {
    line += static_cast<uint64_t>(std::ranges::count(text, '\n'));
    column = 1;
    text.remove_prefix(last + 1);
  }
  column += text.size() - static_cast<size_t>(std::ranges::count_if(text, IsContinuation));
}

Status Source::At(size_t offset, const Status& status) const {
  if (status.ok()) return status;
  std::string_view before = text.substr(0, offset);
  std::string_view after = text.substr(before.size());
  Position position = start;
  position.Advance(before);

  before.remove_prefix(before.rfind('\n') + 1);  // npos + 1 is 0.
  after = after.substr(0, after.find_first_of("\r\n"));
  std::string left;
  if (before.size() > kBytesShownBefore) {
    before.remove_prefix(before.size() - kBytesShownBefore);
    while (!before.empty() && IsContinuation(before[0])) before.remove_prefix(1);
    left = "...";
  }
  left += Printable(before);
  size_t shown = std::min(after.size(), kBytesShownAfter);
  while (shown > 0 && shown < after.size() && IsContinuation(after[shown])) --shown;

  return Fail(status.code(), "{}{}{}:{}: {}\n  {}{}{}\n  {:>{}}", Printable(file),
              file.empty() ? "" : ":", position.line, position.column, status.message(), left,
              Printable(after.substr(0, shown)), shown < after.size() ? "..." : "", '^',
              DisplayWidth(left) + 1);
}

std::optional<PlacedMessage> SplitPlace(std::string_view message) {
  static const RE2 kPlaced(R"((\d+):(\d+): ((?s).*)\n  (.*\n)  ( *\^))", RE2::Latin1);
  Position position;
  re2::StringPiece text;
  std::string line;
  std::string caret;
  if (!RE2::FullMatch(re2::StringPiece(message.data(), message.size()), kPlaced, &position.line,
                      &position.column, &text, &line, &caret)) {
    return std::nullopt;
  }
  return PlacedMessage{position, {text.data(), text.size()}, line + caret};
}

}  // namespace stele::hql
