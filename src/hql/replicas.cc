#include "base/errors.h"
#include "base/text.h"
#include "hql/statements.h"
#include "hqltext/timestamps.h"
#include "stele/replica.h"

namespace stele::hql {

Status ShowReplica(const Context& context, const std::string& path) {
  STELE_ASSIGN_OR_RETURN(const Table table, context.db.OpenTable(path));
  STELE_ASSIGN_OR_RETURN(const ReplicaStatus status, table.Replication());
  std::string as_of(kCalendarTimeBytes, ' ');
  FormatCalendarTime(status.as_of_nanos, context.zone, as_of.data());
  return context.sink.Lines(fmt::format("source\t{}\nas of\t{}\nlag\t{:.3f} s\n",
                                        Printable(status.source), as_of,
                                        std::chrono::duration<double>(status.lag).count()));
}

Status ShowChecksum(const Context& context, const std::string& path) {
  STELE_ASSIGN_OR_RETURN(const Table table, context.db.OpenTable(path));
  STELE_ASSIGN_OR_RETURN(const TableChecksum sum, table.Checksum());
  return context.sink.Lines(
      fmt::format("checksum\t{:016x}\nrows\t{}\ncells\t{}\n", sum.hash, sum.rows, sum.cells));
}

}  // namespace stele::hql
