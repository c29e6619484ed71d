#include "cluster/hosted_snapshots.h"

#include "base/errors.h"

namespace stele {
namespace {

class HostedSnapshots final : public SnapshotService {
 public:
  explicit HostedSnapshots(const StaySlot& slot) : slot_(slot) {}

  Result<SnapshotInfo> Take(std::string_view table, const SnapshotTerms& terms) override {
    return Pass(&SnapshotService::Take, table, terms);
  }
  Result<std::vector<SnapshotInfo>> Lease(const std::vector<std::string>& tables) override {
    return Pass(&SnapshotService::Lease, tables);
  }
  Result<SnapshotInfo> Copy(SnapshotId snapshot, const SnapshotTerms& terms) override {
    return Pass(&SnapshotService::Copy, snapshot, terms);
  }
  Result<SnapshotInfo> Find(std::string_view path) override {
    return Pass(&SnapshotService::Find, path);
  }
  Result<SnapshotInfo> Get(SnapshotId snapshot) override {
    return Pass(&SnapshotService::Get, snapshot);
  }
  Result<std::vector<SnapshotInfo>> List(std::string_view namespace_path) override {
    return Pass(&SnapshotService::List, namespace_path);
  }
  Status Renew(SnapshotId snapshot) override { return Pass(&SnapshotService::Renew, snapshot); }
  Status SetExpiry(SnapshotId snapshot, int64_t expires_nanos) override {
    return Pass(&SnapshotService::SetExpiry, snapshot, expires_nanos);
  }
  Status Delete(SnapshotId snapshot) override { return Pass(&SnapshotService::Delete, snapshot); }
  Result<std::string> ReadImage(SnapshotId snapshot, uint64_t page) override {
    return Pass(&SnapshotService::ReadImage, snapshot, page);
  }
  Result<std::string> ReadFile(SnapshotId snapshot, std::string_view file, uint64_t offset,
                               uint64_t bytes) override {
    return Pass(&SnapshotService::ReadFile, snapshot, file, offset, bytes);
  }
  Result<SnapshotInfo> Install(ImportId import, std::string_view image) override {
    return Pass(&SnapshotService::Install, import, image);
  }
  Result<std::vector<TableId>> Clone(const std::vector<CloneOrder>& orders) override {
    return Create(&SnapshotService::Clone, orders);
  }
  Result<TableId> Restore(const CloneOrder& order) override {
    return Create(&SnapshotService::Restore, order);
  }
  Result<TableId> Undrop(const CloneOrder& order) override {
    return Create(&SnapshotService::Undrop, order);
  }
  Status DropAndPurge(std::string_view table) override {
    return Pass(&SnapshotService::DropAndPurge, table);
  }

 private:
  template <typename Call, typename... Args>
  std::invoke_result_t<Call, SnapshotService&, const Args&...> Pass(Call call,
                                                                    const Args&... args) const {
    STELE_ASSIGN_OR_RETURN(const std::shared_ptr<Stay> stay, slot_.Leased());
    return (stay->snapshots().*call)(args...);
  }

  // For a call that may stage tables, which the tidier must leave alone meanwhile.
  template <typename Call, typename Order>
  std::invoke_result_t<Call, SnapshotService&, const Order&> Create(Call call,
                                                                    const Order& order) const {
    STELE_ASSIGN_OR_RETURN(const std::shared_ptr<Stay> stay, slot_.Leased());
    ++stay->seat().creations;
    auto created = (stay->snapshots().*call)(order);
    --stay->seat().creations;
    return created;
  }

  const StaySlot& slot_;
};

}  // namespace

std::unique_ptr<SnapshotService> NewHostedSnapshots(const StaySlot& slot) {
  return std::make_unique<HostedSnapshots>(slot);
}

}  // namespace stele
