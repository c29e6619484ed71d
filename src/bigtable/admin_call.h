// What the calls of BigtableTableAdmin share.
#pragma once

#include <string_view>
#include <type_traits>

#include "bigtableapi/admin.pb.h"
#include "bigtableapi/names.h"
#include "grpcserver/call.h"
#include "service/backing.h"

namespace stele::bigtable {

// These put kNotFound, and kAlreadyExists, in Bigtable's words.
Status OfTable(const TableName& name, const Status& status);
Status OfNewTable(AdminService& admin, const TableName& name, const Status& status);
// Those that the table would be in. Someone may drop one again meanwhile.
Status CreateNamespaces(AdminService& admin, const TableName& name);

void Pack(std::string_view type, const google::protobuf::MessageLite& message,
          pb::Operation::Any& any);

// Tiny nested messages take dozens of times their bytes once parsed, so this comes first. Only
// splits, which nest nothing, can rightly make a request big.
Status CheckSize(std::string_view request, bool has_splits);

// Each call is served by a Server of its own, which is made from the backing and the call.
template <typename Server, typename Request, typename Reply>
grpcserver::Method MethodOf(std::string_view path, const Backing& backing,
                            Status (Server::*serve)(const Request&, Reply&)) {
  const auto handler = [backing, serve](grpcserver::Call& call) {
    Request request;
    Reply reply;
    Status status = CheckSize(call.request, std::is_same_v<Request, pb::CreateTableRequest>);
    if (status.ok()) status = call.Parse(request);
    if (status.ok()) status = (Server(call.BackingOr(backing), call).*serve)(request, reply);
    if (status.ok()) call.Reply(reply);
    call.Finish(std::move(status));
  };
  return {.path = path, .pool = grpcserver::Pool::kAdmin, .handler = handler};
}

}  // namespace stele::bigtable
