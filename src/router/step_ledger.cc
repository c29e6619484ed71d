#include "router/step_ledger.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "router/write_ledger.h"
#include "service/request_rules.h"
#include "service/txn_doubt.h"

namespace stele::router {
namespace {

// Whether a range that starts in `place` and ends at `end` goes on beyond it.
bool Leaves(const Place& place, const std::string& end) {
  return !place.rows.end.empty() && (end.empty() || end > place.rows.end);
}

}  // namespace

std::optional<Addressee> AddresseeOf(const TxnRequest& request) {
  if (request.step == TxnStep::kCommit || request.step == TxnStep::kDecide) {
    return Addressee{request.txn.primary.table, {request.txn.primary.row}};
  }
  if (request.step != TxnStep::kStamp) return std::nullopt;
  const TxnItem& item = request.items.front();
  return Addressee{item.table, request.spec.reversed ? Target{*item.end, true} : Target{item.row}};
}

Status CheckRoutable(const TxnRequest& request) {
  const std::vector<TxnItem>& items = request.items;
  if (request.step == TxnStep::kStamp && (items.size() != 1 || !items.front().end)) {
    return Invalid("a stamp is for exactly one range");
  }
  if (request.step == TxnStep::kForget && request.forgotten.size() != items.size()) {
    return Invalid("each transaction to forget needs its primary row");
  }
  if (request.reads > items.size()) return Invalid("a step has more reads than items");
  return {};
}

std::shared_ptr<Peer> SoleOwnerOf(const LocationCache& cache, const TxnRequest& request) {
  if (const std::optional<Addressee> addressee = AddresseeOf(request)) {
    const LocationCache::View places = cache.Of(addressee->table);
    const Place* place = places.Find(addressee->target);
    return place == nullptr ? nullptr : place->owner;
  }
  std::shared_ptr<Peer> owner;
  for (const TxnItem& item : request.items) {
    const LocationCache::View places = cache.Of(item.table);
    const Place* place = places.Find({item.row});
    if (place == nullptr || place->owner == nullptr) return nullptr;
    if (item.end && Leaves(*place, *item.end)) return nullptr;
    if (owner == nullptr) owner = place->owner;
    if (place->owner != owner) return nullptr;
  }
  return owner;
}

bool IsFinalAnswer(const Result<TxnReply>& reply) {
  if (!reply.ok()) return !CallsForResending(reply.status());
  return std::ranges::none_of(reply->outcomes, CallsForResending, &TxnOutcome::status);
}

StepLedger::StepLedger(const TxnRequest& request)
    : request_(request), addressee_(AddresseeOf(request)) {
  if (addressee_) return;
  outcomes_.resize(request.items.size());
  open_.resize(request.items.size());
  for (uint32_t index = 0; index < open_.size(); ++index) open_[index].index = index;
}

std::string_view StepLedger::StartOf(const Piece& piece) const {
  return piece.rows ? piece.rows->start : request_.items[piece.index].row;
}

std::string_view StepLedger::RowOf(const StepPart& part) const {
  return addressee_ ? addressee_->target.row : StartOf(part.pieces.front());
}

std::map<TableId, std::vector<Target>> StepLedger::Targets() const {
  std::map<TableId, std::vector<Target>> targets;
  if (addressee_) targets[addressee_->table].push_back(addressee_->target);
  for (const Piece& piece : open_) {
    targets[request_.items[piece.index].table].push_back({StartOf(piece)});
  }
  return targets;
}

StepPart StepLedger::TakeWhole() { return {.pieces = std::exchange(open_, {})}; }

std::vector<StepPart> StepLedger::TakeParts(const LocationCache& cache) {
  if (addressee_) return {{.owner = SoleOwnerOf(cache, request_)}};
  std::vector<StepPart> parts;
  const auto give = [&parts](const Place* place, Piece piece) {
    const std::shared_ptr<Peer> owner = place == nullptr ? nullptr : place->owner;
    const auto found = std::ranges::find(parts, owner, &StepPart::owner);
    (found == parts.end() ? parts.emplace_back(StepPart{.owner = owner}) : *found)
        .pieces.push_back(std::move(piece));
  };
  std::ranges::sort(open_, {}, &Piece::index);
  for (Piece& piece : std::exchange(open_, {})) {
    const TxnItem& item = request_.items[piece.index];
    const LocationCache::View places = cache.Of(item.table);
    const Place* place = places.Find({StartOf(piece)});
    if (item.end) {
      const std::string end = piece.rows ? piece.rows->end : *item.end;
      while (place != nullptr && Leaves(*place, end)) {
        give(place, {piece.index, KeyRange{std::string(StartOf(piece)), place->rows.end}});
        piece.rows = KeyRange{place->rows.end, end};
        place = places.Find({piece.rows->start});
      }
    }
    give(place, std::move(piece));
  }
  return parts;
}

TxnRequest StepLedger::RequestFor(const StepPart& part) const {
  TxnRequest request = addressee_ ? request_
                                  : TxnRequest{.step = request_.step,
                                               .txn = request_.txn,
                                               .spec = request_.spec,
                                               .lease = request_.lease,
                                               .fate = request_.fate,
                                               .durability = request_.durability};
  request.is_retry = request_.is_retry || in_doubt_;
  request.items.reserve(part.pieces.size());
  for (const Piece& piece : part.pieces) {
    TxnItem& item = request.items.emplace_back(request_.items[piece.index]);
    if (piece.rows) {
      item.row = piece.rows->start;
      item.end = piece.rows->end;
    }
    if (piece.index < request_.reads) ++request.reads;
    if (request.step == TxnStep::kForget) {
      request.forgotten.push_back(request_.forgotten[piece.index]);
    }
  }
  return request;
}

bool StepLedger::Reopens(const Status& status) {
  if (status.code() == Code::kOutcomeUnknown && StepCanWrite(request_.step)) in_doubt_ = true;
  return CallsForResending(status);
}

Status StepLedger::Settle(const StepPart& part, Result<TxnReply> reply) {
  if (addressee_) {
    if (!reply.ok() && Reopens(reply.status())) return reply.status();
    for (size_t i = 0; reply.ok() && i < reply->outcomes.size(); ++i) {
      if (Reopens(reply->outcomes[i].status)) return reply->outcomes[i].status;
    }
    whole_.emplace(std::move(reply));
    return {};
  }
  if (reply.ok() && reply->outcomes.size() != part.pieces.size()) {
    reply = Corruption("a node answered for {} items of {}", reply->outcomes.size(),
                       part.pieces.size());
  }
  Status reason;
  for (size_t i = 0; i < part.pieces.size(); ++i) {
    TxnOutcome outcome = reply.ok() ? std::move(reply->outcomes[i]) : TxnOutcome{reply.status()};
    if (Reopens(outcome.status)) {
      reason = outcome.status;
      open_.push_back(part.pieces[i]);
    } else {
      Record(part.pieces[i], std::move(outcome));
    }
  }
  return reason;
}

void StepLedger::Record(const Piece& piece, TxnOutcome outcome) {
  TxnOutcome& kept = outcomes_[piece.index];
  // A range that was cut fares as its worst piece, and a blocker may yet go away.
  const bool is_hopeless = !kept.status.ok() && !kept.blocker;
  if (!is_hopeless && (kept.status.ok() || !outcome.status.ok())) kept = std::move(outcome);
  if (piece.rows) {
    kept.stamp = request_.items[piece.index].read.value_or(Stamp{});
    kept.tablet = 0;
  }
}

Result<TxnReply> StepLedger::Close(const Status& cause) {
  const Status error = in_doubt_ && HasOpen() ? ErrorInDoubt(cause) : cause;
  if (!addressee_) {
    for (const Piece& piece : std::exchange(open_, {})) Record(piece, {error});
    return TxnReply{.outcomes = std::move(outcomes_)};
  }
  if (!whole_) return error;
  const bool is_unsure = in_doubt_ && request_.step == TxnStep::kCommit;
  return is_unsure ? CommitInDoubt(std::move(*whole_)) : std::move(*whole_);
}

}  // namespace stele::router
