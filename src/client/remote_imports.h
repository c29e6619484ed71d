#pragma once

#include <memory>

#include "client/remote_admin.h"
#include "service/import_service.h"

namespace stele {

// `stick` is as for NewRemoteAdmin.
std::unique_ptr<ImportService> NewRemoteImports(AdminCalls calls, StickyRunner stick);

}  // namespace stele
