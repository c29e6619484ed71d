// A store that several nodes use at once.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "store/store.h"

namespace stele {

// Holds what is not yet an object, and what a crash has left of that. Deleting any of it can make a
// write fail, and loses nothing.
inline constexpr std::string_view kStagingPrefix = "staging/";
std::string NewStagingName();

// Calls repeat what fails for a passing reason. kUnavailable means that they ran out of patience.
class SharedStore : public Store {
 public:
  // Makes a whole object at once, if the name is free. Success means that the object is durable and
  // holds `bytes`, so a call can be repeated, and rivals must write different bytes. Fails with
  // kAlreadyExists if it holds others, and otherwise with kOutcomeUnknown.
  Status PutIfAbsent(const std::string& name, std::string_view bytes);

  // Saves the request that Open makes. Fewer bytes if the object ends sooner. REQUIRES: length > 0.
  virtual Result<Buffer> ReadUpTo(const std::string& name, uint64_t offset, size_t length);
  // Deletes each, in as few requests as the store allows. After an error, any of them may be left.
  virtual Status DeleteAll(std::span<const std::string> names);

  // For messages.
  const std::string& url() const { return url_; }
  std::string UrlOf(std::string_view name) const;

 protected:
  explicit SharedStore(std::string url) : url_(std::move(url)) {}

  // The same, but kAlreadyExists whatever the object holds, which must then be durable.
  virtual Status PutUnlessPresent(const std::string& name, std::string_view bytes) = 0;

 private:
  const std::string url_;
};

Result<std::string> ReadObject(Store& store, const std::string& name);

}  // namespace stele
