#include "rpc/scan_table.h"

#include <utility>

#include "base/errors.h"

namespace stele::rpc {

Status ScanTable::Add(uint64_t id, std::unique_ptr<RowStream> stream) {
  Remove(id);
  const size_t limit = options_.max_scans;
  if (++lane_->scans > limit || scans_.size() >= limit / 2) {
    --lane_->scans;
    return Fail(Code::kOverloaded,
                "too many scans are open: the server allows {}, and {} for one client", limit,
                limit / 2);
  }
  scans_[id] = {std::move(stream), std::chrono::steady_clock::now()};
  return {};
}

std::unique_ptr<RowStream> ScanTable::Lend(uint64_t id) {
  const auto found = scans_.find(id);
  return found == scans_.end() ? nullptr : std::move(found->second.stream);
}

void ScanTable::GiveBack(uint64_t id, std::unique_ptr<RowStream> stream) {
  if (stream == nullptr) return Remove(id);
  const auto found = scans_.find(id);
  if (found != scans_.end()) found->second = {std::move(stream), std::chrono::steady_clock::now()};
}

void ScanTable::RemoveIdle(Instant now) {
  lane_->scans -= std::erase_if(scans_, [&](const auto& entry) {
    return entry.second.stream != nullptr &&
           now - entry.second.last_used > options_.scan_idle_timeout;
  });
}

void ScanTable::Clear() {
  lane_->scans -= scans_.size();
  scans_.clear();
}

}  // namespace stele::rpc
