#include "cluster/cluster_controls.h"

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/parallel.h"
#include "cluster/tablet_admin.h"
#include "cluster/widths.h"
#include "master/set_aside.h"

namespace stele {

Status ClusterSettings::FollowMap() {
  return Reload(
      [this] { return map_.Read([](const ClusterState& state) { return state.settings; }); });
}

void ClusterSettings::Notice(const StateChange& change) {
  if (change.whole || change.settings) STELE_CHECK(FollowMap().ok());
}

Status ClusterSettings::CatchUp() {
  STELE_ASSIGN_OR_RETURN(const std::shared_ptr<Stay> stay, slot_.Leased());
  STELE_RETURN_IF_ERROR(stay->seat().Barrier());
  return FollowMap();
}

Status ClusterSettings::Change(const std::vector<SettingChange>& changes) {
  STELE_ASSIGN_OR_RETURN(const std::shared_ptr<Stay> stay, slot_.Leased());
  STELE_RETURN_IF_ERROR(CommitSettings(stay->seat().records, changes));
  STELE_RETURN_IF_ERROR(OnceCommitted(stay->seat().CatchUp()));
  return FollowMap();
}

ClusterControls::ClusterControls(AdminService& admin, Settings& settings, const Parts& parts)
    : ControlDesk(admin, settings, *parts.oversight.runtime().limits, parts.quotas),
      parts_(parts),
      watch_(settings.Watch([this](const SettingMap& now) {
        if (!parts_.oversight.Heed(now, parts_.budget)) return;
        if (const auto stay = parts_.slot.Get(); stay.ok()) (*stay)->ConsiderAll();
      })) {}

Result<std::vector<std::string>> ClusterControls::AskAll(
    const std::function<Status(const std::string& address, Peer& node)>& ask) const {
  STELE_RETURN_IF_ERROR(parts_.slot.Get().status());
  // A process that has just restarted has two records.
  std::set<std::string> known;
  parts_.map.Read([&known](const ClusterState& state) {
    for (const auto& [id, node] : state.nodes) known.insert(node.record.address);
  });
  std::vector<std::string> left(known.begin(), known.end());
  InParallel(left.size(), kNodesAtOnce, [&](size_t index) {
    if (ask(left[index], *parts_.network.Reach(left[index])).ok()) left[index].clear();
  });
  std::erase(left, "");
  return left;
}

Result<RequestListing> ClusterControls::ListRequests() {
  std::mutex mutex;
  std::vector<RequestInfo> parts;
  const auto list = [&](const std::string& address, Peer& node) -> Status {
    STELE_ASSIGN_OR_RETURN(std::vector<RequestInfo> own, node.OwnRequests(parts_.lease));
    const std::lock_guard lock(mutex);
    for (RequestInfo& part : own) parts.emplace_back(std::move(part)).nodes = {address};
    return {};
  };
  RequestListing listing;
  STELE_ASSIGN_OR_RETURN(listing.unheard, AskAll(list));
  listing.requests = JoinRequests(std::move(parts));
  parts_.map.Read([&listing](const ClusterState& state) {
    for (RequestInfo& request : listing.requests) request.table = state.PathOf(request.table_id);
  });
  return listing;
}

// Every node is told, since a later part of it may go to any.
Status ClusterControls::CancelRequest(uint64_t id) {
  std::atomic<bool> was_running = false;
  const auto cancel = [&](const std::string& /*address*/, Peer& node) -> Status {
    STELE_ASSIGN_OR_RETURN(const bool found, node.CancelOwnRequest(id, parts_.lease));
    if (found) was_running = true;
    return {};
  };
  STELE_ASSIGN_OR_RETURN(const std::vector<std::string> unheard, AskAll(cancel));
  if (!unheard.empty()) {
    return Fail(Code::kUnavailable, "{} did not answer, so the request may go on there",
                unheard.front());
  }
  return was_running ? Status() : NoSuchRequest(id);
}

Result<SetAsideReport> ClusterControls::SetAside(std::string_view file,
                                                 const SetAsideOptions& options) {
  STELE_ASSIGN_OR_RETURN(const std::shared_ptr<Stay> stay, parts_.slot.Leased());
  Seat& seat = stay->seat();
  const auto remove = [&seat](const TabletRecord& tablet, const std::string& name) {
    return tablet_admin::RemoveFile(seat, tablet.table, tablet.rows, name);
  };
  return SetFileAside(seat.records, seat.parts.files, file, options, remove);
}

}  // namespace stele
