#include "sharedstore/claim.h"

#include "base/errors.h"
#include "base/text.h"

namespace stele {
namespace {

constexpr uint64_t kStoreVersion = 1;

Status Probe(SharedStore& store, const std::string& name) {
  STELE_RETURN_IF_ERROR(store.PutIfAbsent(name, "first"));
  Status second = store.PutIfAbsent(name, "second");
  if (second.code() == Code::kAlreadyExists) return {};
  STELE_RETURN_IF_ERROR(second);
  return Fail(Code::kFailedPrecondition, "{} ignores put-if-absent, so it could lose writes",
              store.url());
}

}  // namespace

Status ClaimStore(SharedStore& store, std::string_view cluster_id) {
  // First, or the mark of another cluster could be overwritten.
  const std::string probe = NewStagingName();
  const Status probed = Probe(store, probe);
  if (probed.code() != Code::kOutcomeUnknown) static_cast<void>(store.Delete(probe));
  STELE_RETURN_IF_ERROR(probed);

  const std::string mark = fmt::format("stele store {} of cluster {}", kStoreVersion, cluster_id);
  Status marked = store.PutIfAbsent(kMarkName, mark);
  if (marked.code() != Code::kAlreadyExists) return marked;
  STELE_ASSIGN_OR_RETURN(const std::string other, ReadObject(store, kMarkName));
  if (const auto words = SplitWords(other, " "); words.size() > 2 && words[0] == "stele") {
    const uint64_t version = ParseExactly<uint64_t>(words[2]).value_or(0);
    if (version > kStoreVersion) return CheckFormatVersion(store.url(), version, kStoreVersion);
  }
  return Fail(Code::kFailedPrecondition, "{} belongs to another cluster: it is marked {}, not {}",
              store.url(), Quoted(other), Quoted(mark));
}

}  // namespace stele
