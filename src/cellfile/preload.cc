#include "cellfile/preload.h"

#include "base/errors.h"
#include "cellfile/block_walker.h"

namespace stele {

Status Preload(const CellFile& file, const KeyRange& rows, CachePolicy policy,
               const std::function<bool(size_t bytes)>& go_on) {
  BlockLoader loader;
  loader.Attach(file, {.cache = policy});
  BlockWalker walker(loader);
  STELE_RETURN_IF_ERROR(walker.Locate({rows.start}));
  for (bool more = true; more && (rows.end.empty() || walker.index_key() < rows.end);) {
    STELE_RETURN_IF_ERROR(walker.Load());
    if (!go_on(walker.block_ref()->bytes().size())) break;
    STELE_ASSIGN_OR_RETURN(more, walker.Next());
  }
  return {};
}

}  // namespace stele
