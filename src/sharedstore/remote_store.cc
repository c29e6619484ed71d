#include "sharedstore/remote_store.h"

#include "base/errors.h"

namespace stele {

class RemoteStore::Reader final : public ObjectReader {
 public:
  Reader(RemoteStore& store, std::string name, uint64_t size)
      : store_(store), name_(std::move(name)), size_(size) {}

  uint64_t size() const override { return size_; }

  Result<std::string_view> Read(uint64_t offset, size_t length, Buffer& scratch) const override {
    scratch.Clear();
    if (length > 0 && offset <= size_ && length <= size_ - offset) {
      STELE_ASSIGN_OR_RETURN(HttpReply reply, store_.Fetch(name_, offset, length));
      scratch = std::move(reply.body);
    }
    if (offset > size_ || scratch.size() != length) {
      return TooShort(store_.UrlOf(name_), offset, length);
    }
    return scratch.view();
  }

 private:
  RemoteStore& store_;
  const std::string name_;
  const uint64_t size_;
};

Result<std::unique_ptr<ObjectReader>> RemoteStore::Open(const std::string& name) {
  STELE_ASSIGN_OR_RETURN(const uint64_t size, SizeOf(name));
  return std::make_unique<Reader>(*this, name, size);
}

Result<Buffer> RemoteStore::ReadUpTo(const std::string& name, uint64_t offset, size_t length) {
  Result<HttpReply> reply = Fetch(name, offset, length);
  if (reply.ok()) return std::move(reply->body);
  // HDFS takes an offset past the end for an error.
  if (offset > 0 && reply.status().code() == Code::kIoError) {
    if (const Result<uint64_t> size = SizeOf(name); size.ok() && offset >= *size) return Buffer();
  }
  return reply.status();
}

Status RemoteStore::ConfirmCreated(const std::string& name, uint64_t bytes, const Status& outcome) {
  if (outcome.code() != Code::kAlreadyExists && outcome.code() != Code::kNotFound) return outcome;
  const Result<uint64_t> size = SizeOf(name);
  return size.ok() && *size == bytes ? Status() : outcome;
}

}  // namespace stele
