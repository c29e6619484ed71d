#pragma once

#include <span>
#include <string_view>

#include "cellfile/read_means.h"
#include "tablet/read_plan.h"
#include "tablet/row_merger.h"

namespace stele {

// What a scan reads of one tablet, and how.
struct ScanScope {
  const Snapshot& snapshot;
  const ReadPlan& plan;
  std::span<const KeyRange> ranges;  // Sorted and apart. Only what they hold of `within` counts.
  const KeyRange& within;
  ReadMeans& means;

  const TabletVersion& version() const { return *snapshot.version; }

  // The bounds of all the ranges together, or of what a file holds of them for this tablet.
  std::string_view start() const {
    return ranges.empty() ? within.start : std::max(ranges.front().start, within.start);
  }
  std::string_view end() const {
    return ranges.empty() ? within.end : LesserEnd(ranges.back().end, within.end);
  }
  std::string_view StartIn(const TabletFile& file) const {
    return std::max<std::string_view>(start(), file.ref.rows.start);
  }
  std::string_view EndIn(const TabletFile& file) const {
    return LesserEnd(end(), file.ref.rows.end);
  }

  bool Reads(const TabletFile& file) const {
    const std::string_view from = StartIn(file);
    const std::string_view to = EndIn(file);
    return plan.Needs(file, version()) && (to.empty() || from < to) &&
           file.cells->Overlaps(from, to);
  }

  // Whether something may end the scan before its rows do.
  bool MayStop() const {
    const ScanSpec& spec = plan.spec();
    return spec.row_limit != 0 || spec.cell_limit != 0 || spec.sieve;
  }

  CachePolicy PolicyFor(const TabletFile& file, CachePolicy usual) const {
    if (file.in_memory) return CachePolicy::kFavoured;
    return plan.spec().fill_cache ? usual : CachePolicy::kNever;
  }
  FileReadOptions OptionsFor(const TabletFile& file) const {
    return {means.may_block, PolicyFor(file, CachePolicy::kNormal), 0, &means.costs.data,
            means.helpers};
  }
};

}  // namespace stele
