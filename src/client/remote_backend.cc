// The API over the native protocol. The server's half of each call is in rpc/handlers.cc.
#include <algorithm>
#include <atomic>
#include <optional>
#include <random>
#include <string>

#include "client/backend.h"
#include "client/remote_admin.h"
#include "client/remote_calls.h"
#include "client/remote_scan.h"
#include "stele/database.h"

namespace stele {
namespace {

using rpc::Call;
using rpc::Op;
using Names = NamesCache::Names;

// A retry that came after the server had forgotten the write would apply it again.
constexpr Duration kMaxWriteTimeout = kRetryWindow / 2;

// Fills the rows that the reply covers, which are at least one if any was asked for, and returns
// their number.
Result<size_t> DecodeRows(const Call& call, NamesCache& cache, Names& names,
                          std::span<const std::string_view> keys, std::span<Row> rows) {
  STELE_RETURN_IF_ERROR(call.status);
  rpc::Decoder in(call.result());
  size_t count = 0;
  for (; count < keys.size() && (count == 0 || !in.empty()); ++count) {
    cache.Read(in, names);
    RowAccess::Assign(rows[count], keys[count], in.Read<std::string_view>());
    RowAccess::SetNames(rows[count], names);
  }
  if (!in.Finish()) return MalformedReply();
  return count;
}

Result<WriteReply> DecodeWriteReply(const Call& call, NamesCache& cache, Names names,
                                    size_t row_count) {
  STELE_RETURN_IF_ERROR(call.status);
  WriteReply reply;
  rpc::Decoder in(call.result());
  while (!in.empty()) {
    RowOutcome& outcome = reply.outcomes.emplace_back();
    in(outcome.index, outcome.status, outcome.condition_held);
    cache.Read(in, names);
    const auto key = in.Read<std::string_view>();
    RowAccess::Assign(outcome.cells, key, in.Read<std::string_view>());
    RowAccess::SetNames(outcome.cells, names);
    if (outcome.index >= std::max<size_t>(row_count, 1)) in.Fail();
  }
  if (!in.ok()) return Status(Code::kOutcomeUnknown, std::string(MalformedReply().message()));
  return reply;
}

template <typename T>
std::optional<T> CopyOf(const T* value) {
  return value == nullptr ? std::nullopt : std::optional(*value);
}

class RemoteBackend final : public Backend {
 public:
  RemoteBackend(std::unique_ptr<rpc::Channel> channel, uint64_t client, Duration timeout)
      : channel_(std::move(channel)),
        client_(client),
        timeout_(timeout),
        admin_(NewRemoteAdmin(*channel_, timeout)) {}

  AdminService& admin() override { return *admin_; }
  std::shared_ptr<TableHandle> HandleFor(TableId table) override;

  rpc::Channel& channel() { return *channel_; }
  Duration timeout() const { return timeout_; }
  WriteToken NewToken() { return {client_, ++writes_}; }

 private:
  const std::unique_ptr<rpc::Channel> channel_;
  const uint64_t client_;
  const Duration timeout_;
  const std::unique_ptr<AdminService> admin_;
  std::atomic<uint64_t> writes_ = 0;
};

class RemoteTable final : public TableHandle {
 public:
  RemoteTable(RemoteBackend& remote, TableId id)
      : TableHandle(remote.shared_from_this(), id), remote_(remote) {}

  Status Get(std::span<const std::string_view> keys, const ScanSpec& spec,
             std::span<Row> rows) override {
    Names names = cache_->Get();
    do {
      const auto asked = keys.first(std::min(keys.size(), rpc::kMaxKeysPerGet));
      STELE_ASSIGN_OR_RETURN(Call call, NewGet(asked, spec, names));
      STELE_RETURN_IF_ERROR(remote_.channel().Run(call));
      STELE_ASSIGN_OR_RETURN(const size_t count, DecodeRows(call, *cache_, names, asked, rows));
      keys = keys.subspan(count);
      rows = rows.subspan(count);
    } while (!keys.empty());
    return {};
  }

