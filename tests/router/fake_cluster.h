// Nodes that keep the contract of Peer over one table in memory, and misbehave on request.
#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "base/executor.h"
#include "service/peer.h"
#include "service/txn_request.h"

namespace stele::test {

// A mutation's bytes are not parsed. Each becomes a new cell at the end of its row, and the write
// returns how many cells the row then has. One that is "bad" is refused. A step of a transaction
// finds a conflict in the row "changed", and gives the node's number for the tablet.
class FakeCluster final : public Network {
 public:
  static constexpr TableId kTable = 1;
  static constexpr int kNobody = -1;
  using Rows = std::map<std::string, std::vector<std::string>>;
  using Tablets = std::map<std::string, int>;  // Each one's first row, and its owner.

  struct NodeState {
    std::string address;
    std::string cluster = "fake";
    Status failure;               // If set, of every call.
    bool paused = false;          // Calls wait for this to be cleared, or time out.
    bool loses_replies = false;   // To writes, which it applies.
    std::optional<Tablets> view;  // What it tells of locations, if not the truth.
    size_t data_calls = 0;
    size_t locates = 0;
    size_t waiting = 0;  // Calls that are paused now.
  };
  struct State {
    Rows rows;
    Tablets tablets = {{"", 0}};
    std::vector<NodeState> nodes;
    // The chance, in percent and at each call, of a change of shape and of each kind of fault.
    unsigned turmoil = 0;
    bool holds_replies = false;
    std::vector<std::function<void()>> held;
    std::vector<TabletOrder> orders;
    const RowWrite* last_rows = nullptr;            // Only to be compared.
    std::vector<std::pair<int, TxnRequest>> steps;  // Each with the node that it reached.
    TxnFate fate = TxnFate::kCommitted;
    size_t step_replies_to_lose = 0;
    size_t retries = 0;
    size_t locating = 0;
    size_t most_locating = 0;
  };

  explicit FakeCluster(int nodes, uint64_t seed = 1);
  ~FakeCluster() override;

  std::shared_ptr<Peer> Reach(const std::string& address) override;
  Peer& node(int number);

  State Seen();
  void Change(const std::function<void(State&)>& change);
  // False if it has not come true within a generous time.
  bool Await(const std::function<bool(const State&)>& condition);
  // Applies the writes that were lost on their way, to whoever has their rows now.
  void DeliverLateWrites();

 private:
  class Node;
  class Stream;
  template <typename Result>
  struct Receipt {
    Result result;
    bool of_retry = false;
  };

  // These require mutex_.
  bool Chance();
  void Reshape();
  bool Serves(int node, const KeyRange& rows) const;
  Status Enter(int node, std::unique_lock<std::mutex>& lock, Duration timeout);
  // With kNobody, every row is served.
  Result<WriteReply> Apply(int node, const WriteRequest& request);
  void DeleteRange(const WriteRequest& request);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::mt19937_64 random_;
  State state_;
  std::map<std::pair<WriteToken, uint32_t>, Receipt<size_t>> receipts_;
  std::multimap<WriteToken, Receipt<KeyRange>> range_receipts_;
  std::vector<std::function<void()>> late_;
  std::vector<std::shared_ptr<Node>> nodes_;
  ThreadPool repliers_{"fake-reply", 2};
};

std::vector<std::string> ValuesOf(const Row& row);

}  // namespace stele::test
