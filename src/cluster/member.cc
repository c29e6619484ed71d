#include "cluster/member.h"

#include <random>

#include "access/user_desk.h"
#include "base/errors.h"
#include "cluster/cluster_atlas.h"
#include "cluster/cluster_controls.h"
#include "cluster/cluster_observatory.h"
#include "cluster/hosted_data.h"
#include "cluster/hosted_imports.h"
#include "cluster/hosted_snapshots.h"
#include "cluster/live_balance.h"
#include "cluster/live_check.h"
#include "cluster/locate.h"
#include "cluster/membership.h"
#include "cluster/node_admin.h"
#include "cluster/table_admin.h"
#include "cluster/tablet_admin.h"
#include "engine/engine.h"
#include "master/master.h"
#include "quota/limited.h"
#include "router/router.h"

namespace stele {
namespace {

// No host has this name. The member's router is made before it knows its address.
constexpr const char* kOwnName = "this node";

// Reaches the member itself in process.
class NearNetwork final : public Network {
 public:
  NearNetwork(Peer& self, Network& others)
      : self_(std::shared_ptr<Peer>(), &self), others_(others) {}

  void set_address(const std::string& address) {
    const std::lock_guard lock(mutex_);
    address_ = address;
  }

  std::shared_ptr<Peer> Reach(const std::string& address) override {
    std::unique_lock lock(mutex_);
    if (address == address_ || address == kOwnName) return self_;
    lock.unlock();
    return others_.Reach(address);
  }

 private:
  const std::shared_ptr<Peer> self_;  // Owns nothing.
  Network& others_;
  std::mutex mutex_;
  std::string address_;
};

class ClusterMember final : public Member {
 public:
  ClusterMember(Runtime runtime, const MemberParts& parts, MemberOptions options)
      : oversight_(std::move(runtime), options.engine, ~options.seed),
        options_(std::move(options)),
        random_(options_.seed),
        catalog_(parts.catalog),
        network_(*this, parts.network),
        map_(runtime_, parts.catalog, options_.lease,
             [this](const StateChange& change) {
               settings_.Notice(change);
               if (const auto stay = slot_.Get(); stay.ok()) (*stay)->Notice(change);
             }),
        router_(NewRouter(runtime_.clock, network_,
                          {{kOwnName}, random_() | 1, /*waits_out_quotas=*/false})),
        membership_({runtime_,
                     options_,
                     {parts.catalog, parts.files, parts.cached_files, parts.logs, network_},
                     map_,
                     *strategy_,
                     *router_},
                    budget_, slot_, {fmt::format("{:016x}", random_()), random_() | 1}) {}

  ~ClusterMember() override {
    membership_.Close();
    router_.reset();
    map_.Close();
  }

  Status Join(const std::string& address, const std::string& hbase_address) override {
    network_.set_address(address);
    return membership_.Join(address, hbase_address);
  }
  Status Leave(Duration timeout) override { return membership_.Leave(timeout); }
  Status CheckLease() const override {
    return Seated([](Seat& /*seat*/) { return Status(); });
  }
  DataService& routed() override { return *router_; }
  Atlas& atlas() override { return *atlas_; }
  Observatory& observatory() override { return *observatory_; }
  Settings* settings() override { return &settings_; }
  ControlService* controls() override { return &controls_; }
  AccessService* access() override { return users_.get(); }
  ImportService* imports() override { return limited_imports_.get(); }
  SnapshotService* snapshots() override { return snapshots_.get(); }
  Status CollectGarbage() override {
    STELE_ASSIGN_OR_RETURN(const std::shared_ptr<Stay> stay, slot_.Get());
    return stay->collection().Collect();
  }

