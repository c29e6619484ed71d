// The messages of service/import_service.h.
#pragma once

#include <tuple>

#include "rpc/codec.h"
#include "service/import_service.h"

// In the types' own namespace, where the codec's templates find them.
namespace stele {

inline auto Fields(UploadPart& v) { return std::tie(v.import, v.file, v.offset, v.last, v.bytes); }
inline auto Fields(ImportedFile& v) { return std::tie(v.file, v.group, v.bytes, v.rows); }
inline auto Fields(ImportManifest& v) {
  return std::tie(v.table, v.schema, v.files, v.fingerprint);
}

}  // namespace stele
