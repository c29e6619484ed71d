#include "router/routed_get.h"

#include <functional>
#include <numeric>

#include "base/errors.h"
#include "base/together.h"
#include "router/patience.h"
#include "service/request_rules.h"

namespace stele::router {
namespace {

class Gathering {
 public:
  Gathering(Routing& routing, const CallContext& context, TableId table,
            std::span<const std::string_view> keys, const ScanSpec& spec, std::span<Row> rows)
      : routing_(routing),
        context_(context),
        table_(table),
        keys_(keys),
        spec_(spec),
        rows_(rows),
        patience_(routing, context.timeout) {}

  // `owner` is that of all the keys, or null.
  Status Run(Peer* owner) {
    context_.timeout = patience_.AttemptTimeout();
    if (owner != nullptr) {
      Status status = owner->hosted().Get(context_, table_, keys_, spec_, rows_);
      if (!IsPassing(status)) return status;
      patience_.OnFailure(status);
    }
    unread_.resize(std::max<size_t>(keys_.size(), 1));
    std::iota(unread_.begin(), unread_.end(), 0);
    if (owner == nullptr) STELE_RETURN_IF_ERROR(ReadShares());
    while (!unread_.empty()) {
      std::vector<Target> targets;
      targets.reserve(unread_.size());
      for (const uint32_t index : unread_) targets.push_back({KeyAt(index)});
      STELE_RETURN_IF_ERROR(patience_.AwaitNextAttempt(table_, std::move(targets)));
      context_.timeout = patience_.AttemptTimeout();
      STELE_RETURN_IF_ERROR(ReadShares());
    }
    return {};
  }

 private:
  // A read of no keys goes to the first tablet's node, which checks the table and the spec.
  std::string_view KeyAt(uint32_t index) const { return keys_.empty() ? "" : keys_[index]; }

  // Leaves in unread_ the keys that failed for a passing reason.
  Status ReadShares() {
    const std::vector<Share> shares = routing_.locator.cache().Of(table_).ShareOut(
        unread_, [this](uint32_t index) { return KeyAt(index); });
    std::vector<Status> outcomes(shares.size());
    const auto read = [&](size_t i) {
      outcomes[i] = Read(shares[i]);
      return IsPassing(outcomes[i]) ? Status() : outcomes[i];
    };
    STELE_RETURN_IF_ERROR(RunTogether(&routing_.readers, shares.size(), shares.size(), read));
    unread_.clear();
    for (size_t i = 0; i < shares.size(); ++i) {
      if (outcomes[i].ok()) continue;
      patience_.OnFailure(outcomes[i]);
      unread_.insert(unread_.end(), shares[i].indexes.begin(), shares[i].indexes.end());
    }
    return {};
  }

  Status Read(const Share& share) const {
    if (share.owner == nullptr) return Unserved(KeyAt(share.indexes.front()));
    const size_t count = keys_.empty() ? 0 : share.indexes.size();
    std::vector<std::string_view> keys(count);
    std::vector<Row> rows(count);
    for (size_t i = 0; i < count; ++i) {
      keys[i] = keys_[share.indexes[i]];
      rows[i] = std::move(rows_[share.indexes[i]]);
    }
    Status status = share.owner->hosted().Get(context_, table_, keys, spec_, rows);
    for (size_t i = 0; i < count; ++i) rows_[share.indexes[i]] = std::move(rows[i]);
    return status;
  }

  Routing& routing_;
  CallContext context_;  // Of the present attempt.
  const TableId table_;
  const std::span<const std::string_view> keys_;
  const ScanSpec& spec_;
  const std::span<Row> rows_;
  Patience patience_;
  std::vector<uint32_t> unread_;
};

}  // namespace

Status GetRows(Routing& routing, const CallContext& context, TableId table,
               std::span<const std::string_view> keys, const ScanSpec& spec, std::span<Row> rows) {
  const std::shared_ptr<Peer> owner =
      routing.locator.cache().Of(table).SoleOwner(keys, std::identity());
  if (context.may_block) {
    return Gathering(routing, context, table, keys, spec, rows).Run(owner.get());
  }
  if (owner == nullptr) return WouldBlock();
  Status status = owner->hosted().Get(context, table, keys, spec, rows);
  if (IsPassing(status)) return WouldBlock();
  return status;
}

}  // namespace stele::router
