#include "client/remote_backend.h"

#include <atomic>
#include <string>

#include "client/remote_admin.h"
#include "client/remote_table.h"
#include "client/server_data.h"
#include "client/transactions.h"
#include "rpc/protocol.h"

namespace stele {
namespace {

class RemoteBackend final : public Backend {
 public:
  RemoteBackend(std::unique_ptr<rpc::Channel> channel, uint64_t client, Duration timeout)
      : channel_(std::move(channel)),
        client_(client),
        plain_{.timeout = timeout},
        bulk_{.timeout = timeout, .priority = Priority::kBulk},
        admin_(NewRemoteAdmin([this](rpc::Call& call) { return channel_->Run(call); }, timeout)) {}

  AdminService& admin() override { return *admin_; }
  DataService& data() override { return data_; }
  const CallContext& context() const override { return plain_; }
  txn::Client& transactions() override { return transactions_.client(); }
  std::shared_ptr<TableHandle> HandleFor(TableId table) override {
    return std::make_shared<Handle>(*this, table);
  }

 private:
  class Handle final : public TableHandle {
   public:
    Handle(RemoteBackend& remote, TableId id)
        : TableHandle(remote.shared_from_this(), id),
          remote_(remote),
          table_(*remote.channel_, id, std::make_shared<NamesCache>()) {}

    Status Get(std::span<const std::string_view> keys, const ScanSpec& spec,
               std::span<Row> rows) override {
      return table_.Get(remote_.plain_, keys, spec, rows);
    }
    void StartGet(std::string_view key, const ScanSpec& spec, GetCallback done) override {
      const Status status = table_.StartGet(remote_.plain_, key, spec, done);
      if (!status.ok()) done(status);
    }
    Result<std::unique_ptr<BatchSource>> Scan(ScanSpec spec, ScanMode mode) override {
      STELE_ASSIGN_OR_RETURN(auto stream, remote_.data_.Scan(id(), std::move(spec), mode));
      return std::make_unique<StreamSource>(std::move(stream), remote_.plain_);
    }
    Result<WriteReply> Write(const WriteRequest& request) override {
      return table_.Write(remote_.plain_, WithToken(request));
    }
    void StartWrite(const WriteRequest& request, WriteCallback done) override {
      Start(remote_.plain_, request, done);
    }
    void StartBulkWrite(const WriteRequest& request, WriteCallback done) override {
      Start(remote_.bulk_, request, done);
    }

   private:
    WriteRequest WithToken(WriteRequest request) {
      request.token = {remote_.client_, ++remote_.writes_};
      return request;
    }
    void Start(const CallContext& context, const WriteRequest& request, const WriteCallback& done) {
      const Status status = table_.StartWrite(context, WithToken(request), done);
      if (!status.ok()) done(status);
    }

    RemoteBackend& remote_;
    const RemoteTable table_;
  };

  const std::unique_ptr<rpc::Channel> channel_;
  const uint64_t client_;
  const CallContext plain_;
  const CallContext bulk_;
  const std::unique_ptr<AdminService> admin_;
  std::atomic<uint64_t> writes_ = 0;
  ServerData data_{*channel_};
  Transactions transactions_{data_, {.timeout = plain_.timeout}};
};

}  // namespace

std::shared_ptr<Backend> NewRemoteBackend(std::unique_ptr<rpc::Channel> channel, uint64_t client,
                                          Duration timeout) {
  return std::make_shared<RemoteBackend>(std::move(channel), client, timeout);
}

}  // namespace stele
