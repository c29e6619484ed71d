#include "bigtable/write_entry.h"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>

#include "base/errors.h"
#include "bigtable/row_key.h"
#include "bigtable/write_fields.h"
#include "bigtableapi/writes.pb.h"
#include "service/request_rules.h"

namespace stele::bigtable {
namespace {

constexpr size_t kMinTokenBytes = 8;
constexpr std::chrono::minutes kTokenLife{15};
// A write that is let in at the last moment must still find its receipt when it reaches a tablet.
static_assert(kTokenLife + kMaxWriteTimeout <= kRetryWindow);

// Receipts outlive the process and move between nodes, so this can never change. A client may use
// one token for many rows.
WriteToken TokenOf(std::string_view token, std::string_view row) {
  const std::array parts = {XXH3_128bits(token.data(), token.size()),
                            XXH3_128bits(row.data(), row.size())};
  const XXH128_hash_t hash = XXH3_128bits(parts.data(), sizeof parts);
  return {std::max<uint64_t>(hash.high64, 1), hash.low64};
}

Status TakeIdempotency(std::string_view message, WriteEntry& entry) {
  using Message = pb::Idempotency;
  std::string_view token;
  std::string_view start_time;
  FieldReader fields(message);
  while (fields.Next()) {
    if (fields.tag() == BytesTag(Message::kTokenFieldNumber)) token = fields.bytes();
    if (fields.tag() == BytesTag(Message::kStartTimeFieldNumber)) start_time = fields.bytes();
  }
  STELE_RETURN_IF_ERROR(fields.status());
  if (token.size() < kMinTokenBytes) {
    return Invalid("an idempotency token needs at least {} bytes, and this has {}", kMinTokenBytes,
                   token.size());
  }
  entry.token = TokenOf(token, entry.row);

  int64_t seconds = 0;
  FieldReader time(start_time);
  while (time.Next()) {
    if (time.tag() == NumberTag(Message::Timestamp::kSecondsFieldNumber)) seconds = time.number();
  }
  STELE_RETURN_IF_ERROR(time.status());
  using Clock = std::chrono::system_clock;
  if (seconds != 0 && seconds < Clock::to_time_t(Clock::now() - kTokenLife)) {
    entry.refusal = Fail(Code::kFailedPrecondition,
                         "the idempotency start_time is over {} minutes ago, too long to tell "
                         "whether an earlier attempt was applied",
                         kTokenLife.count());
  }
  return {};
}

}  // namespace

Status WriteEntry::Parse(std::string_view message, Fields numbers, MutationList& mutations) {
  mutations.Clear();
  std::optional<std::string_view> idempotency;
  FieldReader fields(message);
  while (fields.Next()) {
    if (fields.tag() == BytesTag(numbers.mutations)) {
      STELE_RETURN_IF_ERROR(mutations.AddMutation(fields.bytes()));
    }
    if (fields.tag() == BytesTag(numbers.row_key)) row = fields.bytes();
    if (fields.tag() == BytesTag(numbers.idempotency)) idempotency = fields.bytes();
  }
  STELE_RETURN_IF_ERROR(fields.status());
  STELE_RETURN_IF_ERROR(CheckRowKey(row));
  if (mutations.empty()) return Invalid("No mutations provided");
  refusal = mutations.misfit();
  return idempotency ? TakeIdempotency(*idempotency, *this) : Status();
}

}  // namespace stele::bigtable
