// What is left to do of a write that goes to several nodes, or more than once, and its result.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "router/location_cache.h"

namespace stele::router {

// What one node is sent: some of a batch's rows, or a piece of the range to delete.
struct WritePart {
  std::shared_ptr<Peer> owner;    // Null if none is known.
  std::vector<uint32_t> indexes;  // Rising.
  KeyRange range;
};

// Whether a write that failed so is to be sent again, with its token.
bool CallsForResending(const Status& status);

// All of the write starts out open. For one thread at a time.
class WriteLedger {
 public:
  // `request` must outlive it.
  static std::unique_ptr<WriteLedger> For(const WriteRequest& request);
  virtual ~WriteLedger() = default;

  virtual bool HasOpen() const = 0;
  // The tablets of what is open. They last until the next change.
  virtual std::vector<Target> Targets() const = 0;
  // These hand out all that is open. Each part must come back to Settle.
  virtual WritePart TakeWhole() = 0;
  virtual std::vector<WritePart> TakeParts(const LocationCache::View& places) = 0;
  // Opens again what is to be resent, and returns the reason if there is any.
  virtual Status Settle(const WritePart& part, Result<WriteReply> reply) = 0;
  // What is still open fails with `cause`, or with kOutcomeUnknown if it may have been applied.
  virtual Result<WriteReply> Close(const Status& cause) = 0;

  // Whether some sending may have been applied without saying so.
  bool in_doubt() const { return in_doubt_; }

 protected:
  bool in_doubt_ = false;
};

}  // namespace stele::router
