#include "client/remote_step.h"

#include <utility>

#include "rpc/txn_codec.h"
#include "service/request_rules.h"
#include "service/txn_doubt.h"

namespace stele {
namespace {

// Nobody says when a table is dropped. Forgetting a table's names only has them sent again.
constexpr size_t kMaxNamedTables = 4096;

// What is needed to write a step's call, and then to read its reply.
class StepCall {
 public:
  StepCall(NamesByTable& names, const TxnRequest& request) : step_(request.step) {
    if (const TableId table = rpc::TableRead(request); table != 0) {
      cache_ = names.Of(table);
      known_ = cache_->Get();
    }
  }

  Result<rpc::Call> Make(const CallContext& context, const TxnRequest& request) const {
    const uint8_t flags = FlagsOf(context, request.is_retry);
    rpc::Call call{.request = rpc::NewRequest(rpc::Op::kTransact, flags),
                   .timeout = std::min<Duration>(context.timeout, kMaxWriteTimeout),
                   .only_reads = !StepCanWrite(step_)};
    STELE_RETURN_IF_ERROR(rpc::EncodeStep(request, NamesCache::Tag(known_), call.request));
    return call;
  }

  Result<TxnReply> Answer(const rpc::Call& call) const {
    return call.in_doubt && step_ == TxnStep::kCommit ? CommitInDoubt(Decode(call)) : Decode(call);
  }

 private:
  Result<TxnReply> Decode(const rpc::Call& call) const {
    STELE_RETURN_IF_ERROR(call.status);
    rpc::Decoder in(call.result());
    NamesCache::Names names = known_;
    TxnReply reply;
    if (!rpc::DecodeStepReply(in, names, reply)) {
      return call.only_reads ? MalformedReply() : ErrorInDoubt(MalformedReply());
    }
    if (cache_ != nullptr && names != known_) cache_->Set(std::move(names));
    return reply;
  }

  TxnStep step_;
  std::shared_ptr<NamesCache> cache_;
  NamesCache::Names known_;
};

}  // namespace

std::shared_ptr<NamesCache> NamesByTable::Of(TableId table) {
  const std::lock_guard lock(mutex_);
  if (names_.size() > kMaxNamedTables) names_.clear();
  std::shared_ptr<NamesCache>& names = names_[table];
  if (names == nullptr) names = std::make_shared<NamesCache>();
  return names;
}

Result<TxnReply> RunRemoteStep(rpc::Channel& channel, NamesByTable& names,
                               const CallContext& context, const TxnRequest& request) {
  const StepCall step(names, request);
  STELE_ASSIGN_OR_RETURN(rpc::Call call, step.Make(context, request));
  call.status = channel.Run(call);
  return step.Answer(call);
}

Status StartRemoteStep(rpc::Channel& channel, NamesByTable& names, const CallContext& context,
                       const TxnRequest& request, DataService::TxnCallback done) {
  if (!channel.AwaitRoom(context.may_block)) return WouldBlock();
  StepCall step(names, request);
  STELE_ASSIGN_OR_RETURN(rpc::Call call, step.Make(context, request));
  channel.Start(std::move(call), [step = std::move(step), done = std::move(done)](
                                     rpc::Call& ended) { done(step.Answer(ended)); });
  return {};
}

}  // namespace stele
