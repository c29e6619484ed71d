#include "tablet/receipts.h"

#include <algorithm>
#include <iterator>

#include "base/errors.h"
#include "tablet/row_lookup.h"

namespace stele {
namespace {

Status Redeem(std::string_view receipt, const WriteRequest& request, const TableLayout& layout,
              std::vector<uint32_t>& indexes, std::vector<RowOutcome>& outcomes) {
  ByteReader bytes(receipt);
  std::vector<uint32_t> covered;
  uint32_t index = 0;
  for (uint64_t left = bytes.Varint(); left > 0 && bytes.ok(); --left) {
    covered.push_back(index += static_cast<uint32_t>(bytes.Varint()));
  }
  while (!bytes.empty()) {
    RowOutcome outcome{.index = static_cast<uint32_t>(bytes.Varint())};
    const auto code = bytes.Fixed<Code>();
    const std::string_view message = bytes.String();
    outcome.condition_held = bytes.Fixed<uint8_t>() != 0;
    const std::string_view cells = bytes.String();
    if (!std::ranges::binary_search(indexes, outcome.index)) continue;
    if (code != Code::kOk) outcome.status = Status(code, std::string(message));
    if (!cells.empty() && !request.rows.empty()) {
      RowAccess::Assign(outcome.cells, request.rows[outcome.index].row, cells);
      RowAccess::SetNames(outcome.cells, layout.names());
    }
    outcomes.push_back(std::move(outcome));
  }
  if (!bytes.ok()) return Corruption("the receipt of a write is malformed");
  std::erase_if(indexes, [&](uint32_t own) { return std::ranges::binary_search(covered, own); });
  return {};
}

}  // namespace

std::string ReceiptKey(WriteToken token) {
  std::string key;
  PutFixed(key, __builtin_bswap64(token.client));
  PutFixed(key, __builtin_bswap64(token.serial));
  return key;
}

std::string_view EncodeReceipt(std::span<const uint32_t> indexes,
                               std::span<const RowOutcome> outcomes, Sequence sequence,
                               int64_t now_nanos, Buffer& out) {
  std::string value;
  PutVarint(value, indexes.size());
  uint32_t previous = 0;
  for (const uint32_t index : indexes) PutVarint(value, index - std::exchange(previous, index));
  for (const RowOutcome& outcome : outcomes) {
    PutVarint(value, outcome.index);
    PutFixed(value, outcome.status.code());
    PutString(value, outcome.status.message());
    PutFixed(value, static_cast<uint8_t>(outcome.condition_held));
    PutString(value, RowAccess::Cells(outcome.cells));
  }
  std::string qualifier;
  PutFixed(qualifier, indexes.front());
  RunWriter run;
  run.Start(out, value.size());
  run.Add({{kReceiptFamily, qualifier}, now_nanos, sequence, kMaxTimestamp, value});
  return run.Finish();
}

Status RedeemReceipts(const Snapshot& snapshot, const WriteRequest& request, bool may_block,
                      std::vector<uint32_t>& indexes, std::vector<RowOutcome>& outcomes) {
  const std::string key = ReceiptKey(request.token);
  RowLookup lookup;
  STELE_RETURN_IF_ERROR(lookup.GatherGroup(snapshot, key, kReceiptGroup, may_block));
  const TabletVersion& version = *snapshot.version;
  const Judgement judgement = version.JudgeAt(version.clock->Now(), may_block);
  RowResolver resolver;
  resolver.Start(lookup.parts(), judgement);
  while (resolver.Next()) {
    if (resolver.verdict() != Verdict::kVisible) continue;
    STELE_RETURN_IF_ERROR(
        Redeem(resolver.entry().value, request, *version.layout, indexes, outcomes));
  }
  return resolver.status();
}

}  // namespace stele
