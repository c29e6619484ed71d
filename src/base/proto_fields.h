// The fields of a protocol buffer, read where they lie or written one by one. This is for messages
// that generated code would copy, or hold at many times their size.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/coding.h"

namespace stele::proto {

enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

constexpr uint64_t Tag(uint64_t field, WireType type) { return field << 3 | type; }

struct Field {
  uint64_t tag = 0;
  uint64_t number = 0;     // Unless it is kDelimited.
  std::string_view bytes;  // If it is.
};

// Takes the next field of any bytes. False at their end, and if they make no sense, which also
// fails the reader.
[[gnu::always_inline]] inline bool ReadField(ByteReader& reader, Field& field) {
  if (reader.empty()) return false;
  field = {.tag = reader.Varint()};
  const uint64_t type = field.tag & 7;
  if (type == kDelimited) {
    field.bytes = reader.String();
  } else if (type == kVarint) {
    field.number = reader.Varint();
  } else if (type == kFixed64) {
    field.number = reader.Fixed<uint64_t>();
  } else if (type == kFixed32) {
    field.number = reader.Fixed<uint32_t>();
  } else {
    reader.Fail();
  }
  // Generated code drops a tag's higher bits, and so would see a field where this saw another.
  if (field.tag >> 3 == 0 || field.tag > UINT32_MAX) reader.Fail();
  return reader.ok();
}

// Calls `take` with each field in turn. False if the message is malformed.
template <typename Take>
bool ReadFields(std::string_view message, Take take) {
  ByteReader reader(message);
  for (Field field; ReadField(reader, field);) take(field);
  return reader.ok();
}

// These return one field. A message is its fields, joined.
inline std::string NumberField(uint64_t number, int64_t value) {
  std::string field;
  PutVarint(field, Tag(number, kVarint));
  PutVarint(field, static_cast<uint64_t>(value));
  return field;
}
// What precedes `size` bytes of a string or message.
inline std::string FieldHead(uint64_t number, size_t size) {
  std::string head;
  PutVarint(head, Tag(number, kDelimited));
  PutVarint(head, size);
  return head;
}
inline std::string BytesField(uint64_t number, std::string_view bytes) {
  return FieldHead(number, bytes.size()).append(bytes);
}

}  // namespace stele::proto
