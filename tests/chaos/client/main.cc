// chaos_client ADVERTISED,... DIRECT,... FOLDER SEED
//
// Runs the workloads, and answers each line of its input with the counts of what has happened. At
// the end of its input it stops them, reads the tables, and leaves their histories in FOLDER.
#include <iostream>

#include "workloads.h"

int main(int argc, char** argv) {
  using namespace stele::chaos;
  if (argc != 5) {
    std::cerr << "usage: chaos_client ADVERTISED,... DIRECT,... FOLDER SEED\n";
    return 2;
  }
  // An exception ends the process, and is printed.
  Run run(argv[1], argv[2], argv[3], std::stoull(argv[4]));
  const std::unique_ptr<Workload> workloads[] = {StartList(run), StartCounters(run),
                                                 StartRegisters(run)};
  // The last three are chaos_teller's.
  for (const char* table : {"list", "counters", "registers", "checking", "savings", "lists"}) {
    StartReshaping(run, table);
  }

  for (std::string line; std::getline(std::cin, line);) {
    std::cout << run.Counts() << '\n' << std::flush;
  }
  run.Stop();
  for (const auto& workload : workloads) workload->Finish();
  std::cout << run.Counts() << '\n';
  return 0;
}
