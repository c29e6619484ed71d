// One request on its way past a node's meters. All that an untimed one needs is inline, since a
// cached get is only a few thousand instructions.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/meters.h"
#include "service/service.h"

namespace stele {

struct RequestTally {
  Code code = Code::kOk;
  uint64_t rows = 0;
  uint64_t bytes = 0;
};

// What the list of slow requests says that it was for.
struct RequestPlace {
  TableId table = 0;
  std::string_view row;
};

inline metrics::Operation OperationOf(const WriteRequest& request) {
  if (request.delete_rows != nullptr) return metrics::Operation::kDeleteRange;
  return request.condition != nullptr ? metrics::Operation::kCheckAndMutate
                                      : metrics::Operation::kWrite;
}

// A request of which only some rows fail counts as one error, of the first one's kind.
template <typename Outcome>
Code FirstFailure(const std::vector<Outcome>& outcomes) {
  for (const Outcome& outcome : outcomes) {
    if (!outcome.status.ok()) return outcome.status.code();
  }
  return Code::kOk;
}

// It does nothing if `meters` is null.
class MeteredRequest {
 public:
  MeteredRequest(metrics::Meters* meters, metrics::Operation operation, const CallContext& context)
      : meters_(meters), operation_(operation) {
    if (meters == nullptr) return;
    // One that may wait is the kind to be slow, and costs enough to be timed always.
    if (context.may_block || !meters->Of(operation).PassesOver()) [[unlikely]] {
      timing_ = BeginTiming(*meters, operation, context.may_block);
    }
  }

  bool is_counted() const { return meters_ != nullptr; }
  // Null unless it is counted.
  metrics::RequestMeter* meter() const { return is_counted() ? &meters_->Of(operation_) : nullptr; }

  // `place` gives its RequestPlace, if that is needed. REQUIRES, for these two: is_counted().
  template <typename Place>
  void End(const RequestTally& tally, const Place& place) const {
    // It will be made again, on another thread.
    if (tally.code == Code::kWouldBlock) return;
    meters_->Of(operation_).Add(tally.code, tally.rows, tally.bytes);
    if (timing_.weight != 0) [[unlikely]]
      EndTiming(*this, tally.code, tally.rows, place());
  }

  // For one that has only the log left to wait for. It counts now, and is timed until `done`.
  template <typename Place, typename Reply>
  void EndAt(const RequestTally& tally, const Place& place,
             std::function<void(Result<Reply>)>& done) const {
    meters_->Of(operation_).Add(tally.code, tally.rows, tally.bytes);
    if (timing_.weight == 0) [[likely]]
      return;
    const RequestPlace at = place();
    done = [*this, tally, table = at.table,
            row = std::string(at.row.substr(0, metrics::kSlowRowBytes)),
            done = std::move(done)](Result<Reply>&& reply) {
      EndTiming(*this, reply.ok() ? tally.code : reply.status().code(), tally.rows, {table, row});
      done(std::move(reply));
    };
  }

 private:
  // Neither takes the address of a request, which can so stay in registers.
  static metrics::Timing BeginTiming(metrics::Meters& meters, metrics::Operation operation,
                                     bool always);
  static void EndTiming(MeteredRequest request, Code code, uint64_t rows, RequestPlace place);

  metrics::Meters* meters_;
  metrics::Operation operation_;
  metrics::Timing timing_;
};

}  // namespace stele
