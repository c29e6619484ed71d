// What the stores behind HTTP have in common.
#pragma once

#include "sharedstore/http.h"
#include "sharedstore/shared_store.h"

namespace stele {

class RemoteStore : public SharedStore {
 public:
  Result<std::unique_ptr<ObjectReader>> Open(const std::string& name) final;
  Result<Buffer> ReadUpTo(const std::string& name, uint64_t offset, size_t length) final;

  // Takes `outcome` from the request that publishes a new object. If it says that the object is
  // there, or that what it was to be made from is not, then the reply to an earlier sending may
  // have been lost. Nobody else uses the name, so an object of the right size settles that.
  Status ConfirmCreated(const std::string& name, uint64_t bytes, const Status& outcome);

 protected:
  using SharedStore::SharedStore;

  virtual Result<uint64_t> SizeOf(const std::string& name) = 0;
  // Fewer bytes if the object ends sooner. REQUIRES: length > 0.
  virtual Result<HttpReply> Fetch(const std::string& name, uint64_t offset, size_t length) = 0;

 private:
  class Reader;
};

}  // namespace stele
