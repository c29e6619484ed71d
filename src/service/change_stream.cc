// A token is these bytes, in base64url without padding:
//
//   token := u8 version | u64 stream | span... | u32 low half of the checksum of all before it
//   span  := varint (sequence << 1 | whether a start follows) | [string start] | string end
//
// A span without a start begins where the one before it ends.
#include "service/change_stream.h"

#include <algorithm>

#include "base/base64.h"
#include "base/coding.h"
#include "base/errors.h"
#include "base/hash.h"
#include "stele/limits.h"

namespace stele {
namespace {

constexpr uint8_t kTokenVersion = 1;

// Gives the rows in `rows` the sequence that `choose` makes of theirs, and joins equal neighbours.
template <typename Choose>
void Update(ChangePosition& position, const KeyRange& rows, Choose choose) {
  std::vector<ChangeSpan>& spans = position.spans;
  const std::span<const ChangeSpan> over = position.Over(rows);
  const auto stays = [&](const ChangeSpan& span) { return choose(span.sequence) == span.sequence; };
  if (std::ranges::all_of(over, stays)) return;
  const ptrdiff_t index = over.data() - spans.data();
  const auto first = spans.begin() + std::max<ptrdiff_t>(index - 1, 0);
  const auto last = spans.begin() + std::min(index + std::ssize(over) + 1, std::ssize(spans));

  std::vector<ChangeSpan> updated;
  const auto add = [&updated](KeyRange part, Sequence sequence) {
    if (!updated.empty() && updated.back().sequence == sequence &&
        updated.back().rows.end == part.start) {
      updated.back().rows.end = std::move(part.end);
    } else {
      updated.push_back({std::move(part), sequence});
    }
  };
  for (const ChangeSpan& span : std::span(first, last)) {
    const KeyRange inside = span.rows.Intersect(rows);
    if (inside.IsEmpty()) {
      add(span.rows, span.sequence);
      continue;
    }
    if (inside.start != span.rows.start) add({span.rows.start, inside.start}, span.sequence);
    add(inside, choose(span.sequence));
    if (inside.end != span.rows.end) add({inside.end, span.rows.end}, span.sequence);
  }
  // In place as far as it can be, since there may be thousands behind them.
  const auto rest = updated.begin() + std::min(std::ssize(updated), last - first);
  const auto after = spans.erase(std::move(updated.begin(), rest, first), last);
  spans.insert(after, std::move_iterator(rest), std::move_iterator(updated.end()));
}

}  // namespace

Status ChangePosition::Check() const {
  if (spans.empty()) return Invalid("a position in a change stream has no rows");
  const ChangeSpan* previous = nullptr;
  for (const ChangeSpan& span : spans) {
    // A bound may be just after the longest key.
    if (std::max(span.rows.start.size(), span.rows.end.size()) > kMaxRowKeyBytes + 1) {
      return Invalid("a bound of a range of rows is over the limit of {} bytes", kMaxRowKeyBytes);
    }
    if (span.rows.IsEmpty() || (previous != nullptr && (previous->rows.end.empty() ||
                                                        previous->rows.end > span.rows.start))) {
      return Invalid("the rows of a position in a change stream are empty, or out of order");
    }
    previous = &span;
  }
  return {};
}

std::span<const ChangeSpan> ChangePosition::Over(const KeyRange& rows) const {
  if (rows.IsEmpty()) return {};
  const auto first = std::ranges::partition_point(spans, [&rows](const ChangeSpan& span) {
    return !span.rows.end.empty() && span.rows.end <= rows.start;
  });
  const auto last = std::find_if(first, spans.end(), [&rows](const ChangeSpan& span) {
    return !rows.end.empty() && span.rows.start >= rows.end;
  });
  return {first, last};
}

ChangePosition ChangePosition::Within(const KeyRange& rows) const {
  ChangePosition within{stream};
  for (const ChangeSpan& span : Over(rows)) {
    within.spans.push_back({span.rows.Intersect(rows), span.sequence});
  }
  return within;
}

void ChangePosition::Raise(const KeyRange& rows, Sequence sequence) {
  Update(*this, rows, [sequence](Sequence old) { return std::max(old, sequence); });
}

void ChangePosition::Lower(const KeyRange& rows, Sequence sequence) {
  Update(*this, rows, [sequence](Sequence old) { return std::min(old, sequence); });
}

std::string ChangePosition::Token() const {
  std::string bytes;
  PutFixed(bytes, kTokenVersion);
  PutFixed(bytes, stream);
  std::string_view next;
  for (const ChangeSpan& span : spans) {
    const bool has_start = span.rows.start != next;
    PutVarint(bytes, span.sequence << 1U | (has_start ? 1U : 0U));
    if (has_start) PutString(bytes, span.rows.start);
    PutString(bytes, span.rows.end);
    next = span.rows.end;
  }
  PutFixed(bytes, static_cast<uint32_t>(Hash(bytes)));
  return ToBase64Url(bytes);
}

Result<ChangePosition> ChangePosition::OfToken(std::string_view token) {
  const auto refuse = [token] {
    return Invalid("{} is not a token of a change stream, or not all of one", Quoted(token));
  };
  std::string bytes;
  if (!FromBase64Url(token, bytes) || bytes.size() < sizeof(uint32_t)) return refuse();
  const std::string_view body(bytes.data(), bytes.size() - sizeof(uint32_t));
  if (LoadFixed<uint32_t>(&bytes[body.size()]) != static_cast<uint32_t>(Hash(body))) {
    return refuse();
  }
  ByteReader in(body);
  const auto version = in.Fixed<uint8_t>();
  if (version == 0) return refuse();
  STELE_RETURN_IF_ERROR(CheckFormatVersion("the token", version, kTokenVersion));
  ChangePosition position{in.Fixed<uint64_t>()};
  for (std::string_view next; !in.empty();) {
    const uint64_t number = in.Varint();
    const std::string_view start = (number & 1U) != 0 ? in.String() : next;
    next = in.String();
    position.spans.push_back({{std::string(start), std::string(next)}, number >> 1U});
  }
  if (!in.ok() || position.stream == 0 || !position.Check().ok()) return refuse();
  return position;
}

Status ChangeRequest::Check() const {
  if (max_bytes <= kMaxBytes) return from.Check();
  return Invalid("a batch of {} bytes of changes is over the limit of {}", max_bytes, kMaxBytes);
}

}  // namespace stele
