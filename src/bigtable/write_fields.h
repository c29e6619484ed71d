// A request, read where it lies. Generated code would copy each value, and take hundreds of bytes
// for a message that was sent in two.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/errors.h"
#include "base/proto_fields.h"

namespace stele::bigtable {

constexpr uint64_t NumberTag(uint64_t field) { return proto::Tag(field, proto::kVarint); }
constexpr uint64_t BytesTag(uint64_t field) { return proto::Tag(field, proto::kDelimited); }

// Steps through the fields of any bytes.
class FieldReader {
 public:
  explicit FieldReader(std::string_view message) : rest_(message) {}

  // False at the end, and at bytes that make no sense.
  [[gnu::always_inline]] bool Next() { return proto::ReadField(rest_, field_); }

  uint64_t tag() const { return field_.tag; }
  uint64_t field() const { return field_.tag >> 3; }
  std::string_view bytes() const { return field_.bytes; }
  int64_t number() const { return static_cast<int64_t>(field_.number); }
  Status status() const { return rest_.ok() ? Status() : Invalid("the request is malformed"); }

 private:
  ByteReader rest_;
  proto::Field field_;
};

}  // namespace stele::bigtable
