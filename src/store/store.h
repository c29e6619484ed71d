// Where immutable files live. Names are like "tables/7/12-3.cell".
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/errors.h"

namespace stele {

// Thread-safe.
class ObjectReader {
 public:
  virtual ~ObjectReader() = default;
  virtual uint64_t size() const = 0;
  // Exactly `length` bytes, somewhere inside `scratch`, whose contents are replaced. A read past
  // the end is kCorruption. Errors name the object.
  virtual Result<std::string_view> Read(uint64_t offset, size_t length, Buffer& scratch) const = 0;
  // The same if it takes no wait, as for bytes that the kernel has cached. It leaves errors to
  // Read.
  virtual std::optional<std::string_view> ReadAtOnce(uint64_t /*offset*/, size_t /*length*/,
                                                     Buffer& /*scratch*/) const {
    return std::nullopt;
  }
  // Whether the kernel fetches what follows a run of reads unasked.
  virtual bool is_read_ahead() const { return false; }
};

inline Status TooShort(std::string_view object, uint64_t offset, size_t length) {
  return Corruption("{} is too short to hold {} bytes at offset {}", object, length, offset);
}

// For one thread. Dropping it before Finish abandons the object.
class ObjectWriter {
 public:
  virtual ~ObjectWriter() = default;
  // Buffered, so small appends are cheap.
  virtual Status Append(std::string_view bytes) = 0;
  // Returns once the object and its name survive a power cut.
  virtual Status Finish() = 0;
};

struct ObjectInfo {
  std::string name;
  uint64_t bytes = 0;
};

// Thread-safe.
class Store {
 public:
  virtual ~Store() = default;
  virtual Result<std::unique_ptr<ObjectReader>> Open(const std::string& name) = 0;
  // REQUIRES: the name was never used. An unfinished object may show in listings.
  virtual Result<std::unique_ptr<ObjectWriter>> Create(const std::string& name) = 0;
  // Every object under a prefix that ends in a slash, at any depth, sorted by name.
  virtual Result<std::vector<ObjectInfo>> List(const std::string& prefix) = 0;
  // Succeeds if it is already gone.
  virtual Status Delete(const std::string& name) = 0;
};

}  // namespace stele
