// Protocol buffers, read where they lie. A filter holds its children as bytes, which generated code
// would copy once for each level, and it is compiled for every read.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/coding.h"

namespace stele::hbasefilter {

// Each look-up passes over the fields, and as in any parser the last of a number wins.
class Message {
 public:
  Message() = default;
  explicit Message(std::string_view bytes) : bytes_(bytes) {}

  // Looks no deeper than its own fields.
  bool IsWellFormed() const {
    return Walk([](const Field&) {});
  }

  // Calls `take` with each string or message of a repeated field.
  template <typename Take>
  void Each(uint64_t number, Take take) const {
    Walk([&](const Field& field) {
      if (field.tag == (number << 3 | kDelimited)) take(field.bytes);
    });
  }
  // Likewise for varints, packed or not. False if a packed run is malformed.
  template <typename Take>
  bool EachNumber(uint64_t number, Take take) const {
    bool ok = true;
    Walk([&](const Field& field) {
      if (field.tag == (number << 3 | kVarint)) take(field.number);
      if (field.tag != (number << 3 | kDelimited)) return;
      ByteReader run(field.bytes);
      while (!run.empty()) take(run.Varint());
      ok = ok && run.ok();
    });
    return ok;
  }

  std::optional<std::string_view> Find(uint64_t number) const {
    std::optional<std::string_view> found;
    Each(number, [&](std::string_view bytes) { found = bytes; });
    return found;
  }
  // These give zero or empty for a field that is absent.
  std::string_view Bytes(uint64_t number) const { return Find(number).value_or(""); }
  int64_t Int64(uint64_t number) const { return static_cast<int64_t>(Last(number << 3 | kVarint)); }
  int32_t Int32(uint64_t number) const { return static_cast<int32_t>(Int64(number)); }
  bool Bool(uint64_t number) const { return Int64(number) != 0; }
  float Float(uint64_t number) const {
    return std::bit_cast<float>(static_cast<uint32_t>(Last(number << 3 | kFixed32)));
  }

 private:
  enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };
  struct Field {
    uint64_t tag = 0;
    uint64_t number = 0;
    std::string_view bytes;
  };

  template <typename Take>
  bool Walk(Take take) const {
    ByteReader reader(bytes_);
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
  uint64_t Last(uint64_t tag) const {
    uint64_t found = 0;
    Walk([&](const Field& field) { found = field.tag == tag ? field.number : found; });
    return found;
  }

  std::string_view bytes_;
};

// These return one field. A message is its fields, joined.
inline std::string NumberField(uint64_t number, int64_t value) {
  std::string field;
  PutVarint(field, number << 3);
  PutVarint(field, static_cast<uint64_t>(value));
  return field;
}
// What precedes `size` bytes of a string or message.
inline std::string FieldHead(uint64_t number, size_t size) {
  std::string head;
  PutVarint(head, number << 3 | 2);
  PutVarint(head, size);
  return head;
}
inline std::string BytesField(uint64_t number, std::string_view bytes) {
  return FieldHead(number, bytes.size()).append(bytes);
}

// Filters and comparators travel as their Java class (1) and their own message (2).
inline constexpr std::string_view kJavaPackage = "org.apache.hadoop.hbase.filter.";
inline std::string ClassField(std::string_view name) {
  return BytesField(1, std::string(kJavaPackage).append(name));
}
inline std::string Named(std::string_view name, std::string_view message) {
  return ClassField(name) + BytesField(2, message);
}

}  // namespace stele::hbasefilter
