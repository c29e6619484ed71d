// Which files to merge. A compaction always takes files of one group that are adjacent in write
// order, since what it may discard depends on their having no write missing between them.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tablet/version.h"

namespace stele {

struct Compaction {
  std::vector<const TabletFile*> inputs;  // In the version, oldest first. Never none.
  bool from_oldest = false;               // The group has no older file.

  uint64_t bytes() const;
};

// The one that pays best, if any does.
std::optional<Compaction> DueCompaction(const TabletVersion& version);
std::optional<Compaction> FullCompaction(const TabletVersion& version, GroupId group);
// The same, if the group holds a delete.
std::optional<Compaction> SweepCompaction(const TabletVersion& version, GroupId group);
// One that gives files an index that they lack, if any does.
std::optional<Compaction> IndexingCompaction(const TabletVersion& version);
// Any that is valid, picked by the bits of `choice`.
std::optional<Compaction> ArbitraryCompaction(const TabletVersion& version, uint64_t choice);

// Whether compaction has fallen so far behind that writers should wait for it.
bool IsClogged(const TabletVersion& version);

}  // namespace stele
