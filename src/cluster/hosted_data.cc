#include "cluster/hosted_data.h"

#include "base/errors.h"
#include "node/txn_checks.h"

namespace stele {
namespace {

class LeasedStream final : public RowStream {
 public:
  LeasedStream(std::shared_ptr<Stay> stay, std::unique_ptr<RowStream> rows)
      : stay_(std::move(stay)), rows_(std::move(rows)) {}

  Status Next(const CallContext& context, RowBatch& batch) override {
    STELE_RETURN_IF_ERROR(stay_->CheckReadable());
    return rows_->Next(context, batch);
  }

 private:
  const std::shared_ptr<Stay> stay_;
  const std::unique_ptr<RowStream> rows_;
};

class HostedData final : public DataService {
 public:
  explicit HostedData(const StaySlot& slot) : slot_(slot) {}

  Status Get(const CallContext& context, TableId table, std::span<const std::string_view> keys,
             const ScanSpec& spec, std::span<Row> rows) override {
    STELE_ASSIGN_OR_RETURN(const std::shared_ptr<Stay> stay, slot_.Get());
    STELE_RETURN_IF_ERROR(stay->CheckReadable());
    return stay->data().Get(context, table, keys, spec, rows);
  }

  void Prefetch(TableId table, std::span<const std::string_view> keys) override {
    if (const auto stay = slot_.Get(); stay.ok()) (*stay)->data().Prefetch(table, keys);
  }

  Result<std::unique_ptr<RowStream>> Scan(TableId table, ScanSpec spec, ScanMode mode) override {
    STELE_ASSIGN_OR_RETURN(std::shared_ptr<Stay> stay, slot_.Get());
    STELE_ASSIGN_OR_RETURN(auto rows, stay->data().Scan(table, std::move(spec), mode));
    return std::make_unique<LeasedStream>(std::move(stay), std::move(rows));
  }

  Result<WriteReply> Write(const CallContext& context, const WriteRequest& request) override {
    STELE_ASSIGN_OR_RETURN(const std::shared_ptr<Stay> stay, slot_.Get());
    STELE_RETURN_IF_ERROR(stay->CheckWritable());
    return stay->data().Write(context, request);
  }

  Status StartWrite(const CallContext& context, const WriteRequest& request,
                    WriteCallback done) override {
    STELE_ASSIGN_OR_RETURN(const std::shared_ptr<Stay> stay, slot_.Get());
    STELE_RETURN_IF_ERROR(stay->CheckWritable());
    return stay->data().StartWrite(context, request, std::move(done));
  }

  Result<TxnReply> Transact(const CallContext& context, const TxnRequest& request) override {
    STELE_ASSIGN_OR_RETURN(const std::shared_ptr<Stay> stay, StayFor(request));
    return stay->data().Transact(context, request);
  }

  Status StartTransact(const CallContext& context, const TxnRequest& request,
                       TxnCallback done) override {
    STELE_ASSIGN_OR_RETURN(const std::shared_ptr<Stay> stay, StayFor(request));
    return stay->data().StartTransact(context, request, std::move(done));
  }

 private:
  Result<std::shared_ptr<Stay>> StayFor(const TxnRequest& request) const {
    STELE_ASSIGN_OR_RETURN(std::shared_ptr<Stay> stay, slot_.Get());
    STELE_RETURN_IF_ERROR(MayWrite(request) ? stay->CheckWritable() : stay->CheckReadable());
    return stay;
  }

  const StaySlot& slot_;
};

}  // namespace

std::unique_ptr<DataService> NewHostedData(const StaySlot& slot) {
  return std::make_unique<HostedData>(slot);
}

}  // namespace stele
