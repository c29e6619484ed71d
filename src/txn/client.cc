#include "txn/client.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <random>
#include <thread>
#include <utility>

#include "base/back_off.h"
#include "base/errors.h"
#include "base/hash.h"
#include "stele/limits.h"
#include "txn/attempt.h"

namespace stele::txn {
namespace {

// So that no deadline overflows.
constexpr std::chrono::milliseconds kLongestTimeout = std::chrono::hours(24 * 365);
// A conflict is over sooner than the failures that BackOff is scaled for.
constexpr int kBackOffDivisor = 4;

class ProtocolClient final : public Client {
 public:
  ProtocolClient(DataService& data, Clock& clock, Executor& executor, ClientOptions options)
      : shared_{data, clock, std::move(options), {data, executor}} {}

  std::shared_ptr<Driver> Begin(const TransactionOptions& options) override {
    return NewAttempt(options, DeadlineOf(options));
  }

  Status Transact(const Body& body, const TransactionOptions& options) override {
    const Instant deadline = DeadlineOf(options);
    for (unsigned conflicts = 0;; ++conflicts) {
      const std::shared_ptr<Attempt> attempt = NewAttempt(options, deadline);
      Status status = RunOnce(body, attempt);
      if (attempt->end().code() != Code::kConflict) return status;
      std::minstd_rand random(Hash({}, shared_.options.id + ++delays_));
      const Duration delay = BackOff(conflicts, random) / kBackOffDivisor;
      if (shared_.clock.Now() + delay >= deadline) {
        return Fail(Code::kExpired, "the transaction's timeout has passed, at conflict {}: {}",
                    conflicts + 1, attempt->end().message());
      }
      std::this_thread::sleep_for(delay);
    }
  }

  Result<bool> DidCommit(std::string_view id) override {
    STELE_ASSIGN_OR_RETURN(const DatedRef ref, ParseId(id));
    STELE_ASSIGN_OR_RETURN(const TxnFate fate,
                           ForceFate(shared_.data, {.timeout = shared_.options.timeout}, ref.txn));
    if (fate == TxnFate::kCommitted) return true;
    const auto now = static_cast<uint64_t>(shared_.clock.WallNanos() / std::nano::den);
    if (now < ref.wall_seconds + std::chrono::seconds(kRetryWindow).count()) return false;
    return Fail(Code::kExpired,
                "the transaction is over {} minutes old, so its commit may have been forgotten",
                kRetryWindow.count());
  }

 private:
  Instant DeadlineOf(const TransactionOptions& options) const {
    return shared_.clock.Now() + std::clamp(options.timeout, {}, kLongestTimeout);
  }

  std::shared_ptr<Attempt> NewAttempt(const TransactionOptions& options, Instant deadline) {
    return std::make_shared<Attempt>(shared_, options, WriteToken{shared_.options.id, ++serials_},
                                     deadline);
  }

  static Status RunOnce(const Body& body, const std::shared_ptr<Attempt>& attempt) {
    try {
      const Status status = body(attempt);
      return status.ok() ? attempt->Commit() : attempt->Abandon(status);
    } catch (const std::exception& error) {
      // Taking the value of a read that has conflicted throws, and so may code that trusts its
      // reads.
      Status status = attempt->Abandon({Code::kCancelled, error.what()});
      if (attempt->end().code() != Code::kConflict) throw;
      return status;
    }
  }

  Surroundings shared_;
  std::atomic<uint64_t> serials_ = 0;
  std::atomic<uint64_t> delays_ = 0;
};

}  // namespace

std::unique_ptr<Client> NewClient(DataService& data, Clock& clock, Executor& executor,
                                  ClientOptions options) {
  return std::make_unique<ProtocolClient>(data, clock, executor, std::move(options));
}

}  // namespace stele::txn
