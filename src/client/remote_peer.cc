#include "client/remote_peer.h"

#include <utility>

#include "rpc/protocol.h"

namespace stele {
namespace {

using rpc::Op;

// Nobody says when a table is dropped. Forgetting a table's names only has them sent again.
constexpr size_t kMaxNamedTables = 4096;

}  // namespace

Status RemotePeer::MakeChannel() {
  if (channel_ != nullptr) return {};
  const auto addresses = net::ParseAddresses(address_, rpc::kDefaultPort);
  auto made = addresses.ok() ? rpc::Channel::ToNode(addresses->front(), pin_) : addresses.status();
  if (!made.ok()) {
    return Fail(Code::kUnavailable, "cannot connect to {}: {}", address_, made.status().message());
  }
  channel_ = std::move(*made);
  return {};
}

Status RemotePeer::Run(rpc::Call& call) {
  {
    const std::lock_guard lock(mutex_);
    STELE_RETURN_IF_ERROR(MakeChannel());
  }
  return channel_->Run(call);
}

Result<RemoteTable> RemotePeer::TableOf(TableId table) {
  const std::lock_guard lock(mutex_);
  STELE_RETURN_IF_ERROR(MakeChannel());
  if (names_.size() > kMaxNamedTables) names_.clear();
  std::shared_ptr<NamesCache>& names = names_[table];
  if (names == nullptr) names = std::make_shared<NamesCache>();
  return RemoteTable(*channel_, table, names);
}

template <typename Answer, typename... Arguments>
Result<Answer> RemotePeer::Ask(Op op, Duration timeout, const Arguments&... arguments) {
  STELE_ASSIGN_OR_RETURN(rpc::Call call, NewCall(op, 0, timeout, arguments...));
  STELE_RETURN_IF_ERROR(Run(call));
  return AnswerTo<Answer>(call);
}

Result<std::vector<Location>> RemotePeer::Locate(TableId table,
                                                 const std::optional<std::string>& row,
                                                 Duration timeout) {
  return Ask<std::vector<Location>>(Op::kLocate, timeout, table, row);
}

Status RemotePeer::Operate(const TabletOrder& order, Duration timeout) {
  STELE_ASSIGN_OR_RETURN(rpc::Call call, NewCall(Op::kOperate, 0, timeout, order));
  return Run(call);
}

Result<std::vector<std::string>> RemotePeer::PinnedFiles(NodeId node, Duration timeout) {
  return Ask<std::vector<std::string>>(Op::kPinnedFiles, timeout, node);
}

Result<std::vector<TabletInfo>> RemotePeer::HostedTablets(NodeId node, TableId table,
                                                          Duration timeout) {
  return Ask<std::vector<TabletInfo>>(Op::kHostedTablets, timeout, node, table);
}

Status RemotePeer::Get(const CallContext& context, TableId table,
                       std::span<const std::string_view> keys, const ScanSpec& spec,
                       std::span<Row> rows) {
  STELE_ASSIGN_OR_RETURN(const RemoteTable remote, TableOf(table));
  return remote.Get(context, keys, spec, rows);
}

Result<std::unique_ptr<RowStream>> RemotePeer::Scan(TableId table, ScanSpec spec, ScanMode mode) {
  STELE_RETURN_IF_ERROR(rpc::CheckEncodable(spec));
  STELE_ASSIGN_OR_RETURN(const RemoteTable remote, TableOf(table));
  return remote.Scan(std::move(spec), mode, true);
}

Result<WriteReply> RemotePeer::Write(const CallContext& context, const WriteRequest& request) {
  STELE_ASSIGN_OR_RETURN(const RemoteTable remote, TableOf(request.table));
  return remote.Write(context, request);
}

Status RemotePeer::StartWrite(const CallContext& context, const WriteRequest& request,
                              WriteCallback done) {
  STELE_ASSIGN_OR_RETURN(const RemoteTable remote, TableOf(request.table));
  return remote.StartWrite(context, request, std::move(done));
}

}  // namespace stele
