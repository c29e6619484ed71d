// HBase's namespaces: `default`, which is the root, those just below it, and `hbase`.
#pragma once

#include <string>
#include <vector>

#include "hbasemodel/nonces.h"
#include "hbasemodel/outcome.h"
#include "service/service.h"

namespace stele::hbase {

// Thread-safe, and any call may block.
class Namespaces {
 public:
  explicit Namespaces(AdminService& admin) : admin_(admin) {}

  // Those that HBase can name, in order.
  Result<std::vector<std::string>> List();
  Outcome Find(const std::string& name, Attributes& configuration);

  Outcome Create(const std::string& name, const Attributes& configuration, Nonce nonce);
  Outcome Modify(const std::string& name, const Attributes& configuration);
  Outcome Delete(const std::string& name);

 private:
  Outcome Read(const std::string& name, Attributes& attributes);

  AdminService& admin_;
};

}  // namespace stele::hbase
