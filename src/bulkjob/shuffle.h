// Records on their way from the tasks that parse them to those that write them. A bundle's body is
// records as bulk/run.h holds them.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "bulkjob/frames.h"
#include "bulkjob/tally.h"

namespace stele::bulkjob {

// The records of `feed` on one thread, with their places in the whole input as their orders.
class NumberedFeed final : public records::Feed, private records::RecordSink {
 public:
  NumberedFeed(records::Feed& feed, uint64_t first) : feed_(feed), first_(first) {}

  Status Run(std::span<records::RecordSink* const> sinks) override;
  std::set<std::string> families() const override { return feed_.families(); }
  const Tally& tally() const { return tally_; }

 private:
  Status Add(const records::Record& record) override;

  records::Feed& feed_;
  const uint64_t first_;
  records::RecordSink* sink_ = nullptr;
  Tally tally_;
};

// Sends each record to the partition that the rising `cuts` put it in.
class Dealer final : public records::RecordSink {
 public:
  Dealer(const Pipe& pipe, std::span<const std::string> cuts, uint64_t memory_bytes)
      : pipe_(pipe), cuts_(cuts), memory_bytes_(memory_bytes), bundles_(cuts.size() + 1) {}

  Status Add(const records::Record& record) override;
  Status SendAll();

 private:
  Status Send(uint32_t partition);

  const Pipe& pipe_;
  const std::span<const std::string> cuts_;
  const uint64_t memory_bytes_;
  std::vector<Buffer> bundles_;
  uint64_t held_bytes_ = 0;
};

// The records of the bundles that come before kEnd, on one thread. They must lie in `rows`.
class BundleFeed final : public records::Feed {
 public:
  BundleFeed(const Pipe& pipe, KeyRange rows, std::set<std::string> families)
      : pipe_(pipe), rows_(std::move(rows)), families_(std::move(families)) {}

  Status Run(std::span<records::RecordSink* const> sinks) override;
  std::set<std::string> families() const override { return families_; }
  // Of their orders. It shows a record that came twice in place of another.
  uint64_t order_sum() const { return order_sum_; }

 private:
  const Pipe& pipe_;
  const KeyRange rows_;
  const std::set<std::string> families_;
  uint64_t order_sum_ = 0;
};

}  // namespace stele::bulkjob
