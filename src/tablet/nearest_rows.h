#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tablet/row_source.h"

namespace stele {

// Finds a tablet's nearest rows for ScanSpec::nearest. It takes rows from a spatial index, nearest
// box first, until no box is nearer than the last of them. Without one, if the scan has few rows to
// choose from, or once the walk has taken as long as that would, it measures them all. For one
// thread.
class NearestRows {
 public:
  // All must outlast it. `rows` must not have moved. REQUIRES: plan.measuring().
  NearestRows(RowSource& rows, ReadPlan& plan, const Judgement& judgement);
  ~NearestRows();

  // Looks at one more row, or returns false.
  Result<bool> Step();
  // Has `rows` go through the nearest, in the order of their keys. Call it once.
  void Finish();
  // The distance of one of those.
  double Of(std::string_view row) const;
  void Amend(TabletReport& report) const;

 private:
  class IndexWalk;
  // Where a row was found, if that was in a file's index.
  struct Place {
    const TabletFile* file = nullptr;
    index::RowNumber number = 0;
  };
  struct Ranked {
    double distance;
    std::string key;
    Place place;

    std::pair<double, std::string_view> rank() const { return {distance, key}; }
  };

  Status Choose();
  void GiveUpWalk();
  Status Consider(std::string_view row, const RowParts& parts, Place place);

  RowSource& rows_;
  ReadPlan& plan_;
  const Judgement& judgement_;
  const uint64_t count_;
  bool has_chosen_ = false;
  std::unique_ptr<IndexWalk> walk_;  // If it uses the index.
  uint64_t most_walked_rows_ = UINT64_MAX;
  bool has_given_up_walk_ = false;
  RowSelector selector_;
  std::vector<Ranked> best_;  // A heap with the farthest on top, and after Finish, by key.
};

}  // namespace stele
