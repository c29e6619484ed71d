// Tying a catalog and its stores to one cluster, and letting nodes into it.
#pragma once

#include "cluster/member.h"
#include "cluster/node_record.h"

namespace stele {

// Founds a cluster as `proposed`, unless the catalog has one, and checks that the stores are that
// cluster's. Any number of nodes may do it at once. Errors are those of Join.
Result<ClusterRecord> FoundCluster(const MemberParts& parts, const ClusterRecord& proposed);
// Checks that the catalog and the stores are still that cluster's, in that generation, and that
// they work.
Status CheckCluster(const MemberParts& parts, const ClusterRecord& joined);
// kFailedPrecondition unless the cluster was founded with these stores.
Status CheckStoresAreOwn(SharedStore& files, SharedStore& logs, const ClusterRecord& cluster);

struct Enrolment {
  NodeRecord record;  // With its id, and the revision of both it and its fence.
  Instant sent;       // The lease counts from here.
  ClusterRecord cluster;
};

// Commits the keys of a new node. Refuses if the catalog is not that cluster's or is of a later
// format, or if a live node speaks a protocol that this one does not.
Result<Enrolment> Enrol(Clock& clock, SharedCatalog& catalog, const ClusterRecord& joined,
                        const NodeRecord& record);

}  // namespace stele
