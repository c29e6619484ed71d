// Writing one group's rows to a new file: the body of a flush and of a compaction.
#pragma once

#include <functional>
#include <optional>

#include "base/executor.h"
#include "tablet/file_set.h"
#include "tablet/rewriter.h"
#include "tablet/row_merger.h"

namespace stele {

struct FileJob {
  TableId table = 0;
  TabletId tablet = 0;
  const TabletVersion& version;
  RewriteTerms terms;         // With a group.
  bool mixes_groups = false;  // The rows hold other groups' cells too.
  // Called now and then with the bytes written since last time. An error ends the job.
  std::function<Status(uint64_t bytes)> progress;
  // If given, it is raised to cover each row whose latest write leaves no trace in the file.
  Sequence* forgotten = nullptr;
  size_t sort_bytes = 0;  // For the entries of the group's indexes.
};

// Returns nothing if nothing is worth storing. Leaves the reference's sequences and time unset.
// REQUIRES: `rows` has its sources, and has not moved.
Result<std::optional<TabletFile>> BuildFile(const FileJob& job, RowMerger& rows, FileSet& files,
                                            Executor& helpers);

// Opens the file that a record refers to.
Result<TabletFile> OpenTabletFile(FileRef ref, const TableLayout& layout, FileSet& files);

}  // namespace stele
