// The second phase of a load: writing sorted rows as cell files.
#pragma once

#include <atomic>
#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "bulk/row_encoder.h"
#include "bulk/sorter.h"
#include "service/import_service.h"

namespace stele::bulk {

struct FileOrder {
  const RowTerms& terms;
  const std::set<std::string>& families;  // Those that the records have.
  // If null, the files are only measured.
  ImportService* service = nullptr;
  ImportId import = 0;
  uint32_t threads = 1;
  std::atomic<uint64_t>& written_bytes;  // Rises by Sorted::bytes in all.
  uint64_t bytes_elsewhere = 0;          // Of the import's records that other processes write.
};

struct WrittenFiles {
  std::vector<ImportedFile> files;
  uint64_t cells = 0;
  // All the rows in thin slices, each as the cut that starts it and its bytes in the files. No
  // slice crosses one of the cuts that were asked for.
  std::vector<KeySample::Key> slices;
  std::vector<uint64_t> slice_rows;

  void Append(WrittenFiles later);
};

std::vector<Family> IndexedFamilies(const TableSchema& schema);
// A query searches the index of each of a tablet's files. So this is the most that an access group
// with indexes is to have, in `tablets` that take `stored_bytes` together.
size_t MostIndexedFiles(size_t tablets, uint64_t stored_bytes);

// Makes a file, with its indexes, for each access group and each range between the rising `cuts`
// that has rows. It cuts further where threads would be idle, and less if an import could not take
// so many files.
Result<WrittenFiles> WriteFiles(const Sorted& sorted, std::span<const std::string> cuts,
                                const FileOrder& order);

}  // namespace stele::bulk
