#include "cluster/store_probe.h"

#include "base/errors.h"

namespace stele {
namespace {

Status CheckHoldsItsName(SharedStore& store, const std::string& name) {
  STELE_ASSIGN_OR_RETURN(const std::string read, ReadObject(store, name));
  if (read == name) return {};
  return Corruption("{} does not hold what was put there", store.UrlOf(name));
}

}  // namespace

Status ProbeLogs(const MemberParts& parts) {
  const std::string name = NewStagingName();
  STELE_RETURN_IF_ERROR(parts.logs.PutIfAbsent(name, name));
  STELE_RETURN_IF_ERROR(CheckHoldsItsName(parts.logs, name));
  return parts.logs.Delete(name);
}

Status ProbeFiles(const MemberParts& parts) {
  const std::string name = NewStagingName();
  STELE_ASSIGN_OR_RETURN(const auto writer, parts.cached_files.Create(name));
  STELE_RETURN_IF_ERROR(writer->Append(name));
  STELE_RETURN_IF_ERROR(writer->Finish());
  STELE_RETURN_IF_ERROR(CheckHoldsItsName(parts.files, name));
  return parts.cached_files.Delete(name);
}

}  // namespace stele
