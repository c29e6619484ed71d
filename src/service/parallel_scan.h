// A scan that works on several tablets at once, for a node and for a router.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string_view>

#include "base/executor.h"
#include "service/service.h"

namespace stele {

// Where one scan's table is. Thread-safe. A task may use it after the scan has been dropped.
class ScanSite {
 public:
  virtual ~ScanSite() = default;

  // The rows of the tablet that holds `row`, or with `before` those just below it, where an empty
  // row is the table's end. It may be out of date.
  virtual Result<KeyRange> TabletAt(const CallContext& context, std::string_view row,
                                    bool before) = 0;
  // A scan that takes tablets in turn. It may give up once `is_dropped` is set, which outlasts it.
  virtual std::unique_ptr<RowStream> Open(ScanSpec spec, const std::atomic<bool>& is_dropped) = 0;
  // The task may run late, or never. What the site refers to must outlast one that has begun.
  virtual void Post(Task task) = 0;
  // Whether a scan can get anywhere without blocking.
  virtual bool is_local() const = 0;
};

// The bounds of all a scan's ranges together. An empty `end` is no bound.
struct ScanExtent {
  std::string_view start;
  std::string_view end;

  // REQUIRES: `tablet` holds `start`.
  bool EndsIn(const KeyRange& tablet) const {
    return tablet.end.empty() || (!end.empty() && end <= tablet.end);
  }
};

// Nothing, unless the scan would gain from taking tablets at once. That is one that searches or
// counts: a plain one is as fast as its reader. It refers to `spec`.
std::optional<ScanExtent> ParallelExtent(const ScanSpec& spec, ScanMode mode);

// Gives what the site's own scan would, though a batch may have rows of several tablets. Dropping
// it never waits. REQUIRES: it has a ParallelExtent.
std::unique_ptr<RowStream> NewParallelScan(std::unique_ptr<ScanSite> site, ScanSpec spec);

}  // namespace stele
