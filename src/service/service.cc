#include "service/service.h"

#include "base/errors.h"
#include "service/txn_request.h"

namespace stele {

Result<TxnReply> DataService::Transact(const CallContext& /*context*/,
                                       const TxnRequest& /*request*/) {
  return Fail(Code::kUnimplemented, "this service has no transactions");
}

Status DataService::StartTransact(const CallContext& context, const TxnRequest& request,
                                  TxnCallback done) {
  if (!context.may_block) return WouldBlock();
  done(Transact(context, request));
  return {};
}

}  // namespace stele
