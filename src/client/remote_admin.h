#pragma once

#include <functional>
#include <memory>

#include "client/remote_calls.h"
#include "rpc/call.h"
#include "service/service.h"

namespace stele {

// As Channel::Run.
using CallRunner = std::function<Status(rpc::Call&)>;
// Runs a call too, and returns a runner for the server that answered it.
using StickyRunner = std::function<CallRunner(rpc::Call&)>;

// Makes calls from their arguments, and runs them.
struct AdminCalls {
  CallRunner run;
  Duration timeout;

  template <typename... Arguments>
  Status Do(rpc::Op op, const Arguments&... arguments) const {
    STELE_ASSIGN_OR_RETURN(rpc::Call call, NewCall(op, 0, timeout, arguments...));
    return run(call);
  }

  template <typename Answer, typename... Arguments>
  Result<Answer> Ask(rpc::Op op, const Arguments&... arguments) const {
    STELE_ASSIGN_OR_RETURN(rpc::Call call, NewCall(op, 0, timeout, arguments...));
    STELE_RETURN_IF_ERROR(run(call));
    return AnswerTo<Answer>(call);
  }
};

// The AdminService of whichever server `run` reaches. If that can change, `stick` is needed too.
std::unique_ptr<AdminService> NewRemoteAdmin(CallRunner run, Duration timeout,
                                             StickyRunner stick = {});

}  // namespace stele
