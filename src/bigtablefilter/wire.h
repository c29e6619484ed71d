// Protocol buffers, read where they lie. A filter is parsed for every read, and its depth has to be
// checked on the way down.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/coding.h"

namespace stele::bigtablefilter {

enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

constexpr uint64_t Tag(uint64_t field, WireType type) { return field << 3 | type; }

struct Field {
  uint64_t tag = 0;
  uint64_t number = 0;
  std::string_view bytes;
};

// Calls `take` with each field in turn. False if the message is malformed.
template <typename Take>
bool ReadFields(std::string_view message, Take take) {
  ByteReader reader(message);
  while (!reader.empty()) {
    Field field{.tag = reader.Varint()};
    switch (field.tag & 7) {
      case kVarint:
        field.number = reader.Varint();
        break;
      case kFixed64:
        field.number = reader.Fixed<uint64_t>();
        break;
      case kDelimited:
        field.bytes = reader.String();
        break;
      case kFixed32:
        field.number = reader.Fixed<uint32_t>();
        break;
      default:
        return false;
    }
    if (!reader.ok() || field.tag >> 3 == 0) return false;
    take(field);
  }
  return true;
}

// A field that holds one message. If it comes several times, the message is their concatenation.
class Submessage {
 public:
  void Add(std::string_view part) {
    if (++parts_ == 1) {
      first_ = part;
    } else {
      (parts_ == 2 ? joined_.assign(first_) : joined_).append(part);
    }
  }
  bool is_present() const { return parts_ > 0; }
  std::string_view bytes() const { return parts_ > 1 ? joined_ : first_; }

 private:
  size_t parts_ = 0;
  std::string_view first_;
  std::string joined_;
};

}  // namespace stele::bigtablefilter
