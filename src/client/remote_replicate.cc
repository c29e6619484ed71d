#include "client/remote_replicate.h"

#include "client/remote_calls.h"
#include "rpc/replicate_codec.h"

namespace stele {

Result<ReplicateReply> RunRemoteReplicate(rpc::Channel& channel, const CallContext& context,
                                          const ReplicateRequest& request) {
  STELE_ASSIGN_OR_RETURN(rpc::Call call,
                         NewCall(rpc::Op::kReplicate, FlagsOf(context), context.timeout, request));
  STELE_RETURN_IF_ERROR(channel.Run(call));
  return AnswerTo<ReplicateReply>(call);
}

}  // namespace stele
