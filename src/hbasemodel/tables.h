// The life of a table by HBase's rules, for its RPC and for Thrift.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "hbasemodel/descriptor.h"
#include "hbasemodel/names.h"
#include "hbasemodel/nonces.h"
#include "service/backing.h"

namespace stele::hbase {

// Thread-safe. Any call may block, and shows every change that was complete before it. A change
// that comes again with the same nonce, at any node, succeeds and changes nothing more, but
// for Delete, which leaves nowhere to keep one.
class Tables {
 public:
  explicit Tables(const Backing& backing) : backing_(backing) {}

  // Those that HBase can name, in the order of their Text.
  Result<std::vector<TableName>> List();
  Outcome Find(const TableName& name, std::shared_ptr<const TableCard>& card);

  Outcome Create(const TableName& name, const TableDescriptor& descriptor,
                 const std::vector<std::string>& splits, Nonce nonce = {});
  // Calls `edit` again if someone else changes the table meanwhile.
  Outcome Modify(const TableName& name, const std::function<Outcome(TableDescriptor&)>& edit,
                 Nonce nonce = {});
  Outcome Enable(const TableName& name, Nonce nonce = {});
  Outcome Disable(const TableName& name, Nonce nonce = {});
  // These two need it disabled. A table that has been emptied is enabled.
  Outcome Delete(const TableName& name);
  Outcome Truncate(const TableName& name, bool keep_splits, Nonce nonce = {});
  Status DeleteRows(TableId table, const KeyRange& rows, Nonce nonce);

 private:
  Outcome FindToChange(const TableName& name, std::shared_ptr<const TableCard>& card);
  Outcome Alter(const TableName& name, Nonce nonce,
                const std::function<Outcome(TableSchema&)>& edit);
  Status MergeAll(TableId table);

  const Backing backing_;
};

}  // namespace stele::hbase
