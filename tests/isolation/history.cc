#include "isolation/history.h"

#include <algorithm>
#include <sstream>
#include <stdexcept>

namespace stele::isolation {
namespace {

template <typename Word = std::string>
Word Next(std::istringstream& line) {
  Word word{};
  if (!(line >> word)) throw std::runtime_error("this line is cut short: " + line.str());
  return word;
}

Elements NextElements(std::istringstream& line) {
  const std::string list = Next(line);
  Elements elements;
  std::istringstream items(list == "-" ? "" : list);
  for (std::string item; std::getline(items, item, ',');) elements.push_back(item);
  return elements;
}

void ReadSteps(std::istringstream& line, Attempt& attempt) {
  for (std::string kind; line >> kind;) {
    if (kind == "read" || kind == "append") {
      attempt.steps.push_back({Next(line), kind == "append", NextElements(line)});
    } else if (kind == "plain") {
      attempt.is_plain_read = true;
    } else if (kind == "credit") {
      attempt.credits.push_back({Next(line), Next<int64_t>(line)});
    } else if (kind == "audit") {
      attempt.audits.push_back({Next<int64_t>(line), Next<int64_t>(line)});
    } else {
      throw std::runtime_error("this line has an unknown step: " + line.str());
    }
  }
}

}  // namespace

void History::Add(std::string_view text) {
  std::istringstream line{std::string(text)};
  const std::string kind = Next(line);
  const std::string name = Next(line);
  if (kind == "list") {
    lists[name] = NextElements(line);
  } else if (kind == "balance") {
    balances[name] = Next<int64_t>(line);
  } else if (kind == "try") {
    Attempt& attempt = attempts[name];
    line >> attempt.began >> attempt.id;
    if (attempt.id == "-") attempt.id.clear();
    attempt.consistent = Next<bool>(line);
    ReadSteps(line, attempt);
  } else if (kind == "end" || kind == "answer") {
    Attempt& attempt = attempts[name];
    attempt.ended = std::min(attempt.ended, Next<int64_t>(line));
    const bool committed = Next(line) == "committed";
    if (kind == "end") attempt.committed = committed;
    if (kind == "answer") attempt.answers.push_back(committed);
  } else {
    throw std::runtime_error("this line is of an unknown kind: " + line.str());
  }
}

}  // namespace stele::isolation
