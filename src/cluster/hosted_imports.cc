#include "cluster/hosted_imports.h"

#include "base/errors.h"

namespace stele {
namespace {

class HostedImports final : public ImportService {
 public:
  explicit HostedImports(const StaySlot& slot) : slot_(slot) {}

  Result<ImportId> Begin(std::string_view description) override {
    return Pass(&ImportService::Begin, description);
  }
  Status Renew(ImportId import) override { return Pass(&ImportService::Renew, import); }
  Status Upload(const UploadPart& part) override { return Pass(&ImportService::Upload, part); }
  Status Commit(ImportId import, const ImportManifest& manifest) override {
    return Pass(&ImportService::Commit, import, manifest);
  }
  Status Await(ImportId import) override { return Pass(&ImportService::Await, import); }
  Result<std::optional<ImportId>> FindCommitted(TableId table,
                                                std::string_view fingerprint) override {
    return Pass(&ImportService::FindCommitted, table, fingerprint);
  }
  Status End(ImportId import) override { return Pass(&ImportService::End, import); }
  Result<std::string> DescriptionOf(ImportId import) override {
    return Pass(&ImportService::DescriptionOf, import);
  }

 private:
  template <typename Call, typename... Args>
  std::invoke_result_t<Call, ImportService&, const Args&...> Pass(Call call,
                                                                  const Args&... args) const {
    STELE_ASSIGN_OR_RETURN(const std::shared_ptr<Stay> stay, slot_.Leased());
    return (stay->imports().*call)(args...);
  }

  const StaySlot& slot_;
};

}  // namespace

std::unique_ptr<ImportService> NewHostedImports(const StaySlot& slot) {
  return std::make_unique<HostedImports>(slot);
}

}  // namespace stele
