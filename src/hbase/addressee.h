// Which table a call for data is meant for, and what its client is told if the rows are not here.
#pragma once

#include <memory>

#include "hbase/site.h"
#include "hbasemodel/outcome.h"

namespace stele::hbase {

using CardPtr = std::shared_ptr<const TableCard>;

// hbase:meta has a card of its own, which no atlas knows.
bool IsMeta(const TableCard& card);

// For calls that name their rows. The region need not exist any longer: it is enough that this node
// has the rows, which the engine checks. So a split or a merge here sends no client back to meta.
Outcome FindTableOf(const Site& site, const pb::RegionSpecifier& region, bool may_block,
                    CardPtr& card);
// For a scan, whose client goes on from where it believes the region to end.
Outcome FindRowsOf(const Site& site, const pb::RegionSpecifier& region, bool may_block,
                   CardPtr& card, KeyRange& rows);
// Whether the table is still there, and enabled.
Outcome CheckStillServed(const Site& site, const TableCard& card, bool may_block);

// For what the engine says of a request whose families have been checked against a card.
Outcome OfData(const Status& status);

}  // namespace stele::hbase
