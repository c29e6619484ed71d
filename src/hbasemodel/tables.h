// The life of a table by HBase's rules, for its RPC and for Thrift.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "hbasemodel/descriptor.h"
#include "hbasemodel/names.h"
#include "service/backing.h"

namespace stele::hbase {

// Thread-safe. Any call may block, and shows every change that was complete before it.
class Tables {
 public:
  explicit Tables(const Backing& backing) : backing_(backing) {}

  // Those that HBase can name, in the order of their Text.
  Result<std::vector<TableName>> List();
  Outcome Find(const TableName& name, std::shared_ptr<const TableCard>& card);

  Outcome Create(const TableName& name, const TableDescriptor& descriptor,
                 const std::vector<std::string>& splits);
  // Calls `edit` again if someone else changes the table meanwhile.
  Outcome Modify(const TableName& name, const std::function<Outcome(TableDescriptor&)>& edit);
  Outcome Enable(const TableName& name);
  Outcome Disable(const TableName& name);
  // These two need it disabled. A table that has been emptied is enabled.
  Outcome Delete(const TableName& name);
  Outcome Truncate(const TableName& name, bool keep_splits);

 private:
  const Backing backing_;
};

}  // namespace stele::hbase
