// The client's half of the call for a step of a transaction.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "client/remote_calls.h"
#include "service/service.h"

namespace stele {

// The family names of each table, from one server. Thread-safe.
class NamesByTable {
 public:
  std::shared_ptr<NamesCache> Of(TableId table);

 private:
  std::mutex mutex_;
  std::map<TableId, std::shared_ptr<NamesCache>> names_;
};

// As DataService's Transact and StartTransact. The channel decides whether calls are retried.
Result<TxnReply> RunRemoteStep(rpc::Channel& channel, NamesByTable& names,
                               const CallContext& context, const TxnRequest& request);
Status StartRemoteStep(rpc::Channel& channel, NamesByTable& names, const CallContext& context,
                       const TxnRequest& request, DataService::TxnCallback done);

}  // namespace stele
