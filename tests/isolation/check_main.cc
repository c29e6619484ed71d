// isolation_check FILE...
//
// Prints the problems of the history that the files hold, one a line.
#include <fstream>
#include <iostream>

#include "isolation/checker.h"

int main(int argc, char** argv) {
  stele::isolation::History history;
  for (int i = 1; i < argc; ++i) {
    std::ifstream file(argv[i]);
    if (!file) std::cout << "cannot read " << argv[i] << '\n';
    for (std::string line; std::getline(file, line);) history.Add(line);
  }
  if (history.lists.empty() || history.balances.empty()) std::cout << "there is no last state\n";
  for (const std::string& problem : FindProblems(history)) std::cout << problem << '\n';
  return 0;
}
