// The calls that instructions.py counts:  plain_calls DIRECTORY | --connect ADDRESS
//
// It runs the workload that each line of input names, and answers with a line of JSON. It uses only
// the public API, so that it can be built against any commit.
#include <iostream>

#include "stele/stele.h"

namespace {

using namespace stele;

constexpr int kRows = 4000;
constexpr int kBatchRows = 100;

std::string RowOf(int number) { return "account" + std::to_string(10'000 + number * 1543 % kRows); }

// One small cell: the less work a call has, the more that any added to each call shows.
Mutation PutOf(int number) { return Mutation(RowOf(number)).Put("f", "q", "8 bytes."); }

void Require(bool found) {
  if (!found) throw std::runtime_error("a row is missing");
}

// Returns how many rows it has handled.
int Run(const std::string& workload, const Table& table) {
  if (workload == "put") {
    for (int i = 0; i < kRows; ++i) table.Apply(PutOf(i), {Durability::kOs}).status().OrThrow();
  } else if (workload == "synced-put") {
    for (int i = 0; i < kRows; ++i) table.Apply(PutOf(i)).status().OrThrow();
  } else if (workload == "batch") {
    std::vector<Mutation> batch;
    for (int i = 0; i < kRows; ++i) {
      batch.push_back(PutOf(i));
      if (batch.size() < kBatchRows) continue;
      for (const Status& status : table.ApplyBatch(batch, {Durability::kOs})) status.OrThrow();
      batch.clear();
    }
  } else if (workload == "get") {
    for (int i = 0; i < kRows; ++i) Require(!table.Get(RowOf(i))->empty());
  } else if (workload == "short-scan") {
    for (int i = 0; i < kRows; ++i) {
      Scanner scan = table.Scan({.ranges = {{RowOf(i), ""}}, .row_limit = 1});
      Require(scan.Next() != nullptr && scan.Next() == nullptr);
    }
  } else if (workload == "scan") {
    constexpr int kScans = 20;
    int rows = 0;
    for (int i = 0; i < kScans; ++i) {
      for (const Result<Row>& row : table.Scan()) rows += row->empty() ? 0 : 1;
    }
    Require(rows == kScans * kRows);
    return rows;
  } else if (workload == "flush") {
    table.Flush().OrThrow();
  } else {
    throw std::runtime_error("no workload " + workload);
  }
  return kRows;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 2 && argc != 3) throw std::runtime_error("give a directory or an address");
    const Database database = argc == 2 ? *Open(argv[1]) : *Connect(argv[2]);
    const Table table = *database.CreateTable(
        "t", {.families = {{.name = "f", .retention = Retention::MaxVersions(1)}}});
    for (std::string line; std::getline(std::cin, line);) {
      std::cout << R"({"ops": )" << Run(line, table) << "}\n" << std::flush;
    }
  } catch (const std::exception& error) {
    std::cerr << "plain_calls: " << error.what() << '\n';
    return 1;
  }
  return 0;
}
