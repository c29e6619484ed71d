// Giving the files of a committed import to tablets, as their newest writes.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "node/arbiter.h"
#include "tablet/tablet.h"

namespace stele {

struct PendingImport {
  ImportRecord record;
  std::vector<ManifestFile> files;  // By group, then by row.
};

// Does, while writes go on, what would otherwise hold them up: flushes, and compacts a tablet that
// has too many files.
Status PrepareToAttach(Tablet& tablet);

// One import's arrival in some tablets of its table. For one thread. It keeps the files open, so
// that the tablets reopen without reading the store.
class Attachment {
 public:
  Attachment(const TabletEnvironment& environment, const PendingImport& import)
      : environment_(environment), import_(import) {}

  // Ends the transactions that have locked the import's rows there, and keeps new ones out. An
  // intent that was applied after the files would overwrite them with what came before. It calls on
  // other tablets, so hold no lock.
  Status ClearWay(const std::shared_ptr<Tablet>& tablet, Arbiter& arbiter);
  // Opens the files that the tablet lacks, if any. Nothing else may stop it until Commit returns.
  // REQUIRES: it is running, has a schema no older than the import's, and has every import that was
  // committed before this one.
  Status Add(const std::shared_ptr<Tablet>& tablet);
  // Stops and flushes the tablets, and adds the files to their records. With `end_reads`, no read
  // that starts after the commit misses it. If a tablet is left stopped, the catalog may have
  // changed, and the caller must follow that. kConflict if a transaction is in the way after all.
  Status Commit(bool end_reads);

 private:
  struct Share {
    std::vector<KeyRange> rows;
    std::vector<TabletFile> files;
  };

  struct Cleared {
    std::shared_ptr<Tablet> tablet;
    IntentTable::Bar bar;
  };

  Status AddFile(const ManifestFile& file, const KeyRange& rows, const TableLayout& layout,
                 Share& share);
  Result<TabletRecord> RecordWith(Tablet& tablet, const Share& share) const;

  const TabletEnvironment& environment_;
  const PendingImport& import_;
  std::vector<Cleared> cleared_;
  std::vector<std::shared_ptr<Tablet>> tablets_;
  std::vector<Share> shares_;  // One for each.
};

}  // namespace stele
