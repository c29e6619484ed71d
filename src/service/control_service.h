#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/ids.h"
#include "stele/controls.h"

namespace stele {

struct QuotaInfo {
  std::string path;  // Of a namespace.
  std::string name;
  std::string value;
  std::optional<uint64_t> used_bytes;  // Of storage.
};

// Thread-safe, and any call may block. The contracts are those of stele/controls.h.
class ControlService {
 public:
  virtual ~ControlService() = default;

  virtual Result<std::vector<LimitInfo>> ListLimits() = 0;
  // No value resets it.
  virtual Status SetLimit(std::string_view name, const std::optional<std::string>& value) = 0;
  // An empty `table` is everywhere. Returns whether it was paused before.
  virtual Result<bool> SetPaused(Upkeep upkeep, std::string_view table, bool paused) = 0;

  virtual Result<RequestListing> ListRequests() = 0;
  virtual Status CancelRequest(uint64_t id) = 0;

  virtual Result<SetAsideReport> SetAside(std::string_view file,
                                          const SetAsideOptions& options) = 0;
  virtual Result<std::vector<AsideFile>> ListSetAside() = 0;
  virtual Status ReleaseFile(std::string_view file) = 0;

  // These two are only in HQL (docs/limits.md). No value removes a quota.
  virtual Result<std::vector<QuotaInfo>> ListQuotas() = 0;
  virtual Status SetQuota(std::string_view path, std::string_view name,
                          const std::optional<std::string>& value) = 0;
};

// What a node of a cluster says of a tablet that it has open, or has failed to open.
struct HeldTablet {
  TableId table = 0;
  TabletId id = 0;
  bool serves_reads = false;
  Status trouble;  // Why it takes no writes, if it does not.
};

}  // namespace stele
