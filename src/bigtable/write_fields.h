// A protocol buffer, read where it lies. Generated code would copy each value, and take hundreds of
// bytes for a message that was sent in two.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/coding.h"
#include "base/errors.h"

namespace stele::bigtable {

// What precedes the field with this number, if it is a varint, or a string or message.
constexpr uint64_t NumberTag(int field) { return static_cast<uint64_t>(field) << 3; }
constexpr uint64_t BytesTag(int field) { return NumberTag(field) | 2; }

// Steps through the fields of any bytes.
class FieldReader {
 public:
  explicit FieldReader(std::string_view message) : rest_(message) {}

  // False at the end, and at bytes that make no sense.
  [[gnu::always_inline]] bool Next() {
    if (rest_.empty()) return false;
    tag_ = rest_.Varint();
    const uint64_t type = tag_ & 7;
    if (type == kDelimited) {
      bytes_ = rest_.String();
    } else if (type == kVarint) {
      number_ = rest_.Varint();
    } else if (type == kFixed64 || type == kFixed32) {
      rest_.Bytes(type == kFixed64 ? 8 : 4);
    } else {
      rest_.Fail();
    }
    if (field() == 0) rest_.Fail();
    return rest_.ok();
  }

  uint64_t tag() const { return tag_; }
  uint64_t field() const { return tag_ >> 3; }
  std::string_view bytes() const { return bytes_; }
  int64_t number() const { return static_cast<int64_t>(number_); }
  Status status() const { return rest_.ok() ? Status() : Invalid("the request is malformed"); }

 private:
  enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

  ByteReader rest_;
  uint64_t tag_ = 0;
  uint64_t number_ = 0;
  std::string_view bytes_;
};

}  // namespace stele::bigtable
