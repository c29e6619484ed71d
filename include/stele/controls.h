// An operator's controls: limits, pauses, running requests and damaged files.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "stele/database.h"

namespace stele {

// Its name and values are spelt as for its flag: "flush-size" and "64M".
struct LimitInfo {
  enum class Source : uint8_t { kDefault = 0, kFlag = 1, kStored = 2 };

  std::string name;
  std::string value;
  Source source = Source::kDefault;
  // What the node that answered has when nothing is stored. Empty if it has no use for the limit.
  std::string own_value;
};

struct RequestInfo {
  uint64_t id = 0;
  std::string kind;  // Such as "scan", "count", "query", "compact", "index" or "check".
  uint64_t table_id = 0;
  std::string table;  // Empty if it has none, or that is gone.
  std::string principal;
  std::chrono::milliseconds age{0};
  std::vector<std::string> nodes;  // Those that are at work on it.
  bool is_cancelled = false;       // It ends when its client next asks for more.
};

struct RequestListing {
  std::vector<RequestInfo> requests;  // Oldest first.
  std::vector<std::string> unheard;   // The nodes that did not answer.
};

struct SetAsideOptions {
  bool dry_run = false;  // Only report.
  bool force = false;    // Even if it is sound, or may only be out of reach.
};

// Rows that may have had cells in a file.
struct AffectedRows {
  std::string table;
  std::string snapshot;  // Set if they are a snapshot's, which goes on referring to the file.
  uint64_t tablet = 0;
  KeyRange rows;
  std::vector<std::string> families;  // None if the file held Stele's own records.
};

struct SetAsideReport {
  std::string file;
  uint64_t bytes = 0;
  std::string damage;  // Empty if it is sound.
  std::vector<AffectedRows> affected;
  std::vector<std::string> consequences;
};

struct AsideFile {
  std::string file;
  std::string report;  // The lines that told what it held.
};

// Cheap to copy, and thread-safe. What it changes holds on every node, and lasts through restarts.
class Controls {
 public:
  explicit Controls(Database db) : db_(std::move(db)) {}

  Result<std::vector<LimitInfo>> Limits() const;
  // Overrides the flag of that name, until it is reset.
  Status SetLimit(std::string_view name, std::string_view value) const;
  Status ResetLimit(std::string_view name) const;

  // Only compaction can be paused for one table. Database::Describe lists the pauses.
  Status Pause(Upkeep upkeep, std::string_view table = {}) const;
  Status Resume(Upkeep upkeep, std::string_view table = {}) const;

  // Those that can run for long, on all nodes.
  Result<RequestListing> Requests() const;
  // Its caller gets kCancelled. kNotFound if it is not running.
  Status Cancel(uint64_t request) const;

  // Has every tablet go on without a damaged cell file, and keeps that in the store. `file` is its
  // name as errors give it, or a path or URL that ends so.
  Result<SetAsideReport> SetAside(std::string_view file, const SetAsideOptions& options = {}) const;
  Result<std::vector<AsideFile>> FilesSetAside() const;
  // Lets the collector delete a file that was set aside.
  Status Release(std::string_view file) const;

 private:
  Database db_;
};

}  // namespace stele
