#include "objectlog/listing.h"

#include "base/errors.h"

namespace stele::objectlog {

Result<std::vector<ObjectId>> ListData(SharedStore& store, const std::string& prefix) {
  STELE_ASSIGN_OR_RETURN(const std::vector<ObjectInfo> listed, store.List(prefix));
  std::vector<ObjectId> ids;
  for (const ObjectInfo& object : listed) {
    const std::optional<ObjectId> id = ObjectId::Parse(object.name);
    if (id && (id->rolled || object.bytes > kSealBytes)) ids.push_back(*id);
  }
  return ids;
}

Result<std::optional<Header>> ReadHeader(SharedStore& store, const ObjectId& id) {
  const Result<Buffer> bytes = store.ReadUpTo(id.Name(), 0, kHeaderBytes);
  if (bytes.status().code() == Code::kNotFound) return std::optional<Header>();
  STELE_RETURN_IF_ERROR(bytes.status());
  const Result<Header> header = ParseHeader(bytes->view(), id);
  if (header.ok()) return std::optional(*header);
  if (header.status().code() == Code::kCorruption) return std::optional<Header>();
  return header.status().WithContext(store.UrlOf(id.Name()));
}

}  // namespace stele::objectlog
