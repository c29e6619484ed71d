#include "router/write_ledger.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/errors.h"
#include "service/request_rules.h"

namespace stele::router {
namespace {

bool IsUnknown(const Status& status) { return status.code() == Code::kOutcomeUnknown; }

// A row's mutations are always in one part, and a node turns away the later with the earlier, so
// they apply in order.
class BatchLedger final : public WriteLedger {
 public:
  explicit BatchLedger(const WriteRequest& request)
      : request_(request), open_(request.rows.size()), doubted_(request.rows.size()) {
    std::iota(open_.begin(), open_.end(), 0);
  }

  bool HasOpen() const override { return !open_.empty(); }

  std::vector<Target> Targets() const override {
    std::vector<Target> targets;
    targets.reserve(open_.size());
    for (const uint32_t index : open_) targets.push_back({request_.rows[index].row});
    return targets;
  }

  WritePart TakeWhole() override { return {.indexes = std::exchange(open_, {})}; }

  std::vector<WritePart> TakeParts(const LocationCache::View& places) override {
    if (!std::ranges::is_sorted(open_)) std::ranges::sort(open_);
    std::vector<WritePart> parts;
    for (Share& share :
         places.ShareOut(open_, [this](uint32_t index) { return request_.rows[index].row; })) {
      parts.push_back({std::move(share.owner), std::move(share.indexes)});
    }
    open_.clear();
    return parts;
  }

  Status Settle(const WritePart& part, Result<WriteReply> reply) override {
    if (!reply.ok()) {
      const Status& error = reply.status();
      const bool again = CallsForResending(error);
      for (const uint32_t index : part.indexes)
        again ? Reopen(index, error) : FailRow(index, error);
      return again ? error : Status();
    }
    Status reason;
    for (RowOutcome& outcome : reply->outcomes) {
      outcome.index = part.indexes[outcome.index];
      if (CallsForResending(outcome.status)) {
        reason = outcome.status;
        Reopen(outcome.index, reason);
        continue;
      }
      if (doubted_[outcome.index]) outcome.status = RowErrorInDoubt(outcome.status);
      outcomes_.push_back(std::move(outcome));
    }
    return reason;
  }

  Result<WriteReply> Close(const Status& cause) override {
    for (const uint32_t index : std::exchange(open_, {})) FailRow(index, cause);
    std::ranges::sort(outcomes_, {}, &RowOutcome::index);
    if (failed_rows_ < doubted_.size()) return WriteReply{std::move(outcomes_)};
    const auto unknown = std::ranges::find_if(outcomes_, IsUnknown, &RowOutcome::status);
    return (unknown != outcomes_.end() ? *unknown : outcomes_.front()).status;
  }

 private:
  void Reopen(uint32_t index, const Status& reason) {
    open_.push_back(index);
    if (IsUnknown(reason)) doubted_[index] = in_doubt_ = true;
  }

  void FailRow(uint32_t index, const Status& error) {
    ++failed_rows_;
    outcomes_.push_back({index, doubted_[index] ? ErrorInDoubt(error) : error});
  }

  const WriteRequest& request_;
  std::vector<uint32_t> open_;
  std::vector<bool> doubted_;  // By index.
  std::vector<RowOutcome> outcomes_;
  size_t failed_rows_ = 0;  // Those of outcomes_ that no tablet has judged.
};

// It also takes a write of nothing, which a node has to see only to check the table.
class RangeLedger final : public WriteLedger {
 public:
  explicit RangeLedger(const WriteRequest& request)
      : open_{request.delete_rows != nullptr ? *request.delete_rows
                                             : KeyRange{KeyRange::After(""), KeyRange::After("")}} {
  }

  bool HasOpen() const override { return !open_.empty() && failure_.ok(); }

  std::vector<Target> Targets() const override {
    std::vector<Target> targets;
    targets.reserve(open_.size());
    for (const KeyRange& range : open_) targets.push_back({range.start});
    return targets;
  }

  WritePart TakeWhole() override { return {.range = std::exchange(open_, {}).front()}; }

  std::vector<WritePart> TakeParts(const LocationCache::View& places) override {
    std::vector<WritePart> parts;
    for (KeyRange& left : std::exchange(open_, {})) {
      do {
        const Place* place = places.Find({left.start});
        parts.push_back({.owner = place == nullptr ? nullptr : place->owner,
                         .range = place == nullptr ? left : left.Intersect(place->rows)});
        left.start = parts.back().range.end;
      } while (!left.start.empty() && !left.IsEmpty());
    }
    return parts;
  }

  Status Settle(const WritePart& part, Result<WriteReply> reply) override {
    const Status& status = reply.status();
    deleted_some_ |= status.ok();
    in_doubt_ |= IsUnknown(status);
    if (CallsForResending(status)) {
      open_.push_back(part.range);
      return status;
    }
    if (failure_.ok()) failure_ = status;
    return {};
  }

  Result<WriteReply> Close(const Status& cause) override {
    if (open_.empty() && failure_.ok()) return WriteReply();
    const Status& error = failure_.ok() ? cause : failure_;
    if (!deleted_some_) return in_doubt_ ? ErrorInDoubt(error) : error;
    return Fail(Code::kOutcomeUnknown, "only some of the rows were deleted: {}", error.message());
  }

 private:
  std::vector<KeyRange> open_;
  bool deleted_some_ = false;
  Status failure_;  // A lasting one.
};

}  // namespace

bool CallsForResending(const Status& status) { return IsPassing(status) || IsUnknown(status); }

std::unique_ptr<WriteLedger> WriteLedger::For(const WriteRequest& request) {
  if (request.rows.empty()) return std::make_unique<RangeLedger>(request);
  return std::make_unique<BatchLedger>(request);
}

}  // namespace stele::router
