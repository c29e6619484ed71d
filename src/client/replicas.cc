#include "client/replicas.h"

#include <algorithm>

#include "base/errors.h"
#include "client/backend.h"
#include "stele/database.h"
#include "stele/replica.h"

namespace stele {

Result<ReplicateReply> SendToReplica(DataService& data, const CallContext& context,
                                     const ReplicateRequest& request) {
  STELE_ASSIGN_OR_RETURN(ReplicateReply reply, data.Replicate(context, request));
  const std::string& first = request.to.rows.start;
  if (!reply.positions.empty() && reply.positions.front().rows.start == first &&
      !KeyRange{first, reply.positions.back().rows.end}.IsEmpty()) {
    return reply;
  }
  return Corruption("the replica has no position for row {}", Quoted(first));
}

Result<std::vector<ReplicaPosition>> PositionsOf(DataService& data, const CallContext& context,
                                                 TableId table) {
  std::vector<ReplicaPosition> positions;
  ReplicateRequest question{.table = table};
  do {
    STELE_ASSIGN_OR_RETURN(ReplicateReply reply, SendToReplica(data, context, question));
    std::ranges::move(reply.positions, std::back_inserter(positions));
    question.to.rows.start = positions.back().rows.end;
  } while (!question.to.rows.start.empty());
  return positions;
}

Status Database::Promote(std::string_view path) const {
  for (bool in_doubt = false;;) {
    STELE_ASSIGN_OR_RETURN(const Table table, OpenTable(path));
    STELE_ASSIGN_OR_RETURN(TableSchema schema, table.Schema());
    // A repeat stores the schema again, which waits until it is in force.
    if (!schema.replica_of && !in_doubt) {
      return Fail(Code::kFailedPrecondition, "table {} is not a replica", Quoted(path));
    }
    schema.replica_of.reset();
    Status status = AlterTable(path, schema);
    if (status.code() == Code::kConflict) continue;
    if (status.code() != Code::kOutcomeUnknown || std::exchange(in_doubt, true)) return status;
  }
}

Result<ReplicaStatus> Table::Replication() const {
  STELE_ASSIGN_OR_RETURN(const TableSchema schema, Schema());
  if (!schema.replica_of) return Fail(Code::kFailedPrecondition, "the table is not a replica");
  Backend& backend = handle_->backend();
  STELE_ASSIGN_OR_RETURN(const auto positions,
                         PositionsOf(backend.data(), backend.context(), handle_->id()));
  const int64_t as_of = EarliestTime(positions);
  const Duration lag = std::chrono::system_clock::now().time_since_epoch() - Duration(as_of);
  return ReplicaStatus{schema.replica_of->source, as_of, std::max(lag, Duration::zero())};
}

}  // namespace stele
