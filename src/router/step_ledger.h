// What is left to do of a transaction's step that goes to several nodes, or more than once.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "router/location_cache.h"
#include "service/txn_request.h"

namespace stele::router {

// The row by which a step is routed, if all of it goes to one tablet.
struct Addressee {
  TableId table = 0;
  Target target;
};
// REQUIRES, here and below: CheckRoutable(request).
std::optional<Addressee> AddresseeOf(const TxnRequest& request);
Status CheckRoutable(const TxnRequest& request);
// Null unless one node is known to have all of the step.
std::shared_ptr<Peer> SoleOwnerOf(const LocationCache& cache, const TxnRequest& request);
// Whether the answer to a first sending of the whole step is the answer to the call.
bool IsFinalAnswer(const Result<TxnReply>& reply);

// What one node is sent.
struct StepPart {
  struct Piece {
    uint32_t index = 0;            // Of the item.
    std::optional<KeyRange> rows;  // If this is only a part of its range.
  };

  std::shared_ptr<Peer> owner;  // Null if none is known.
  std::vector<Piece> pieces;    // By rising index. None for a step with an addressee.
};

// All of the step starts out open. For one thread at a time.
class StepLedger {
 public:
  // `request` must outlive it.
  explicit StepLedger(const TxnRequest& request);

  bool HasOpen() const { return addressee_ ? !whole_ : !open_.empty(); }
  // The tablets of what is open. They last until the next change.
  std::map<TableId, std::vector<Target>> Targets() const;
  // These hand out all that is open. Each part must come back to Settle.
  StepPart TakeWhole();
  std::vector<StepPart> TakeParts(const LocationCache& cache);
  TxnRequest RequestFor(const StepPart& part) const;
  // The first row of a part, for a message.
  std::string_view RowOf(const StepPart& part) const;
  // Opens again what is to be resent, and returns the reason if there is any.
  Status Settle(const StepPart& part, Result<TxnReply> reply);
  // What is still open fails with `cause`, or with kOutcomeUnknown if it may have been applied.
  Result<TxnReply> Close(const Status& cause);

 private:
  using Piece = StepPart::Piece;

  std::string_view StartOf(const Piece& piece) const;
  bool Reopens(const Status& status);
  void Record(const Piece& piece, TxnOutcome outcome);

  const TxnRequest& request_;
  const std::optional<Addressee> addressee_;
  bool in_doubt_ = false;
  std::optional<Result<TxnReply>> whole_;  // With an addressee.
  std::vector<Piece> open_;                // These two without.
  std::vector<TxnOutcome> outcomes_;
};

}  // namespace stele::router
