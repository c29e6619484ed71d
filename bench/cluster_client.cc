// The client that cluster.py drives:  cluster_bench connect ADDRESS,...  or  cluster_bench open DIR
//
// It answers each line of input with a line of JSON. Commands act on the table made last, and name
// rows by their numbers. Every write is synced.
//
//   create ROWS TABLETS fixed|free
//   load-batched
//   load-tiny WRITERS               each row is a call of its own
//   flush
//   gather NODE                     moves every tablet there
//   split ROW
//   move ROW NODE
//   start KIND THREADS RATE ROWS    see Traffic::Plan
//   stop
//   probe                           reads and writes a row of each tablet, which must be loaded
//   touch                           reads a row of each tablet of every table
//   verify                          scans the table, which must be loaded
#include <fmt/core.h>

#include <future>
#include <iostream>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "cluster_traffic.h"
#include "meter.h"
#include "row_tally.h"
#include "words.h"

namespace stele::bench {
namespace {

class Client {
 public:
  explicit Client(Database database) : database_(std::move(database)) {}

  std::string Run(std::istream& words) {
    const auto command = Next<std::string>(words);
    if (command == "stop") return std::exchange(traffic_, nullptr)->Stop();
    const Meter meter;
    if (command == "create") {
      Create(words);
    } else if (command == "load-batched") {
      LoadBatched();
    } else if (command == "load-tiny") {
      LoadTiny(Next<uint32_t>(words));
    } else if (command == "flush") {
      table().Flush().OrThrow();
    } else if (command == "gather") {
      const auto node = Next<std::string>(words);
      for (const std::string& row : last().first_keys) table().Move(row, node).OrThrow();
    } else if (command == "split") {
      table().Split(data().KeyOf(Next<uint32_t>(words))).OrThrow();
    } else if (command == "move") {
      const Key row = data().KeyOf(Next<uint32_t>(words));
      table().Move(row, Next<std::string>(words)).OrThrow();
    } else if (command == "start") {
      traffic_ =
          std::make_unique<Traffic>(table(), data(),
                                    Traffic::Plan{Next<std::string>(words), Next<uint32_t>(words),
                                                  Next<double>(words), Next<uint32_t>(words)});
    } else if (command == "probe") {
      Probe();
    } else if (command == "touch") {
      for (const Made& made : tables_) made.table.MultiGet(made.first_keys).status().OrThrow();
    } else if (command == "verify") {
      Verify();
    } else {
      throw std::runtime_error(fmt::format("no command '{}'", command));
    }
    return meter.Report(data().rows());
  }

 private:
  struct Made {
    Table table;
    std::unique_ptr<Dataset> data;
    // Of each tablet that it was made with.
    std::vector<uint32_t> first_rows;
    std::vector<std::string> first_keys;
  };

  const Made& last() const { return tables_.at(tables_.size() - 1); }
  const Table& table() const { return last().table; }
  const Dataset& data() const { return *last().data; }

  void Create(std::istream& words) {
    auto rows = std::make_unique<Dataset>(Next<uint32_t>(words));
    const auto tablets = Next<uint64_t>(words);
    const TableSchema schema{
        .families = {{.name = std::string(kFamily), .retention = Retention::MaxVersions(1)},
                     {.name = std::string(kCounterFamily), .retention = Retention::MaxVersions(1)}},
        .fixed_tablets = Next<std::string>(words) == "fixed"};
    std::vector<uint32_t> first_rows;
    std::vector<std::string> keys;
    for (uint64_t tablet = 0; tablet < tablets; ++tablet) {
      first_rows.push_back(static_cast<uint32_t>(tablet * rows->rows() / tablets));
      keys.emplace_back(rows->KeyOf(first_rows.back()));
    }
    Table made = *database_.CreateTable(fmt::format("t{}", tables_.size()), schema,
                                        {keys.begin() + 1, keys.end()});
    tables_.push_back({std::move(made), std::move(rows), std::move(first_rows), std::move(keys)});
  }

  void LoadBatched() {
    BufferedWriter writer = table().NewWriter();
    Mutation mutation("");
    for (const uint32_t row : Dataset::Shuffled(data().rows(), /*seed=*/3)) {
      writer.Add(FillMutation(data(), row, mutation)).OrThrow();
    }
    writer.Flush().OrThrow();
  }

  void LoadTiny(uint32_t writers) {
    const std::vector<uint32_t> order = Dataset::Shuffled(data().rows(), /*seed=*/3);
    std::vector<std::future<void>> running;
    running.reserve(writers);
    for (uint32_t writer = 0; writer < writers; ++writer) {
      running.push_back(std::async(std::launch::async, [&, writer] {
        Mutation mutation("");
        for (size_t i = writer; i < order.size(); i += writers) {
          table().Apply(FillMutation(data(), order[i], mutation)).status().OrThrow();
        }
      }));
    }
    for (std::future<void>& writer : running) writer.get();
  }

  // The rows written are not those read, so a read cannot find what only the probe wrote.
  void Probe() {
    std::future<void> writes = std::async(std::launch::async, [this] {
      std::vector<Mutation> batch;
      for (const uint32_t row : last().first_rows) {
        FillMutation(data(), row + 1, batch.emplace_back(""));
      }
      for (const Status& status : table().ApplyBatch(batch)) status.OrThrow();
    });
    for (const Row& row : *table().MultiGet(last().first_keys)) {
      if (row.size() != kQualifiers.size()) throw std::runtime_error("a row is lost");
    }
    writes.get();
  }

  void Verify() {
    Tally tally;
    for (const Result<Row>& row : table().Scan({.columns = {Columns::Of(kFamily)}})) {
      TallyRow(*row, tally);
    }
    if (tally.checksum != data().Checksum(0, data().rows())) {
      throw std::runtime_error("the table does not hold what was written");
    }
  }

  const Database database_;
  std::vector<Made> tables_;
  std::unique_ptr<Traffic> traffic_;
};

}  // namespace
}  // namespace stele::bench

int main(int argc, char** argv) {
  try {
    if (argc != 3) throw std::runtime_error("give 'connect ADDRESS,...' or 'open DIRECTORY'");
    const bool embedded = std::string_view(argv[1]) == "open";
    stele::bench::Client client(*(embedded ? stele::Open(argv[2]) : stele::Connect(argv[2])));
    for (std::string line; std::getline(std::cin, line);) {
      std::istringstream words(line);
      std::cout << client.Run(words) << '\n' << std::flush;
    }
  } catch (const std::exception& error) {
    std::cerr << "cluster_bench: " << error.what() << '\n';
    return 1;
  }
  return 0;
}
