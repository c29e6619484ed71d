#include "bulk/key_sample.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <deque>
#include <mutex>

#include "base/errors.h"
#include "base/hash.h"
#include "bulk/cuts.h"

namespace stele::bulk {
namespace {

// Each record draws a number from 0 to 1, by a hash. Divided by its bytes, that is its rank, and
// the sample is the records of the lowest ranks. The cutoff falls by fixed steps, and only while
// the sample is too big for what has been seen, so it ends the same in any order of arrival.
class Lottery {
 public:
  explicit Lottery(uint64_t memory_bytes) : memory_bytes_(memory_bytes) {}

  void Enter(const records::Record& record, uint64_t bytes) {
    const double rank = std::ldexp(static_cast<double>(Hash(record.row, record.order)), -64) /
                        static_cast<double>(bytes);
    if (rank >= cutoff_.load(std::memory_order_relaxed)) return;
    const std::lock_guard lock(mutex_);
    if (rank >= cutoff_) return;
    held_bytes_ += tickets_.emplace_back(Ticket{{std::string(record.row), bytes}, rank}).Cost();
    while (held_bytes_ > memory_bytes_) {
      cutoff_ = cutoff_ * 0.75;
      std::erase_if(tickets_, [this](const Ticket& ticket) { return ticket.rank >= cutoff_; });
      held_bytes_ = 0;
      for (const Ticket& ticket : tickets_) held_bytes_ += ticket.Cost();
    }
  }

  std::vector<KeySample::Key> Draw(size_t count) {
    double cutoff = cutoff_;
    if (count < tickets_.size()) {
      const auto first_out = tickets_.begin() + static_cast<ptrdiff_t>(count);
      std::ranges::nth_element(tickets_, first_out, {}, &Ticket::rank);
      cutoff = first_out->rank;
    }
    // A record lighter than this was drawn in proportion to its bytes, and stands for the others.
    const auto least_weight = static_cast<uint64_t>(1 / cutoff);
    std::vector<KeySample::Key> keys;
    keys.reserve(std::min(count, tickets_.size()));
    for (Ticket& ticket : tickets_) {
      if (ticket.rank >= cutoff) continue;
      keys.push_back({std::move(ticket.key.row), std::max(ticket.key.weight, least_weight)});
    }
    SortAndCombine(keys);
    return keys;
  }

 private:
  struct Ticket {
    KeySample::Key key;
    double rank = 0;

    uint64_t Cost() const { return 2 * sizeof(Ticket) + key.row.size(); }
  };

  const uint64_t memory_bytes_;
  std::atomic<double> cutoff_ = 1;  // Changed under mutex_.
  std::mutex mutex_;
  std::deque<Ticket> tickets_;
  uint64_t held_bytes_ = 0;
};

struct alignas(64) Entrant final : records::RecordSink {
  explicit Entrant(Lottery& shared) : lottery(shared) {}

  Status Add(const records::Record& record) override {
    const uint64_t size = record.row.size() + record.cells.size();
    ++records;
    bytes += size;
    lottery.Enter(record, size);
    return {};
  }

  Lottery& lottery;
  uint64_t records = 0;
  uint64_t bytes = 0;
};

}  // namespace

std::vector<std::string> KeySample::Splits(size_t parts) const { return EvenCuts(keys, parts); }

Result<KeySample> SampleKeys(records::Feed& feed, double rate, uint32_t threads,
                             uint64_t memory_bytes) {
  if (std::isnan(rate) || rate <= 0 || rate > 1) {
    return Invalid("a sample's rate must be above 0 and at most 1, not {}", rate);
  }
  Lottery lottery(memory_bytes / 2);  // The rest is the feed's.
  std::vector<Entrant> entrants(std::max(threads, 1U), Entrant(lottery));
  std::vector<records::RecordSink*> sinks;
  sinks.reserve(entrants.size());
  for (Entrant& entrant : entrants) sinks.push_back(&entrant);
  STELE_RETURN_IF_ERROR(feed.Run(sinks));
  KeySample sample;
  for (const Entrant& entrant : entrants) {
    sample.records += entrant.records;
    sample.bytes += entrant.bytes;
  }
  sample.keys =
      lottery.Draw(static_cast<size_t>(std::ceil(rate * static_cast<double>(sample.records))));
  return sample;
}

}  // namespace stele::bulk
