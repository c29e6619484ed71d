#pragma once

#include <future>

#include "base/buffer.h"
#include "service/import_service.h"
#include "store/store.h"

namespace stele::bulk {

// A file of an import. One part is on its way while the next is filled.
class FileUpload final : public ObjectWriter {
 public:
  FileUpload(ImportService& service, ImportId import, uint64_t file)
      : service_(service), next_{.import = import, .file = file} {}

  Status Append(std::string_view bytes) override;
  Status Finish() override;

 private:
  Status Send(bool last);

  ImportService& service_;
  UploadPart next_;
  Buffer filling_;
  Buffer sending_;
  std::future<Status> sent_;  // Last, so that it is waited for while sending_ is still there.
};

}  // namespace stele::bulk
