// Schemas as bytes (model/schema.proto), for the catalog and the wire.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "stele/schema.h"
#include "stele/status.h"

namespace stele {

// An encoded schema must fit in one transaction of any catalog.
inline constexpr size_t kMaxSchemaBytes = size_t{1} << 20;

// These take any value, valid or not. A rule of more than kMaxRetentionNodes, however deep, becomes
// bytes that decoding refuses for that reason.
std::string EncodeSchema(const TableSchema& schema);
std::string EncodeRetention(const Retention& rule);

// These take untrusted bytes. Malformed or oversized ones are kInvalidArgument, and unknown members
// of an enumeration are kNewerFormat. What they return has yet to pass model/schema_rules.h.
Result<TableSchema> DecodeSchema(std::string_view bytes);
Result<Retention> DecodeRetention(std::string_view bytes);

}  // namespace stele
