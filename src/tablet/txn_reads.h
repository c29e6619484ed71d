// The parts of a transaction's steps that write nothing, in one tablet. They take its write lock
// only to wait for an applied intent to become visible.
#pragma once

#include <optional>

#include "tablet/tablet.h"

namespace stele {

// The fate that the tablet knew at the snapshot, for a transaction whose primary it holds.
Result<TxnFate> FateAt(const Snapshot& snapshot, const IntentTable& intents, WriteToken id,
                       bool may_block);

// These return nothing if the tablet has been retired or is about to be.

// The same as of now.
Result<std::optional<TxnFate>> FateIn(Tablet& tablet, WriteToken id, bool may_block);

// The tablet and the item's intents, once any that have been applied are visible. A stamp taken
// before that would be out of date from the start.
Result<std::optional<IntentTable::View>> LookToRead(Tablet& tablet, const TxnItem& item,
                                                    bool may_block);

// kValidate, for the tablet's part of an item. Without a stamp, it only looks for a blocker.
Result<std::optional<TxnOutcome>> Validate(Tablet& tablet, WriteToken id, const TxnItem& item,
                                           const std::optional<Stamp>& stamp, bool may_block);

// The first of the view's intents that is another transaction's, and still locks its row.
std::optional<Blocker> BlockerIn(const IntentTable::View& view, const IntentTable& intents,
                                 WriteToken id);

}  // namespace stele