  Result<std::string> ClusterId() override {
    std::string id = membership_.cluster_id();
    if (id.empty()) return Fail(Code::kUnavailable, "the node has not joined its cluster yet");
    return id;
  }
  DataService& hosted() override { return *limited_data_; }
  Result<std::vector<Location>> Locate(TableId table, const std::optional<std::string>& row,
                                       Duration /*timeout*/) override {
    return LocateTablets(map_, catalog_, table, row);
  }
  Status Operate(const TabletOrder& order, Duration timeout) override {
    STELE_ASSIGN_OR_RETURN(const std::shared_ptr<Stay> stay, StayOf(order.node));
    return stay->orders().Operate(order, timeout);
  }
  Result<std::vector<std::string>> PinnedFiles(NodeId node, Duration /*timeout*/) override {
    STELE_ASSIGN_OR_RETURN(const std::shared_ptr<Stay> stay, StayOf(node));
    return stay->PinnedFiles();
  }
  Result<std::vector<TabletInfo>> HostedTablets(NodeId node, TableId table,
                                                Duration /*timeout*/) override {
    STELE_ASSIGN_OR_RETURN(const std::shared_ptr<Stay> stay, StayOf(node));
    return stay->HostedTablets(table);
  }
  Result<std::vector<HeldTablet>> HeldTablets(NodeId node, Duration /*timeout*/) override {
    STELE_ASSIGN_OR_RETURN(const std::shared_ptr<Stay> stay, StayOf(node));
    return stay->HeldTablets();
  }
  Result<std::vector<RequestInfo>> OwnRequests(Duration /*timeout*/) override {
    return runtime_.requests->List();
  }
  Result<bool> CancelOwnRequest(uint64_t id, Duration /*timeout*/) override {
    return runtime_.requests->Cancel(id);
  }

  Status CreateNamespace(std::string_view path) override {
    return AsMaster(&Master::CreateNamespace, path);
  }
  Status DropNamespace(std::string_view path) override {
    return AsMaster(&Master::DropNamespace, path);
  }
  Result<Attributes> GetNamespaceAttributes(std::string_view path) override {
    return AsMaster(&Master::GetNamespaceAttributes, path);
  }
  Status SetNamespaceAttributes(std::string_view path, const Attributes& attributes) override {
    return AsMaster(&Master::SetNamespaceAttributes, path, attributes);
  }
  Result<std::vector<ListingEntry>> List(std::string_view path) override {
    return AsMaster(&Master::List, path);
  }
  Result<TableId> FindTable(std::string_view path) override {
    return AsMaster(&Master::FindTable, path);
  }
  Status RenameTable(std::string_view from, std::string_view to) override {
    return AsMaster(&Master::RenameTable, from, to);
  }

  Result<TableId> CreateTable(std::string_view path, const TableSchema& schema,
                              const std::vector<std::string>& splits) override {
    return Seated(table_admin::Create, path, schema, splits);
  }
  Status AlterTable(std::string_view path, const TableSchema& schema) override {
    return Seated(table_admin::Alter, path, schema);
  }
  Status DropTable(std::string_view path) override {
    STELE_ASSIGN_OR_RETURN(const std::shared_ptr<Stay> stay, slot_.Leased());
    return stay->snapshots().Drop(path, true);
  }
  Result<TableSchema> GetSchema(TableId table) override {
    return Seated(table_admin::GetSchema, table);
  }

  Result<std::vector<TabletInfo>> ListTablets(TableId table) override {
    return Seated(tablet_admin::List, table);
  }
  Status Flush(TableId table, const KeyRange& rows) override {
    return Seated(tablet_admin::Flush, table, rows);
  }
  Status BuildIndexes(TableId table) override { return Seated(tablet_admin::BuildIndexes, table); }
  Status Compact(TableId table, const KeyRange& rows) override {
    return Seated(tablet_admin::Compact, table, rows);
  }
  Status Split(TableId table, std::string_view row) override {
    return Seated(tablet_admin::Split, table, row);
  }
  Status Merge(TableId table, std::string_view row) override {
    return Seated(tablet_admin::Merge, table, row);
  }
  Status Move(TableId table, std::string_view row, std::string_view node) override {
    return Seated(tablet_admin::Move, table, row, node);
  }

