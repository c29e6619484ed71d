#include "cli/allocator.h"

#ifdef STELE_MIMALLOC
#include <mimalloc.h>
#endif

namespace stele::cli {

void KeepFreedBuffers() {
#ifdef STELE_MIMALLOC
  constexpr int kKeptMillis = 250;
#if MI_MALLOC_VERSION < 212
  mi_option_set_default(mi_option_decommit_delay, kKeptMillis);
#else
  mi_option_set_default(mi_option_purge_delay, kKeptMillis);
#endif
#endif
}

}  // namespace stele::cli
