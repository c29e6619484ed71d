#include "index_directory.h"

#include <iostream>
#include <utility>

#include "cellfile/cell_file.h"
#include "client/local_backend.h"
#include "engine/directory.h"
#include "store/local_store.h"

namespace stele::bench {

OpenDirectory::OpenDirectory(std::string path, const Options& options)
    : path_(std::move(path)),
      directory_(*Directory::Open(path_, options,
                                  [](std::string_view warning) { std::cerr << warning << '\n'; })),
      database_(NewLocalBackend(directory_->engine().data(), directory_->engine(), options.timeout,
                                directory_)) {}

void OpenDirectory::Settle() const { directory_->engine().Settle().OrThrow(); }

std::string OpenDirectory::DescribeTrees() const {
  Settle();
  directory_->engine().CollectGarbage().status().OrThrow();
  const std::unique_ptr<FileSystem> fs = NewPosixFileSystem();
  const std::unique_ptr<Store> store =
      *OpenLocalStore(*fs, path_, /*direct_io=*/false, directory_->failures());
  BlockCache cache(0);
  uint64_t entries = 0;
  uint64_t leaf_bytes = 0;
  uint64_t inner_bytes = 0;
  for (const ObjectInfo& object : *store->List("tables/")) {
    const std::unique_ptr<CellFile> file =
        *CellFile::Open(*store, cache, object.name, object.bytes);
    file->damage().OrThrow();
    for (const TreePlace& tree : file->trees()) {
      entries += tree.outline.entries;
      leaf_bytes += tree.leaves.bytes;
      inner_bytes += tree.inner.bytes;
    }
  }
  return fmt::format(R"(, "entries": {}, "leaf_bytes": {}, "inner_bytes": {})", entries, leaf_bytes,
                     inner_bytes);
}

}  // namespace stele::bench
