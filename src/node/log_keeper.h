// A node's logs and their records in the catalog: the one being written, and those left behind.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "base/runtime.h"
#include "catalog/record_store.h"
#include "log/log.h"
#include "node/routes.h"

namespace stele {

struct OpenLog {
  LogId id = 0;  // 0: none.
  // While this is held, the log keeps its record, so a tablet may be pointed at it.
  std::shared_ptr<LogWriter> writer;
};

// Thread-safe.
class LogKeeper {
 public:
  LogKeeper(const Runtime& runtime, RecordStore& records, LogStore& store, const RouteTable& routes)
      : runtime_(runtime), records_(records), store_(store), routes_(routes) {}

  // None before the first write, and after the log has failed.
  OpenLog Current();
  // Starts a new log if there is none.
  Result<OpenLog> Ensure();
  // Leaves the current log behind, and returns it.
  OpenLog End();

  // Frees what no tablet needs: the start of the current log, and whole earlier ones.
  Status Trim();

 private:
  // These require mutex_.
  void LeaveIfFailed();
  OpenLog Leave();
  Status RaiseFloor();
  Status DeleteUnused();

  const Runtime& runtime_;
  RecordStore& records_;
  LogStore& store_;
  const RouteTable& routes_;

  std::mutex mutex_;
  OpenLog current_;
  LogPosition floor_ = 0;
  // Writers left behind. They are destroyed here, never by one of their own callbacks.
  std::map<LogId, std::shared_ptr<LogWriter>> left_;
  bool has_others_ = true;  // Whether a log other than the current one may exist.
};

}  // namespace stele
