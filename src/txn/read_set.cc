#include "txn/read_set.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/errors.h"

namespace stele::txn {
namespace {

// Up to this many spans cost less to validate than the round trip that a failed probe wastes.
constexpr size_t kFewSpans = 8;

// For two stamps of one tablet.
bool IsEarlier(const Stamp& a, const Stamp& b) {
  return std::tie(a.epoch, a.sequence) < std::tie(b.epoch, b.sequence);
}

}  // namespace

const ReadSpan* ReadSet::Find(const RowName& row) const {
  const auto found = rows_.find(row);
  return found == rows_.end() ? nullptr : &spans_[found->second];
}

uint32_t ReadSet::Add(ReadSpan span) {
  const auto index = static_cast<uint32_t>(spans_.size());
  if (!span.end) rows_.emplace(RowName{span.table, span.row}, index);
  spans_.push_back(std::move(span));
  Enlist(index);
  return index;
}

void ReadSet::Extend(uint32_t span, const KeyRange& rows) {
  ReadSpan& grown = spans_[span];
  if (rows.start < grown.row) {
    grown.row = rows.start;
  } else {
    grown.end = rows.end;
  }
}

void ReadSet::Enlist(uint32_t span) {
  const auto& [tablet, stamp] = spans_[span].seen;
  Group& group = groups_.try_emplace(tablet, Group{{}, stamp, stamp}).first->second;
  group.spans.push_back(span);
  group.oldest = std::min(group.oldest, stamp, IsEarlier);
  group.newest = std::max(group.newest, stamp, IsEarlier);
}

std::span<const uint32_t> ReadSet::FewIn(TabletId tablet) const {
  const auto found = groups_.find(tablet);
  if (found == groups_.end() || found->second.spans.size() > kFewSpans) return {};
  return found->second.spans;
}

void ReadSet::Advance(std::vector<uint32_t> spans, std::span<const TxnOutcome> outcomes) {
  ++moment_;
  for (const uint32_t span : spans) groups_.erase(spans_[span].seen.tablet);
  for (size_t i = 0; i < spans.size(); ++i) {
    spans_[spans[i]].seen = Sighting::Of(outcomes[i]);
    Enlist(spans[i]);
  }
}

Status ReadSet::Validate(const Stepper& stepper, const Sighting& latest) {
  ++moment_;
  std::vector<TabletId> groups;
  std::vector<TabletId> probed;
  for (const auto& [tablet, group] : groups_) {
    const bool was_seen = tablet != 0 && tablet == latest.tablet;
    if (was_seen && !IsEarlier(group.oldest, latest.stamp)) continue;
    const bool may_be_quiet = tablet != 0 && !was_seen && !IsEarlier(group.oldest, group.newest);
    (may_be_quiet && group.spans.size() > kFewSpans ? probed : groups).push_back(tablet);
  }
  if (groups.empty() && probed.empty()) return {};
  STELE_RETURN_IF_ERROR(Check(stepper, groups, probed));
  return groups.empty() ? Status() : Check(stepper, groups, {});
}

Status ReadSet::ValidateEach(const Stepper& stepper) {
  std::vector<TabletId> groups;
  groups.reserve(groups_.size());
  for (const auto& [tablet, group] : groups_) groups.push_back(tablet);
  return groups.empty() ? Status() : Check(stepper, groups, {});
}

Status ReadSet::Check(const Stepper& stepper, std::vector<TabletId>& groups,
                      const std::vector<TabletId>& probed) {
  std::vector<uint32_t> spans;
  for (const TabletId tablet : std::exchange(groups, {})) {
    std::ranges::copy(groups_.at(tablet).spans, std::back_inserter(spans));
  }
  TxnRequest request{.step = TxnStep::kValidate, .txn = {stepper.id()}};
  request.items.reserve(probed.size() + spans.size());
  for (const TabletId tablet : probed) {
    request.items.push_back(spans_[groups_.at(tablet).spans.front()].ToItem());
  }
  for (const uint32_t span : spans) request.items.push_back(spans_[span].ToItem());
  STELE_ASSIGN_OR_RETURN(const TxnReply reply, stepper.Run(request));

  for (size_t i = 0; i < probed.size(); ++i) {
    const Sighting before{probed[i], groups_.at(probed[i]).oldest};
    if (!before.IsSameAs(Sighting::Of(reply.outcomes[i]))) groups.push_back(probed[i]);
  }
  Advance(std::move(spans), std::span(reply.outcomes).subspan(probed.size()));
  return {};
}

bool ReadSet::IsQuietSince(const Sighting& then) const {
  const auto found = groups_.find(then.tablet);
  return found != groups_.end() && then.IsSameAs({then.tablet, found->second.newest});
}

}  // namespace stele::txn
