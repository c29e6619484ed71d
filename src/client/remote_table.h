// The client's half of the calls for a table's data. The server's is in rpc/handlers.cc.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "client/remote_calls.h"
#include "service/service.h"

namespace stele {

// Cheap to copy, and thread-safe. The channel decides whether calls are retried, and must outlive
// it. The contracts are those of DataService.
class RemoteTable {
 public:
  using GetCallback = std::function<void(Result<Row>)>;

  RemoteTable(rpc::Channel& channel, TableId id, std::shared_ptr<NamesCache> names)
      : channel_(channel), id_(id), names_(std::move(names)) {}

  Status Get(const CallContext& context, std::span<const std::string_view> keys,
             const ScanSpec& spec, std::span<Row> rows) const;
  // As StartWrite is to Write.
  Status StartGet(const CallContext& context, std::string_view key, const ScanSpec& spec,
                  GetCallback done) const;
  Result<WriteReply> Write(const CallContext& context, const WriteRequest& request) const;
  Status StartWrite(const CallContext& context, const WriteRequest& request,
                    DataService::WriteCallback done) const;
  // It fetches a batch ahead, and ends with its connection. `hosted` says which kind that is.
  // REQUIRES: rpc::CheckEncodable(spec).
  std::unique_ptr<RowStream> Scan(ScanSpec spec, ScanMode mode, bool hosted) const;

 private:
  class Stream;

  rpc::Channel& channel_;
  TableId id_;
  std::shared_ptr<NamesCache> names_;
};

}  // namespace stele
