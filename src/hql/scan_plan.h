// Turns a SELECT into scans. Every predicate, offset and limit goes into a ScanSpec.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "hql/ast.h"
#include "hql/context.h"
#include "hql/spans.h"
#include "stele/scan_spec.h"

namespace stele::hql {

class ScanPlan {
 public:
  // The plan refers to `target`.
  static Result<ScanPlan> Make(const Context& context, const Target& target, const Select& select);

  // Calls `scan` for each scan in the order of the result, until one fails.
  Status ForEachScan(const std::function<Status(ScanSpec)>& scan) const;

 private:
  explicit ScanPlan(const TableSchema& schema) : schema_(schema) {}

  Status PlanIntervals(const Context& context, const Target& target, const Select& select);
  bool CanShareScan(const Span& step, const Span& next) const;

  const TableSchema& schema_;
  ScanSpec shared_;  // All but the intervals.
  // Each scan reads the part of `allowed_` that lies in one of `steps_`, or in a run of them.
  std::vector<Span> steps_;
  SpanSet allowed_;
  bool cuts_rows_ = false;  // The intervals are of cells.
};

}  // namespace stele::hql
