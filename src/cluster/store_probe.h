// Trying the stores as a node uses them: each probe writes, reads and deletes a small object.
#pragma once

#include "cluster/member.h"

namespace stele {

Status ProbeLogs(const MemberParts& parts);
// It writes through the disk cache and any spool, as a flush does, and reads past them.
Status ProbeFiles(const MemberParts& parts);

}  // namespace stele
