#include "client/remote_table.h"

#include <algorithm>
#include <future>
#include <optional>
#include <string>

#include "service/request_rules.h"

namespace stele {
namespace {

using rpc::Call;
using rpc::Op;
using Names = NamesCache::Names;

template <typename T>
std::optional<T> CopyOf(const T* value) {
  return value == nullptr ? std::nullopt : std::optional(*value);
}

Result<Call> NewGet(const CallContext& context, TableId table, const Names& names,
                    std::span<const std::string_view> keys, const ScanSpec& spec) {
  STELE_RETURN_IF_ERROR(rpc::CheckEncodable(spec));
  return NewCall(Op::kGet, FlagsOf(context), context.timeout, table, NamesCache::Tag(names), keys,
                 spec);
}

Result<Call> NewWrite(const CallContext& context, const Names& names, const WriteRequest& request) {
  if (request.durability > Durability::kAsync) return Invalid("an unknown durability");
  if (request.condition != nullptr) {
    STELE_RETURN_IF_ERROR(rpc::CheckEncodable(request.condition->read));
  }
  if (request.rows.size() > rpc::kMaxRowsPerWrite) {
    return Invalid("a write has {} rows, and the limit is {}", request.rows.size(),
                   rpc::kMaxRowsPerWrite);
  }
  const uint8_t flags = FlagsOf(context, request.is_retry);
  const auto call_with = [&](const auto&... rest) {
    return NewCall(Op::kWrite, flags, std::min<Duration>(context.timeout, kMaxWriteTimeout),
                   request.table, NamesCache::Tag(names), request.durability, request.token,
                   CopyOf(request.condition), request.otherwise, CopyOf(request.delete_rows),
                   request.rows, rest...);
  };
  return request.positions.empty() ? call_with() : call_with(request.positions);
}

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
    if (call.in_doubt) outcome.status = RowErrorInDoubt(outcome.status);
  }
  if (!in.ok()) return Status(Code::kOutcomeUnknown, std::string(MalformedReply().message()));
  return reply;
}

}  // namespace

class RemoteTable::Stream final : public RowStream {
 public:
  Stream(const RemoteTable& table, ScanSpec spec, ScanMode mode, bool hosted)
      : table_(table),
        spec_(std::move(spec)),
        mode_(mode),
        hosted_(hosted),
        names_(table.names_->Get()) {}

  ~Stream() override {
    if (scan_id_ == rpc::kNoCall) return;
    table_.channel_.Start(*NewCall(Op::kScanClose, 0, kCloseTimeout, scan_id_),
                          [](Call& /*call*/) {});
  }

  Status Next(const CallContext& context, RowBatch& batch) override {
    if (!context.may_block) return WouldBlock();
    if (ahead_.valid()) {
      current_ = ahead_.get();
    } else {
      STELE_ASSIGN_OR_RETURN(current_, NewCall(Op::kScanOpen, FlagsOf(context), context.timeout,
                                               table_.id_, NamesCache::Tag(names_), mode_, spec_));
      STELE_RETURN_IF_ERROR(table_.channel_.Run(current_));
      scan_id_ = current_.id;
    }
    STELE_RETURN_IF_ERROR(current_.status);
    STELE_RETURN_IF_ERROR(Decode(batch));
    if (batch.last) {
      scan_id_ = rpc::kNoCall;
    } else {
      FetchAhead(context);
    }
    return {};
  }

 private:
  static constexpr Duration kCloseTimeout = std::chrono::seconds(10);

  void FetchAhead(const CallContext& context) {
    auto promise = std::make_shared<std::promise<Call>>();
    ahead_ = promise->get_future();
    table_.channel_.Start(
        *NewCall(Op::kScanNext, FlagsOf(context), context.timeout, scan_id_,
                 NamesCache::Tag(names_)),
        [promise](Call& call) {
          promise->set_value({.status = call.status, .reply = std::move(call.reply)});
        });
  }

  Status Decode(RowBatch& batch) {
    rpc::Decoder in(current_.result());
    in(batch.last, batch.halted, batch.counted_rows, batch.counted_cells, batch.dropped_rows,
       batch.dropped_cells, batch.distances, batch.reports);
    if (hosted_) in(batch.row_offset_left, batch.cell_offset_left);
    table_.names_->Read(in, names_);
    batch.names = names_;
    batch.rows.clear();
    batch.reached = {};
    while (!in.empty()) {
      RowBatch::Item& row = batch.rows.emplace_back();
      in(row.key, row.cells, row.partial);
    }
    return in.ok() ? Status() : MalformedReply();
  }

  const RemoteTable table_;
  const ScanSpec spec_;
  const ScanMode mode_;
  const bool hosted_;
  Names names_;

  uint64_t scan_id_ = rpc::kNoCall;  // Set while the server may hold the scan.
  Call current_;                     // Owns the bytes of the batch last handed out.
  std::future<Call> ahead_;
};

Status RemoteTable::Get(const CallContext& context, std::span<const std::string_view> keys,
                        const ScanSpec& spec, std::span<Row> rows) const {
  if (!context.may_block) return WouldBlock();
  Names names = names_->Get();
  do {
    const auto asked = keys.first(std::min(keys.size(), rpc::kMaxKeysPerGet));
    STELE_ASSIGN_OR_RETURN(Call call, NewGet(context, id_, names, asked, spec));
    STELE_RETURN_IF_ERROR(channel_.Run(call));
    STELE_ASSIGN_OR_RETURN(const size_t count, DecodeRows(call, *names_, names, asked, rows));
    keys = keys.subspan(count);
    rows = rows.subspan(count);
  } while (!keys.empty());
  return {};
}

Status RemoteTable::StartGet(const CallContext& context, std::string_view key, const ScanSpec& spec,
                             GetCallback done) const {
  if (!channel_.AwaitRoom(context.may_block)) return WouldBlock();
  Names names = names_->Get();
  STELE_ASSIGN_OR_RETURN(Call call, NewGet(context, id_, names, {&key, 1}, spec));
  channel_.Start(
      std::move(call), [cache = names_, names = std::move(names), owned_key = std::string(key),
                        done = std::move(done)](Call& ended) mutable {
        const std::string_view asked = owned_key;
        Row row;
        const Status status = DecodeRows(ended, *cache, names, {&asked, 1}, {&row, 1}).status();
        done(status.ok() ? Result<Row>(std::move(row)) : status);
      });
  return {};
}

Result<WriteReply> RemoteTable::Write(const CallContext& context,
                                      const WriteRequest& request) const {
  Names names = names_->Get();
  STELE_ASSIGN_OR_RETURN(Call call, NewWrite(context, names, request));
  STELE_RETURN_IF_ERROR(channel_.Run(call));
  return DecodeWriteReply(call, *names_, std::move(names), request.rows.size());
}

Status RemoteTable::StartWrite(const CallContext& context, const WriteRequest& request,
                               DataService::WriteCallback done) const {
  if (!channel_.AwaitRoom(context.may_block)) return WouldBlock();
  Names names = names_->Get();
  STELE_ASSIGN_OR_RETURN(Call call, NewWrite(context, names, request));
  channel_.Start(std::move(call),
                 [cache = names_, names = std::move(names), row_count = request.rows.size(),
                  done = std::move(done)](Call& ended) {
                   done(DecodeWriteReply(ended, *cache, names, row_count));
                 });
  return {};
}

std::unique_ptr<RowStream> RemoteTable::Scan(ScanSpec spec, ScanMode mode, bool hosted) const {
  return std::make_unique<Stream>(*this, std::move(spec), mode, hosted);
}

}  // namespace stele