  void StartGet(std::string_view key, const ScanSpec& spec, GetCallback done) override {
    Names names = cache_->Get();
    Result<Call> call = NewGet({&key, 1}, spec, names);
    if (!call.ok()) return done(call.status());
    remote_.channel().Start(
        std::move(*call), [cache = cache_, names = std::move(names), owned_key = std::string(key),
                           done = std::move(done)](Call& ended) mutable {
          const std::string_view asked = owned_key;
          Row row;
          const Status status = DecodeRows(ended, *cache, names, {&asked, 1}, {&row, 1}).status();
          done(status.ok() ? Result<Row>(std::move(row)) : status);
        });
  }

  Result<std::unique_ptr<BatchSource>> Scan(ScanSpec spec, ScanMode mode) override {
    STELE_RETURN_IF_ERROR(rpc::CheckEncodable(spec));
    return NewRemoteScan(remote_.channel(), remote_.timeout(), id(), *cache_, std::move(spec),
                         mode);
  }

  Result<WriteReply> Write(const WriteRequest& request) override {
    Names names = cache_->Get();
    STELE_ASSIGN_OR_RETURN(Call call, NewWrite(request, 0, names));
    STELE_RETURN_IF_ERROR(remote_.channel().Run(call));
    return DecodeWriteReply(call, *cache_, std::move(names), request.rows.size());
  }

  void StartWrite(const WriteRequest& request, WriteCallback done) override {
    Start(request, 0, std::move(done));
  }
  void StartBulkWrite(const WriteRequest& request, WriteCallback done) override {
    Start(request, rpc::kBulkFlag, std::move(done));
  }

 private:
  Result<Call> NewGet(std::span<const std::string_view> keys, const ScanSpec& spec,
                      const Names& names) {
    STELE_RETURN_IF_ERROR(rpc::CheckEncodable(spec));
    return NewCall(Op::kGet, 0, remote_.timeout(), id(), NamesCache::Tag(names), keys, spec);
  }

  Result<Call> NewWrite(const WriteRequest& request, uint8_t flags, const Names& names) {
    if (request.durability > Durability::kAsync) return Invalid("an unknown durability");
    if (request.condition != nullptr) {
      STELE_RETURN_IF_ERROR(rpc::CheckEncodable(request.condition->read));
    }
    return NewCall(Op::kWrite, flags, std::min(remote_.timeout(), kMaxWriteTimeout), id(),
                   NamesCache::Tag(names), request.durability, remote_.NewToken(),
                   CopyOf(request.condition), request.otherwise, CopyOf(request.delete_rows),
                   request.rows);
  }

  void Start(const WriteRequest& request, uint8_t flags, WriteCallback done) {
    Names names = cache_->Get();
    Result<Call> call = NewWrite(request, flags, names);
    if (!call.ok()) return done(call.status());
    remote_.channel().Start(std::move(*call),
                            [cache = cache_, names = std::move(names),
                             row_count = request.rows.size(), done = std::move(done)](Call& ended) {
                              done(DecodeWriteReply(ended, *cache, names, row_count));
                            });
  }

  RemoteBackend& remote_;
  const std::shared_ptr<NamesCache> cache_ = std::make_shared<NamesCache>();
};

std::shared_ptr<TableHandle> RemoteBackend::HandleFor(TableId table) {
  return std::make_shared<RemoteTable>(*this, table);
}

}  // namespace

Result<Database> Connect(std::string_view address, const ConnectOptions& options) {
  STELE_ASSIGN_OR_RETURN(const Duration timeout, CheckTimeout(options.timeout));
  STELE_ASSIGN_OR_RETURN(auto addresses, rpc::ParseAddresses(address));
  std::random_device entropy;
  const uint64_t client = std::uniform_int_distribution<uint64_t>(1)(entropy);
  STELE_ASSIGN_OR_RETURN(auto channel, rpc::Channel::Open(std::move(addresses), client, timeout));
  return Database(std::make_shared<RemoteBackend>(std::move(channel), client, timeout));
}

}  // namespace stele
