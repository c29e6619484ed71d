#include "service/import_service.h"

#include "base/errors.h"

namespace stele {

Status PartIsTooBig(const UploadPart& part) {
  return Invalid("a part of {} bytes is over the limit of {}", part.bytes.size(),
                 kMaxUploadPartBytes);
}

Status HasTooManyFiles(const ImportManifest& manifest) {
  return Invalid("{} files are over the limit of {}", manifest.files.size(), kMaxImportFiles);
}

}  // namespace stele
