// A real database, read through a filter as the front end reads it. These throw on failure.
#pragma once

#include <string>
#include <vector>

#include "bigtablefilter/filters.h"
#include "bigtablefilter/plan.h"
#include "stele/database.h"
#include "support/scratch_directory.h"

namespace stele::bigtablefilter {

struct Found {
  std::string row;
  std::string family;
  std::string qualifier;
  int64_t micros = 0;
  std::string label;
  std::string value;

  auto operator<=>(const Found&) const = default;
};
using Cells = std::vector<Found>;

// A line for each row, such as "r f:q@1000=v f:q@1000[label]=".
std::string Print(const Cells& cells);

// Families g, f, o (oldest first) and n (counters), made in that order.
struct TestTable {
  Table table;
  TimeUnit unit;

  int64_t micros_per_tick() const { return unit == TimeUnit::kMilliseconds ? 1000 : 1; }
  Plan PlanOf(const F& filter, uint64_t seed = 0) const;
  // One for each copy.
  void Append(const Plan& plan, const Row& row, Cells& cells) const;
  Cells Scan(const Plan& plan) const;
  std::string Read(const F& filter) const { return Print(Scan(PlanOf(filter))); }
};

class Rig {
 public:
  TestTable NewTable(TimeUnit unit = TimeUnit::kMicroseconds,
                     const std::vector<std::string>& splits = {});

 private:
  test::ScratchDirectory directory_;
  Database database_ = stele::Open(directory_.path()).value();
  int tables_ = 0;
};

}  // namespace stele::bigtablefilter
