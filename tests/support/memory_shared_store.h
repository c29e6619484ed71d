// A shared store in memory, whose requests a test can fail, delay, repeat or hold up.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "sharedstore/shared_store.h"

namespace stele::test {

// What the server holds. Thread-safe.
class MemoryObjects {
 public:
  using Bytes = std::shared_ptr<const std::string>;

  // Null if it is absent.
  Bytes Find(const std::string& name) const {
    const std::lock_guard lock(mutex_);
    const auto found = objects_.find(name);
    return found == objects_.end() ? nullptr : found->second;
  }
  // Returns whether the name was free.
  bool Insert(const std::string& name, const Bytes& bytes) {
    const std::lock_guard lock(mutex_);
    return objects_.try_emplace(name, bytes).second;
  }
  void Replace(const std::string& name, std::string bytes) {
    const std::lock_guard lock(mutex_);
    objects_[name] = std::make_shared<const std::string>(std::move(bytes));
  }
  void Erase(const std::string& name) {
    const std::lock_guard lock(mutex_);
    objects_.erase(name);
  }
  std::vector<ObjectInfo> List(const std::string& prefix) const {
    const std::lock_guard lock(mutex_);
    std::vector<ObjectInfo> listed;
    for (auto object = objects_.lower_bound(prefix);
         object != objects_.end() && object->first.starts_with(prefix); ++object) {
      listed.push_back({object->first, object->second->size()});
    }
    return listed;
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Bytes> objects_;
};

// One node's way to some objects. Thread-safe, if the hook is. As on S3, an object appears whole,
// and a reader fails once its object is deleted.
class MemorySharedStore final : public SharedStore {
 public:
  enum class Call : uint8_t { kOpen, kRead, kFinish, kPutIfAbsent, kList, kDelete };

  struct Request {
    Call call = Call::kOpen;
    std::string name;    // For a listing, the prefix.
    uint64_t bytes = 0;  // How many it writes, or asks to read.
    // Carries it out, and gives the server's answer. A copy can be run at any later time.
    std::function<Status()> apply;
  };

  // Takes each request, on the caller's thread and with no lock held, and returns the answer. To
  // lose a request, return an error; to lose a reply, apply it first.
  using Hook = std::function<Status(const Request&)>;

  explicit MemorySharedStore(
      std::shared_ptr<MemoryObjects> objects = std::make_shared<MemoryObjects>(), Hook hook = {})
      : SharedStore("memory://store"), objects_(std::move(objects)), hook_(std::move(hook)) {}

  const std::shared_ptr<MemoryObjects>& objects() const { return objects_; }

  Result<std::unique_ptr<ObjectReader>> Open(const std::string& name) override {
    STELE_ASSIGN_OR_RETURN(const Bytes bytes, Fetch(Call::kOpen, name, 0));
    return std::make_unique<Reader>(*this, name, bytes->size());
  }

  Result<Buffer> ReadUpTo(const std::string& name, uint64_t offset, size_t length) override {
    STELE_ASSIGN_OR_RETURN(const Bytes bytes, Fetch(Call::kRead, name, length));
    Buffer part;
    if (offset < bytes->size()) part.Append(std::string_view(*bytes).substr(offset, length));
    return part;
  }

  Result<std::unique_ptr<ObjectWriter>> Create(const std::string& name) override {
    return std::make_unique<Writer>(*this, name);
  }

  Result<std::vector<ObjectInfo>> List(const std::string& prefix) override {
    const auto listed = std::make_shared<std::vector<ObjectInfo>>();
    STELE_RETURN_IF_ERROR(Send({Call::kList, prefix, 0, [objects = objects_, prefix, listed] {
                                  *listed = objects->List(prefix);
                                  return Status();
                                }}));
    return std::move(*listed);
  }

  Status Delete(const std::string& name) override {
    return Send({Call::kDelete, name, 0, [objects = objects_, name] {
                   objects->Erase(name);
                   return Status();
                 }});
  }

 private:
  using Bytes = MemoryObjects::Bytes;

  class Reader final : public ObjectReader {
   public:
    Reader(MemorySharedStore& store, std::string name, uint64_t size)
        : store_(store), name_(std::move(name)), size_(size) {}

    uint64_t size() const override { return size_; }
    Result<std::string_view> Read(uint64_t offset, size_t length, Buffer& scratch) const override {
      STELE_ASSIGN_OR_RETURN(scratch, store_.ReadUpTo(name_, offset, length));
      if (offset > size_ || scratch.size() < length) {
        return TooShort(store_.UrlOf(name_), offset, length);
      }
      return scratch.view();
    }

   private:
    MemorySharedStore& store_;
    const std::string name_;
    const uint64_t size_;
  };

  class Writer final : public ObjectWriter {
   public:
    Writer(MemorySharedStore& store, std::string name) : store_(store), name_(std::move(name)) {}

    Status Append(std::string_view bytes) override {
      bytes_ += bytes;
      return {};
    }
    Status Finish() override { return store_.Insert(Call::kFinish, name_, std::move(bytes_)); }

   private:
    MemorySharedStore& store_;
    const std::string name_;
    std::string bytes_;
  };

  Status Send(const Request& request) const { return hook_ ? hook_(request) : request.apply(); }

  Result<Bytes> Fetch(Call call, const std::string& name, size_t length) const {
    const auto found = std::make_shared<Bytes>();
    const auto apply = [objects = objects_, name, url = UrlOf(name), found] {
      *found = objects->Find(name);
      return *found ? Status() : Fail(Code::kNotFound, "{} does not exist", url);
    };
    STELE_RETURN_IF_ERROR(Send({call, name, length, apply}));
    STELE_CHECK(*found != nullptr);
    return *found;
  }

  // A repeat of Finish succeeds, and one of a put-if-absent is refused.
  Status Insert(Call call, const std::string& name, std::string text) const {
    const auto bytes = std::make_shared<const std::string>(std::move(text));
    const auto apply = [objects = objects_, call, name, url = UrlOf(name), bytes] {
      if (objects->Insert(name, bytes) || (call == Call::kFinish && objects->Find(name) == bytes)) {
        return Status();
      }
      return Fail(Code::kAlreadyExists, "{} exists", url);
    };
    return Send({call, name, bytes->size(), apply});
  }

  Status PutUnlessPresent(const std::string& name, std::string_view bytes) override {
    return Insert(Call::kPutIfAbsent, name, std::string(bytes));
  }

  const std::shared_ptr<MemoryObjects> objects_;
  const Hook hook_;
};

}  // namespace stele::test
