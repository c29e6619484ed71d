// Where a load cuts its table: first by the sample, and then by what the files turned out to hold.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "bulk/load.h"

namespace stele::bulk {

class TabletPlan {
 public:
  // `tablets` are the table's, or none if it is missing.
  static Result<TabletPlan> Make(const Sorted& sorted, const LoadOptions& options,
                                 std::span<const TabletInfo> tablets, bool fixed, size_t nodes);

  // Whether any cut is the plan's own choice.
  bool is_sampled() const { return is_sampled_; }
  // Moves those cuts to where `slices` (WrittenFiles) are even, if that takes more than `tolerance`
  // of the mean off the largest tablet. Returns whether it moved any.
  bool Correct(std::span<const KeySample::Key> slices, double tolerance);
  // The sum, over the table's tablets, of the largest part of each.
  uint64_t LargestParts(std::span<const KeySample::Key> slices) const;

  // Both rise.
  std::vector<std::string> NewCuts() const;
  std::vector<std::string> AllCuts() const;

 private:
  // A tablet that exists, or all of a missing table.
  struct Division {
    KeyRange rows;
    size_t parts = 1;
    std::vector<std::string> cuts;
  };

  std::vector<Division> divisions_;
  bool is_sampled_ = false;
};

}  // namespace stele::bulk
