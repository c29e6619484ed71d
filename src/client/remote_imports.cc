#include "client/remote_imports.h"

#include <map>
#include <mutex>

#include "model/schema_rules.h"
#include "rpc/import_codec.h"

namespace stele {
namespace {

using rpc::Op;

class RemoteImports final : public ImportService {
 public:
  RemoteImports(AdminCalls calls, StickyRunner stick)
      : calls_(std::move(calls)), stick_(std::move(stick)) {}

  Result<ImportId> Begin(std::string_view description) override {
    return calls_.Ask<ImportId>(Op::kBeginImport, description);
  }
  Status Renew(ImportId import) override { return calls_.Do(Op::kRenewImport, import); }

  Status Upload(const UploadPart& part) override {
    if (part.bytes.size() > kMaxUploadPartBytes) return PartIsTooBig(part);
    STELE_ASSIGN_OR_RETURN(rpc::Call call, NewCall(Op::kUploadPart, 0, calls_.timeout, part));
    Status status = Send(part, call);
    // The server has lost the file, or met a repeat of it after that; or it did not answer.
    const Code code = status.code();
    if (code != Code::kNotFound && code != Code::kAlreadyExists && code != Code::kOutcomeUnknown) {
      return status;
    }
    return {Code::kUnavailable, std::string(status.message())};
  }

  Status Commit(ImportId import, const ImportManifest& manifest) override {
    STELE_RETURN_IF_ERROR(ValidateSchema(manifest.schema));
    if (manifest.files.size() > kMaxImportFiles) return HasTooManyFiles(manifest);
    Forget(import);
    return calls_.Do(Op::kCommitImport, import, manifest);
  }
  Status Await(ImportId import) override { return calls_.Do(Op::kAwaitImport, import); }
  Result<std::optional<ImportId>> FindCommitted(TableId table,
                                                std::string_view fingerprint) override {
    return calls_.Ask<std::optional<ImportId>>(Op::kFindImport, table, fingerprint);
  }
  Status End(ImportId import) override {
    Forget(import);
    return calls_.Do(Op::kEndImport, import);
  }

 private:
  Status Send(const UploadPart& part, rpc::Call& call) {
    if (!stick_) return calls_.run(call);
    std::unique_lock lock(mutex_);
    CallRunner same_node = nodes_[part.import][part.file];
    lock.unlock();
    if (same_node) return same_node(call);
    same_node = stick_(call);
    lock.lock();
    if (call.status.ok()) nodes_[part.import][part.file] = std::move(same_node);
    return call.status;
  }

  void Forget(ImportId import) {
    const std::lock_guard lock(mutex_);
    nodes_.erase(import);
  }

  const AdminCalls calls_;
  const StickyRunner stick_;
  std::mutex mutex_;
  std::map<ImportId, std::map<uint64_t, CallRunner>> nodes_;  // Where each file is going.
};

}  // namespace

std::unique_ptr<ImportService> NewRemoteImports(AdminCalls calls, StickyRunner stick) {
  return std::make_unique<RemoteImports>(std::move(calls), std::move(stick));
}

}  // namespace stele
