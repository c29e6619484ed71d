// What the client's halves of all calls have in common.
#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>

#include "base/errors.h"
#include "rpc/channel.h"
#include "rpc/codec.h"
#include "service/service.h"

namespace stele {

inline uint8_t FlagsOf(const CallContext& context, bool is_retry = false) {
  return (context.priority == Priority::kBulk ? rpc::kBulkFlag : 0) |
         (is_retry ? rpc::kRetryFlag : 0);
}

template <typename... Values>
Result<rpc::Call> NewCall(rpc::Op op, uint8_t flags, Duration timeout, const Values&... values) {
  rpc::Call call{.request = rpc::NewRequest(op, flags),
                 .timeout = std::min<Duration>(timeout, rpc::kMaxTimeout)};
  rpc::Encoder{call.request}(values...);
  if (call.request.size() > rpc::kMaxFrameBytes) {
    return Invalid("a request has {} bytes, and the limit is {}", call.request.size(),
                   rpc::kMaxFrameBytes);
  }
  return call;
}

inline Status MalformedReply() { return Corruption("the server's reply is malformed"); }

// The result of a call that has ended.
template <typename Answer>
Result<Answer> AnswerTo(const rpc::Call& call) {
  STELE_RETURN_IF_ERROR(call.status);
  rpc::Decoder in(call.result());
  auto answer = in.Read<Answer>();
  if (!in.Finish()) return MalformedReply();
  return answer;
}

// The family names that a server has sent for one table. A reply leaves them out if they are those
// that its request named, so decode it with what `Get` gave when the request was made. Thread-safe.
class NamesCache {
 public:
  using Names = std::shared_ptr<const FamilyNames>;

  Names Get() const {
    const std::lock_guard lock(mutex_);
    return names_;
  }

  // Replaces `names`, here and for the caller, if `in` goes on with others.
  void Read(rpc::Decoder& in, Names& names) {
    if (in.GetNames(names)) Set(names);
  }

  void Set(Names names) {
    const std::lock_guard lock(mutex_);
    names_ = std::move(names);
  }

  static uint64_t Tag(const Names& names) { return rpc::Encoder::NamesTag(names.get()); }

 private:
  mutable std::mutex mutex_;
  Names names_;
};

}  // namespace stele
