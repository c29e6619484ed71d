#include "rpc/txn_codec.h"

#include <algorithm>

#include "base/errors.h"

namespace stele::rpc {

TxnStep StepOf(const Frame& request) { return Decoder(request.body()).Read<TxnStep>(); }

TableId TableRead(const TxnRequest& request) {
  if (request.step != TxnStep::kRead) return 0;
  const auto reads =
      std::span(request.items).first(std::min<size_t>(request.reads, request.items.size()));
  const auto is_alike = [&](const TxnItem& item) { return item.table == reads.front().table; };
  return !reads.empty() && std::ranges::all_of(reads, is_alike) ? reads.front().table : 0;
}

Status EncodeStep(const TxnRequest& request, uint64_t known_names, Buffer& out) {
  if (request.durability > Durability::kAsync) return Invalid("an unknown durability");
  STELE_RETURN_IF_ERROR(CheckEncodable(request.spec));
  if (std::max(request.items.size(), request.others.size()) > kMaxStepItems) {
    return Invalid("a step of a transaction is over the limit of {} items", kMaxStepItems);
  }
  Encoder{out}(request.step, known_names, request.txn, request.items, request.spec, request.reads,
               int64_t{request.lease.count()}, request.others, request.since, request.fate,
               request.forgotten, request.durability);
  if (out.size() <= kMaxFrameBytes) return {};
  return Invalid("a step of a transaction is over the limit of {} bytes", kMaxFrameBytes);
}

bool DecodeStep(Decoder& in, TxnRequest& request, uint64_t& known_names) {
  in(request.step, known_names, request.txn);
  // An empty mutation takes one byte here and dozens in memory, so all items share one allowance.
  size_t mutations_left = kMaxListItems;
  const auto count = in.Read<uint64_t>();
  if (count > kMaxStepItems) in.Fail();
  while (request.items.size() < count && in.ok()) {
    TxnItem& item = request.items.emplace_back();
    in(item.table, item.row, item.end, item.read);
    in.GetList(item.mutations, mutations_left);
    mutations_left -= item.mutations.size();
  }
  in(request.spec, request.reads);
  request.lease = Duration(in.Read<int64_t>());
  in.GetList(request.others, kMaxStepItems);
  in(request.since, request.fate);
  in.GetList(request.forgotten, kMaxStepItems);
  in(request.durability);
  return in.Finish();
}

void EncodeStepReply(const TxnReply& reply, bool one_table, uint64_t known_names, Buffer& out) {
  Encoder put(out);
  put(reply.fate, reply.tablet_rows);
  for (const TxnOutcome& outcome : reply.outcomes) {
    if (out.size() > kMaxFrameBytes) return;
    if (!one_table) known_names = 0;
    const Row& row = outcome.cells;
    put(outcome.status, outcome.blocker, outcome.stamp, outcome.tablet);
    put.PutNames(row.empty() ? nullptr : RowAccess::Names(row).get(), known_names);
    put(row.key(), RowAccess::Cells(row));
  }
}

bool DecodeStepReply(Decoder& in, std::shared_ptr<const FamilyNames>& names, TxnReply& reply) {
  in(reply.fate, reply.tablet_rows);
  while (!in.empty() && reply.outcomes.size() < kMaxStepItems) {
    TxnOutcome& outcome = reply.outcomes.emplace_back();
    in(outcome.status, outcome.blocker, outcome.stamp, outcome.tablet);
    in.GetNames(names);
    const auto key = in.Read<std::string_view>();
    const auto cells = in.Read<std::string_view>();
    if (key.empty() && cells.empty()) continue;
    RowAccess::Assign(outcome.cells, key, cells);
    RowAccess::SetNames(outcome.cells, names);
  }
  return in.Finish();
}

}  // namespace stele::rpc