  Result<CheckReport> Check() override {
    STELE_ASSIGN_OR_RETURN(const std::shared_ptr<Stay> stay, slot_.Get());
    return CheckLiveCluster(*stay);
  }
  Result<ClusterInfo> Describe() override {
    STELE_ASSIGN_OR_RETURN(ClusterInfo cluster, Seated(node_admin::Describe));
    cluster.id = membership_.cluster_id();
    return cluster;
  }
  Status Drain(std::string_view node, bool drained) override {
    return Seated(node_admin::Drain, node, drained);
  }

 private:
  Result<std::shared_ptr<Stay>> StayOf(NodeId node) const {
    STELE_ASSIGN_OR_RETURN(std::shared_ptr<Stay> stay, slot_.Get());
    if (stay->seat().id == node) return stay;
    return Fail(Code::kUnavailable, "this is node {}, not node {}", stay->seat().id, node);
  }

  template <typename Call, typename... Args>
  std::invoke_result_t<Call, Seat&, const Args&...> Seated(Call call, const Args&... args) const {
    STELE_ASSIGN_OR_RETURN(const std::shared_ptr<Stay> stay, slot_.Leased());
    return call(stay->seat(), args...);
  }

  template <typename Call, typename... Args>
  std::invoke_result_t<Call, Master, const Args&...> AsMaster(Call call,
                                                              const Args&... args) const {
    return Seated([&](Seat& seat) { return (Master(seat.records, seat.id).*call)(args...); });
  }

  Oversight oversight_;
  const Runtime& runtime_ = oversight_.runtime();
  const MemberOptions options_;
  std::mt19937_64 random_;
  SharedCatalog& catalog_;
  NearNetwork network_;
  const std::unique_ptr<Strategy> strategy_ = NewLiveStrategy(options_.balance, *runtime_.limits);
  MemoryBudget budget_{options_.engine, runtime_.meters, runtime_.limits->process_bytes()};
  StaySlot slot_;
  const std::unique_ptr<DataService> hosted_ = NewHostedData(slot_, runtime_.meters);
  const std::unique_ptr<ImportService> imports_ = NewHostedImports(slot_);
  const std::unique_ptr<SnapshotService> snapshots_ = NewHostedSnapshots(slot_);
  ClusterMap map_;
  ClusterSettings settings_{slot_, map_};
  const std::unique_ptr<Atlas> atlas_ = NewClusterAtlas(slot_, map_, *this);
  const std::unique_ptr<Observatory> observatory_ =
      NewClusterObservatory(runtime_, options_, slot_, map_, budget_);
  quota::Ledger quotas_{{settings_, *atlas_, *observatory_, runtime_.clock, /*is_cluster=*/true}};
  const std::unique_ptr<DataService> limited_data_ =
      quota::NewLimited(quotas_, quota::Fairness::Start(*atlas_, *runtime_.limits), *hosted_);
  const std::unique_ptr<ImportService> limited_imports_ = quota::NewLimited(quotas_, *imports_);
  ClusterControls controls_{
      *this, settings_, {oversight_, slot_, map_, network_, budget_, quotas_, options_.lease}};
  std::unique_ptr<DataService> router_;
  Membership membership_;
  const std::unique_ptr<AccessService> users_ = access::NewUserDesk(*this, *atlas_, runtime_.clock);
};

}  // namespace

Result<std::unique_ptr<Member>> Member::Create(const Runtime& runtime, const MemberParts& parts,
                                               MemberOptions options) {
  STELE_RETURN_IF_ERROR(CheckOptions(options.engine));
  if (options.lease < kShortestLease || options.lease > kLongestLease) {
    return Invalid("a lease must last from 100 ms to 10 minutes");
  }
  if (options.collection_period <= Duration::zero()) {
    return Invalid("the period of garbage collection cannot be 0");
  }
  if (options.checkpoint_period <= Duration::zero()) {
    return Invalid("the period of checkpoints cannot be 0");
  }
  return std::make_unique<ClusterMember>(runtime, parts, std::move(options));
}

}  // namespace stele
