// Each history is the smallest that has its fault.
#include "isolation/checker.h"

#include <gtest/gtest.h>

#include <sstream>

namespace stele::isolation {
namespace {

// Lines, and problems, have semicolons between them.
std::string Judge(const std::string& lines, Reads reads = Reads::kCurrent) {
  History history;
  std::istringstream text(lines);
  for (std::string line; std::getline(text, line, ';');) history.Add(line);
  std::string problems;
  for (const std::string& problem : FindProblems(history, reads)) {
    problems += (problems.empty() ? "" : "; ") + problem;
  }
  return problems;
}

// A transaction that overlaps all the others that these two make.
std::string Committed(const std::string& name, const std::string& steps) {
  return "try " + name + " 1 id 0 " + steps + "; end " + name + " 9 committed;";
}
std::string Aborted(const std::string& name, const std::string& steps, bool consistent = false) {
  return "try " + name + (consistent ? " 1 id 1 " : " 1 id 0 ") + steps + "; end " + name +
         " 9 aborted;";
}

struct Case {
  const char* what;
  std::string history;
  std::string problems;
};

void Expect(std::initializer_list<Case> cases) {
  for (const Case& one : cases) EXPECT_EQ(Judge(one.history), one.problems) << one.what;
}

TEST(Checker, FindsCycles) {
  const std::string both = Committed("a", "append x 1 append y 1") + "list x 1,; list y 1,;";
  const std::string skewed = "read x - read y 1,";
  Expect({
      {"serial", both + Committed("b", "read x 1, read y 1,") + Committed("c", "read x -"), ""},
      {"dirty write",
       Committed("a", "append x 1 append y 1") + Committed("b", "append x 2 append y 2") +
           "list x 1,2,; list y 2,1,",
       "cycle: a -ww x-> b -ww y-> a"},
      {"circular flow",
       Committed("a", "append x 1 read y 2,") + Committed("b", "append y 2 read x 1,") +
           "list x 1,; list y 2,",
       "cycle: a -wr x-> b -wr y-> a"},
      {"lost update",
       Committed("a", "read x - append x 1") + Committed("b", "read x - append x 2") +
           "list x 1,2,",
       "cycle: a -ww x-> b -rw x-> a"},
      {"write skew",
       Committed("a", "read y - append x 1") + Committed("b", "read x - append y 2") +
           "list x 1,; list y 2,",
       "cycle: a -rw y-> b -rw x-> a"},
      {"read skew", both + Committed("b", skewed), "cycle: a -wr y-> b -rw x-> a"},
      {"read skew, noticed", both + Aborted("b", skewed), ""},
      {"read skew, with consistent reads", both + Aborted("b", skewed, true),
       "cycle: a -wr y-> b -rw x-> a"},
  });
}

TEST(Checker, JudgesAPlainReadByWhenOthersCommitted) {
  const std::string slow = "try a 1 id 0 read x - append y 1; end a 20 committed; list y 1,;";
  const std::string overwritten = slow + Committed("b", "append x 1") + "list x 1,;";
  const std::string seen = slow + Committed("b", "plain read y 1,");
  Expect({
      {"before its commit", overwritten + "try c 10 - 1 plain read y -; end c 11 committed", ""},
      {"the same in a transaction", overwritten + "try c 10 - 1 read y -; end c 11 committed",
       "cycle: a -rw x-> b -time-> c -rw y-> a"},
      {"after its commit", slow + "try c 21 - 1 plain read y -; end c 22 committed",
       "cycle: a -time-> c -rw y-> a"},
      {"after another saw it", seen + "try c 10 - 1 plain read y -; end c 11 committed",
       "cycle: a -wr y-> b -time-> c -rw y-> a"},
  });
}

TEST(Checker, KeepsRealTime) {
  const std::string written = Committed("a", "append x 1 append y 1") + "list x 1,; list y 1,;";
  const std::string stale = written + "try b 10 - 1 read x -; end b 11 committed";
  Expect({
      {"a read at the same moment", written + "try b 9 - 1 read x -; end b 11 committed", ""},
      {"a later read", stale, "cycle: a -time-> b -rw x-> a"},
      {"a read of the future", written + "try b -2 - 1 read x 1,; end b 0 committed",
       "cycle: a -wr x-> b -time-> a"},
      {"plain reads of half a commit",
       written + "try b 2 - 1 read x 1,; end b 3 committed; try d 2 - 1; end d 4 committed;"
                 "try c 5 - 1 read y -; end c 6 committed",
       "cycle: a -wr x-> b -time-> c -rw y-> a"},
  });
  EXPECT_EQ(Judge(stale, Reads::kMayBeStale), "");
}

TEST(Checker, FindsWrongLists) {
  const std::string twice = Committed("a", "append x 1 append x 2");
  Expect({
      {"lost", twice + "list x 1,", "lost append: x lacks 2, of a"},
      {"doubled", twice + "list x 1,2,2,", "duplicate append: x has 2 twice"},
      {"reordered", twice + "list x 2,1,", "reordered appends: those of a to x"},
      {"made up", "list x 1,", "garbage: nobody appended 1 to x"},
      {"not undone", Aborted("a", "append x 1") + "list x 1,", "aborted append: x has 1, of a"},
      {"dirty read", Aborted("a", "append x 1") + Aborted("b", "read x 1,"),
       "aborted read: b saw 1 in x"},
      {"half a transaction", twice + Aborted("b", "read x 1,") + "list x 1,2,",
       "intermediate read: b saw x end in 1"},
      {"a gap", twice + Committed("b", "read x 2,") + "list x 1,2,",
       "impossible read: b saw x as [2], which is not how it grew"},
      {"its own future", Committed("a", "read x 1, append x 1") + "list x 1,",
       "impossible read: a saw x as [1], which is not how it grew"},
      {"its own write", Aborted("a", "append x 1 read x 1,"), ""},
      {"not its own write", Aborted("a", "append x 1 read x -"),
       "own write missed: a appended [1] to x, and read []"},
  });
}

TEST(Checker, ChecksAnswers) {
  const std::string unknown = "try a 1 id 0 append x 1;";
  Expect({
      {"true", unknown + "answer a 5 committed; list x 1,", ""},
      {"false", unknown + "answer a 5 aborted", ""},
      {"wrongly true", unknown + "answer a 5 committed", "lost append: x lacks 1, of a"},
      {"wrongly false", unknown + "answer a 5 aborted; list x 1,", "aborted append: x has 1, of a"},
      {"changed", unknown + "answer a 5 aborted; answer a 6 committed",
       "wrong answer: a both committed and did not"},
      {"unlike the commit's", Committed("a", "") + "answer a 10 aborted",
       "wrong answer: a both committed and did not"},
      {"none", unknown + "list x 1,", "no answer: nobody asked about a"},
      {"a plain append that is late",
       "try a 1 - 1 append x 1; try b 5 - 1 read x -; end b 6 committed; list x 1,", ""},
  });
}

TEST(Checker, AuditsTheBank) {
  const std::string funded = Committed("a", "credit x 1000");
  const std::string transfer = "credit x -1 credit y 1";
  Expect({
      {"sound", funded + Committed("b", transfer) + "balance x 999; balance y 1", ""},
      {"half a transfer", funded + Committed("b", transfer) + "balance x 999",
       "wrong balance: y is off by -1 from its transfers"},
      {"not undone", Aborted("b", "credit y 1") + "balance y 1",
       "wrong balance: y is off by 1 from its transfers"},
      {"a good audit", Committed("a", "audit 6 1000"), ""},
      {"a bad audit", Committed("a", "audit 2 999"), "wrong total: a found 999"},
      {"a bad audit, noticed", Aborted("a", "audit 2 999"), ""},
      {"with consistent reads", Aborted("a", "audit 2 999", true), "wrong total: a found 999"},
      {"phantoms", Committed("a", "audit 7 1000"), "too many accounts: a found 7"},
  });
}

TEST(Checker, RefusesWhatItCannotRead) {
  for (const char* line :
       {"tried a", "try a 1 id", "try a 1 id 0 put x 1", "try a 1 id 0 read x"}) {
    EXPECT_THROW(Judge(line), std::runtime_error) << line;
  }
}

}  // namespace
}  // namespace stele::isolation
