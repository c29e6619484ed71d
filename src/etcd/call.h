// Requests to etcd. Errors name it, and mean:
//
//   kUnavailable      the request was not applied, and another member may do better
//   kOutcomeUnknown   it may have been applied, or may yet be
//   kCompacted        it needs history that is gone
//   any other         etcd refuses it, and will again
#pragma once

#include <memory>
#include <optional>

#include "base/errors.h"
#include "etcd/members.h"

namespace stele::etcd {

inline constexpr Code kCompacted = Code::kNotFound;

inline constexpr const char* kRange = "/etcdserverpb.KV/Range";
inline constexpr const char* kTxn = "/etcdserverpb.KV/Txn";
inline constexpr const char* kCompact = "/etcdserverpb.KV/Compact";
inline constexpr const char* kWatch = "/etcdserverpb.Watch/Watch";

// One request to one member. If that fails, the next gets a new connection.
class Call {
 public:
  // With no deadline, it is a stream.
  Call(Members& members, std::shared_ptr<Connection> connection, const char* method,
       std::string_view request, std::optional<Instant> deadline);

  const std::shared_ptr<Connection>& connection() const { return connection_; }

  // False if there is no reply by `until`. Do not call it again after an error.
  template <typename Reply>
  Result<bool> Next(Instant until, Reply& reply) {
    STELE_ASSIGN_OR_RETURN(const std::optional<std::string> bytes, Receive(until));
    if (!bytes) return false;
    STELE_RETURN_IF_ERROR(Accept(reply.ParseFromString(*bytes) ? &reply.header() : nullptr));
    return true;
  }

  // REQUIRES: it has a deadline.
  template <typename Reply>
  Status Finish(Reply& reply) {
    return Next(Instant::max(), reply).status();
  }

  // Returns `cause` with the names of etcd and the member.
  Status GiveUp(const Status& cause);

 private:
  Result<std::optional<std::string>> Receive(Instant until);
  Status Accept(const pb::Header* header);

  Members& members_;
  const std::shared_ptr<Connection> connection_;
  const Revision floor_;
  grpcclient::GrpcCall call_;
};

// Whether the member was at fault, and not the request.
inline bool MemberFailed(const Status& status) {
  return status.code() == Code::kUnavailable || status.code() == Code::kOutcomeUnknown;
}

inline Status AsUnavailable(const Status& status) {
  return {Code::kUnavailable, std::string(status.message())};
}

}  // namespace stele::etcd
