#include "objectlog/layout.h"

#include <algorithm>

#include "base/errors.h"

namespace stele::objectlog {
namespace {

constexpr uint64_t kLayoutVersion = 1;

}  // namespace

Result<Layout> Layout::Of(const LogRecord& record) {
  ByteReader reader(record.layout);
  STELE_RETURN_IF_ERROR(CheckFormatVersion(fmt::format("the layout of log {}", record.id),
                                           reader.Varint(), kLayoutVersion));
  Layout layout;
  layout.first_loose = reader.Varint();
  layout.loose_start = reader.Varint();
  for (uint64_t count = reader.Varint(); count > 0 && reader.ok(); --count) {
    const uint64_t numbers = reader.Varint();
    const Stretch stretch{.first = layout.first_loose,
                          .next = layout.first_loose + (numbers >> 1),
                          .start = layout.loose_start,
                          .end = layout.loose_start + reader.Varint(),
                          .rolled = (numbers & 1) != 0};
    if (stretch.next <= stretch.first || stretch.end <= stretch.start) reader.Fail();
    layout.stretches.push_back(stretch);
    layout.first_loose = stretch.next;
    layout.loose_start = stretch.end;
  }
  layout.loose_objects = reader.Varint();
  if (!reader.empty()) {
    std::map<TabletId, LogPosition>& cuts = layout.cuts.emplace();
    for (uint64_t count = reader.Varint(); count > 0 && reader.ok(); --count) {
      const TabletId tablet = reader.Varint();
      cuts[tablet] = reader.Varint();
    }
  }
  if (!reader.ok() || !reader.empty() || layout.seal() < layout.first_loose) {
    return Corruption("the layout of log {} in the catalog is damaged", record.id);
  }
  return layout;
}

std::string Layout::Encode() const {
  std::string bytes;
  PutVarint(bytes, kLayoutVersion);
  PutVarint(bytes, stretches.empty() ? first_loose : stretches.front().first);
  PutVarint(bytes, stretches.empty() ? loose_start : stretches.front().start);
  PutVarint(bytes, stretches.size());
  for (const Stretch& stretch : stretches) {
    PutVarint(bytes, (stretch.next - stretch.first) << 1 | (stretch.rolled ? 1 : 0));
    PutVarint(bytes, stretch.end - stretch.start);
  }
  PutVarint(bytes, loose_objects);
  if (!cuts) return bytes;
  PutVarint(bytes, cuts->size());
  for (const auto& [tablet, position] : *cuts) {
    PutVarint(bytes, tablet);
    PutVarint(bytes, position);
  }
  return bytes;
}

void Layout::Adopt(const Stretch& rolled) {
  if (rolled.end <= rolled.start) return;
  if (rolled.first < first_loose) {
    const auto held = std::ranges::find(stretches, rolled.first, &Stretch::first);
    if (held == stretches.end() || held->start != rolled.start) return;
    stretches.erase(held, stretches.end());
  } else if (rolled.first > first_loose) {
    if (rolled.start <= loose_start) return;
    stretches.push_back({first_loose, rolled.first, loose_start, rolled.start});
  } else if (rolled.start != loose_start) {
    return;
  }
  stretches.push_back(rolled);
  first_loose = rolled.next;
  loose_start = rolled.end;
}

bool Layout::Uses(const ObjectId& id) const {
  if (id.first >= first_loose) return !id.rolled && id.first <= seal();
  const auto stretch = std::ranges::upper_bound(stretches, id.first, {}, &Stretch::next);
  if (stretch == stretches.end() || id.first < stretch->first) return false;
  if (!stretch->rolled) return !id.rolled;
  return id.rolled && id.first == stretch->first && id.next == stretch->next;
}

}  // namespace stele::objectlog
