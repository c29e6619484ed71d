// Get and Mutate.
#include <utility>

#include "hbase/addressee.h"
#include "hbase/client_calls.h"
#include "hbase/get_reader.h"
#include "hbase/part_count.h"
#include "hbase/reused.h"
#include "hbase/row_change.h"

namespace stele::hbase {
namespace {

Outcome Get(const Site& site, Call& call) {
  const Reused<pb::GetRequest> request(call.request.size());
  STELE_RETURN_IF_THROWN(call.Parse(*request));
  CardPtr table;
  STELE_RETURN_IF_THROWN(FindTableOf(site, request->region(), call.context.may_block, table));
  const EncodedGet get(request->get());
  GetReader reader(site, call);
  STELE_RETURN_IF_THROWN(reader.SetFor(table, get));
  const std::string_view key = reader.RowOf(get);
  STELE_RETURN_IF_THROWN(reader.Read({&key, 1}));
  Reused<pb::GetResponse> response;
  response->Clear();
  reader.Answer(0, *response->mutable_result());
  call.Respond(*response);
  response.Count(call.response.size());
  return {};
}

// `yield` is null unless the mutation is an increment or an append.
void FinishMutate(Call& call, const Result<WriteReply>& reply, bool is_conditional,
                  const Yield* yield) {
  RowEnding ending(reply);
  if (ending.outcome.ok()) {
    pb::MutateResponse response;
    if (is_conditional || yield == nullptr) response.set_processed(ending.condition_held);
    if (yield != nullptr && ending.condition_held) {
      pb::Result& result = *response.mutable_result();
      Buffer* const block = call.has_codec ? &call.response_cells : nullptr;
      if (ending.produced != nullptr) yield->Fill(*ending.produced, block, result);
    }
    call.Respond(response);
  }
  call.Finish(std::move(ending.outcome));
}

// If this succeeds, the call is finished or will be.
Outcome StartMutate(const Site& site, Call& call) {
  STELE_RETURN_IF_THROWN(CheckPartCount(
      call.request,
      {pb::MutateRequest::kMutationFieldNumber, pb::MutationProto::kColumnValueFieldNumber}));
  const Reused<pb::MutateRequest> request(call.request.size());
  STELE_RETURN_IF_THROWN(call.Parse(*request));
  CardPtr table;
  STELE_RETURN_IF_THROWN(FindTableOf(site, request->region(), call.context.may_block, table));
  std::string_view block = call.request_cells;
  std::string_view cells;
  STELE_RETURN_IF_THROWN(TakeCellsOf(request->mutation(), block, cells));
  RowChange change(*table, request->nonce_group());
  STELE_RETURN_IF_THROWN(change.Add(request->mutation(), cells));
  const bool is_conditional = request->has_condition();
  if (is_conditional) STELE_RETURN_IF_THROWN(change.Require(request->condition()));

  DataService::WriteCallback done;
  if (change.produces_cells()) {
    done = [&call, is_conditional, yield = change.TakeYield()](const Result<WriteReply>& reply) {
      FinishMutate(call, reply, is_conditional, &yield);
    };
  } else {  // This one is small enough to need no allocation.
    done = [&call, is_conditional](const Result<WriteReply>& reply) {
      FinishMutate(call, reply, is_conditional, nullptr);
    };
  }
  if (!change.empty()) return change.Start(site.backing().hosted, call.context, std::move(done));
  done(WriteReply());
  return {};
}

}  // namespace

void ServeGet(const Site& site, Call& call) { call.Finish(Get(site, call)); }

void ServeMutate(const Site& site, Call& call) {
  if (Outcome started = StartMutate(site, call); !started.ok()) call.Finish(std::move(started));
}

}  // namespace stele::hbase
