// The notes of a tablet's unsettled transactions, as of its last flush. They are a cell file of
// kIntentGroup, with a numbered row for each. It is read whole when the tablet opens, and the row
// bounds of its reference apply to the rows that the notes name.
#pragma once

#include <optional>

#include "tablet/file_set.h"
#include "tablet/intent_table.h"

namespace stele {

// Returns nothing if there are no notes. Leaves the reference's sequences and time unset.
Result<std::optional<TabletFile>> WriteIntentFile(const IntentTable::Notes& notes,
                                                  const TabletVersion& version, TableId table,
                                                  TabletId tablet, FileSet& files);

// Fills an empty table from the version's files.
Status LoadIntents(const TabletVersion& version, IntentTable& intents);

}  // namespace stele
