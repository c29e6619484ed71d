// What a transaction has read, and the proof that all of it was true at one moment.
//
// Spans that were each read before some instant, and are each found unchanged after it, all held at
// that instant. They are grouped by tablet, because a tablet that gives the same stamp twice has
// not changed in between: one answer from it then vouches for its whole group.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "txn/stepper.h"

namespace stele::txn {

// A tablet at one moment. Tablet 0 is any number of them, and no moment.
struct Sighting {
  TabletId tablet = 0;
  Stamp stamp;

  static Sighting Of(const TxnOutcome& outcome) { return {outcome.tablet, outcome.stamp}; }
  bool IsSameAs(const Sighting& other) const {
    return tablet != 0 && tablet == other.tablet && stamp.epoch == other.stamp.epoch &&
           stamp.sequence == other.stamp.sequence;
  }
};

// One row, or with an end a range, that was as the transaction read it when it was last seen.
struct ReadSpan {
  TableId table = 0;
  std::string row;
  std::optional<std::string> end;
  Sighting seen;

  TxnItem ToItem() const { return {table, row, end, seen.stamp}; }
};

// For one thread at a time. A span is named by its index.
class ReadSet {
 public:
  const std::vector<ReadSpan>& spans() const { return spans_; }
  // The span of just this row, or null.
  const ReadSpan* Find(const RowName& row) const;

  uint32_t Add(ReadSpan span);
  // REQUIRES: `rows` adjoins the span, and was as read when the span was last seen, in its tablet.
  void Extend(uint32_t span, const KeyRange& rows);

  // The spans in a tablet, if they are few enough to be validated along with any read there.
  std::span<const uint32_t> FewIn(TabletId tablet) const;
  // Takes the outcomes, all good, of validating every span of some groups.
  void Advance(std::vector<uint32_t> spans, std::span<const TxnOutcome> outcomes);
  // Shows that all spans held at one moment: that of `latest`, which is after they were all read,
  // or else now. REQUIRES: each was free of intents when it was last seen, since one of those can
  // commit with no change to its tablet.
  Status Validate(const Stepper& stepper, const Sighting& latest);
  // Shows that all spans hold now, taking no tablet's word for any.
  Status ValidateEach(const Stepper& stepper);

  // Rises whenever that moment may have moved.
  uint64_t moment() const { return moment_; }
  // Whether the tablet had not changed between `then` and that moment.
  bool IsQuietSince(const Sighting& then) const;

 private:
  struct Group {
    std::vector<uint32_t> spans;
    Stamp oldest;  // Of its spans.
    Stamp newest;  // That its tablet has been seen at.
  };

  void Enlist(uint32_t span);
  // Validates all spans of `groups`, and one span of each of `probed`. Leaves in `groups` those of
  // `probed` whose tablet has changed.
  Status Check(const Stepper& stepper, std::vector<TabletId>& groups,
               const std::vector<TabletId>& probed);

  std::vector<ReadSpan> spans_;
  std::map<RowName, uint32_t> rows_;
  std::map<TabletId, Group> groups_;
  uint64_t moment_ = 0;
};

}  // namespace stele::txn
