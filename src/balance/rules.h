// The rules of the even strategy, in the order in which they add their steps to a plan.
// REQUIRE: the draft has a server.
#pragma once

#include "balance/draft.h"

namespace stele::balance {

// Gives each tablet that has no owner to the node with the fewest of its table, then the fewest in
// all. Passes over a node that it would overload, or that has had its part of them.
void PlaceOwnerless(Draft& draft);

// Splits each tablet that would overload any node by itself.
void SplitBusiestTablets(Draft& draft);

// Moves the coldest tablets until each table's, and then all of them, are about evenly many on
// every node. Each move makes those counts strictly more even, and none upsets the load.
void SpreadTablets(Draft& draft);

// Moves requests off overloaded nodes and onto starved ones, and splits the tablets that are too
// busy for any move to help. Each move makes the load more even by more than noise would.
void EvenOutLoad(Draft& draft);

// Merges neighbours that are small, cold and old, a few to a node at a time.
void MergeSmallTablets(Draft& draft);

// Compacts whole the tablets that are longest overdue, on a tenth of the nodes at a time.
void StartMajorCompactions(Draft& draft);

}  // namespace stele::balance
