// Protocol buffers, read where they lie. A filter holds its children as bytes, which generated code
// would copy once for each level, and it is compiled for every read.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/proto_fields.h"

namespace stele::hbasefilter {

using proto::BytesField;
using proto::FieldHead;
using proto::NumberField;

// Each look-up passes over the fields, and as in any parser the last of a number wins.
class Message {
 public:
  Message() = default;
  explicit Message(std::string_view bytes) : bytes_(bytes) {}

  // Looks no deeper than its own fields.
  bool IsWellFormed() const {
    return proto::ReadFields(bytes_, [](const Field&) {});
  }

  // Calls `take` with each string or message of a repeated field.
  template <typename Take>
  void Each(uint64_t number, Take take) const {
    proto::ReadFields(bytes_, [&](const Field& field) {
      if (field.tag == proto::Tag(number, proto::kDelimited)) take(field.bytes);
    });
  }
  // Likewise for varints, packed or not. False if a packed run is malformed.
  template <typename Take>
  bool EachNumber(uint64_t number, Take take) const {
    bool ok = true;
    proto::ReadFields(bytes_, [&](const Field& field) {
      if (field.tag == proto::Tag(number, proto::kVarint)) take(field.number);
      if (field.tag != proto::Tag(number, proto::kDelimited)) return;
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
  int64_t Int64(uint64_t number) const {
    return static_cast<int64_t>(Last(proto::Tag(number, proto::kVarint)));
  }
  int32_t Int32(uint64_t number) const { return static_cast<int32_t>(Int64(number)); }
  bool Bool(uint64_t number) const { return Int64(number) != 0; }
  float Float(uint64_t number) const {
    return std::bit_cast<float>(static_cast<uint32_t>(Last(proto::Tag(number, proto::kFixed32))));
  }

 private:
  using Field = proto::Field;

  uint64_t Last(uint64_t tag) const {
    uint64_t found = 0;
    proto::ReadFields(bytes_,
                      [&](const Field& field) { found = field.tag == tag ? field.number : found; });
    return found;
  }

  std::string_view bytes_;
};

// Filters and comparators travel as their Java class (1) and their own message (2).
inline constexpr std::string_view kJavaPackage = "org.apache.hadoop.hbase.filter.";
inline std::string ClassField(std::string_view name) {
  return BytesField(1, std::string(kJavaPackage).append(name));
}
inline std::string Named(std::string_view name, std::string_view message) {
  return ClassField(name) + BytesField(2, message);
}

}  // namespace stele::hbasefilter
