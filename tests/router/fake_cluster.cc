#include "router/fake_cluster.h"

#include <algorithm>
#include <deque>

#include "base/errors.h"
#include "model/piece.h"
#include "router/request_copy.h"
#include "router/routing.h"
#include "service/request_rules.h"

namespace stele::test {
namespace {

constexpr int kNeighbours = 2;

std::string Piece(std::span<const std::string> values) {
  if (values.empty()) return {};
  Buffer bytes;
  PieceWriter writer;
  writer.Start(bytes);
  std::vector<std::string> qualifiers(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    qualifiers[i] = fmt::format("{:05}", i);
    writer.Add({.column = {kFirstUserFamily, qualifiers[i]}, .value = values[i]});
  }
  return std::string(writer.Finish(false));
}

const std::shared_ptr<const FamilyNames>& Names() {
  static const auto names =
      std::make_shared<const FamilyNames>(1, FamilyNames::Names{{kFirstUserFamily, "f"}});
  return names;
}

void Fill(Row& row, std::string_view key, std::span<const std::string> values) {
  RowAccess::Assign(row, key, Piece(values));
  RowAccess::SetNames(row, Names());
}

Status NotHere() { return Fail(Code::kUnavailable, "the tablet is not here"); }
Status NoTable() { return Fail(Code::kNotFound, "there is no such table"); }

}  // namespace

// Looks at a few rows for each batch, so that some batches are empty.
class FakeCluster::Stream final : public RowStream {
 public:
  Stream(FakeCluster& cluster, int node, ScanSpec spec, ScanMode mode)
      : cluster_(cluster), node_(node), spec_(std::move(spec)), mode_(mode) {
    NormalizeRanges(spec_.ranges);
    if (spec_.row_limit == 0) spec_.row_limit = UINT64_MAX;
    if (spec_.cell_limit == 0) spec_.cell_limit = UINT64_MAX;
    const std::lock_guard lock(cluster_.mutex_);
    for (const auto& row : cluster_.state_.rows) {
      const auto holds = [&row](const KeyRange& range) { return range.Contains(row.first); };
      if (std::ranges::any_of(spec_.ranges, holds)) rows_.emplace_back(row);
    }
    if (spec_.reversed) std::ranges::reverse(rows_);
  }

  Status Next(const CallContext& context, RowBatch& batch) override {
    std::unique_lock lock(cluster_.mutex_);
    STELE_RETURN_IF_ERROR(cluster_.Enter(node_, lock, context.timeout));
    batch = {.names = Names()};
    pieces_.clear();
    for (auto left = 1 + cluster_.random_() % 8; left > 0 && !batch.last; --left) {
      batch.last = next_ == rows_.size() || spec_.row_limit == 0 || spec_.cell_limit == 0;
      if (batch.last) break;
      auto& [key, values] = rows_[next_];
      if (!cluster_.Serves(node_, KeyRange::Only(key))) return NotHere();
      const bool is_partial = Take(key, values, batch);
      if (is_partial) break;
      ++next_;
    }
    // As a node does, it may report on a tablet and then fail.
    if (mode_ == ScanMode::kExplain && !spec_.ranges.empty()) {
      batch.reports.push_back({.rows = {spec_.ranges.front().start, spec_.ranges.back().end},
                               .costs = {.rows_examined = batch.counted_rows}});
    }
    batch.row_offset_left = spec_.row_offset;
    batch.cell_offset_left = spec_.cell_offset;
    return {};
  }

 private:
  // Returns whether it left some of the row for later.
  bool Take(const std::string& key, std::vector<std::string>& values, RowBatch& batch) {
    if (spec_.row_offset > 0) {
      --spec_.row_offset;
      return false;
    }
    const size_t skipped = std::min<size_t>(spec_.cell_offset, values.size());
    spec_.cell_offset -= skipped;
    std::span<const std::string> kept = std::span(values).subspan(skipped);
    kept = kept.first(std::min<size_t>(kept.size(), spec_.cell_limit));
    if (kept.empty()) return false;
    const bool partial = spec_.partial_rows && kept.size() > 1;
    if (partial) kept = kept.first(1);
    spec_.row_limit -= partial ? 0 : 1;
    spec_.cell_limit -= kept.size();
    if (mode_ != ScanMode::kRows) {
      ++batch.counted_rows;
      batch.counted_cells += kept.size();
    } else {
      batch.rows.push_back({key, pieces_.emplace_back(Piece(kept)), partial});
    }
    values.erase(values.begin(), values.begin() + static_cast<ptrdiff_t>(skipped + kept.size()));
    return partial;
  }

  FakeCluster& cluster_;
  const int node_;
  ScanSpec spec_;
  const ScanMode mode_;
  std::vector<std::pair<std::string, std::vector<std::string>>> rows_;
  size_t next_ = 0;
  std::deque<std::string> pieces_;
};

class FakeCluster::Node final : public Peer, public DataService {
 public:
  Node(FakeCluster& cluster, int number) : cluster_(cluster), number_(number) {}

  DataService& hosted() override { return *this; }

  Result<std::string> ClusterId() override {
    const std::lock_guard lock(cluster_.mutex_);
    if (own().cluster.empty()) return Fail(Code::kUnavailable, "it has not joined");
    return own().cluster;
  }

  Result<std::vector<Location>> Locate(TableId table, const std::optional<std::string>& row,
                                       Duration timeout) override {
    std::unique_lock lock(cluster_.mutex_);
    State& state = cluster_.state_;
    ++own().locates;
    state.most_locating = std::max(state.most_locating, ++state.locating);
    const Status entered = cluster_.Enter(number_, lock, timeout);
    --state.locating;
    STELE_RETURN_IF_ERROR(entered);
    if (table != kTable) return NoTable();
    const Tablets tablets = own().view.value_or(state.tablets);
    auto end = row ? tablets.upper_bound(*row) : tablets.end();
    auto first = std::prev(end);
    std::ranges::advance(first, -kNeighbours, tablets.begin());
    std::ranges::advance(end, kNeighbours, tablets.end());
    std::vector<Location> locations;
    while (first != end) {
      const auto& [start, owner] = *first++;
      locations.push_back({locations.size() + 1,
                           {start, first == tablets.end() ? "" : first->first},
                           owner == kNobody ? "" : state.nodes[owner].address});
    }
    return locations;
  }

  Status Operate(const TabletOrder& order, Duration timeout) override {
    std::unique_lock lock(cluster_.mutex_);
    cluster_.state_.orders.push_back(order);
    return order.kind == TabletOrder::Kind::kWarm ? Status()
                                                  : cluster_.Enter(number_, lock, timeout);
  }
  Result<std::vector<std::string>> PinnedFiles(NodeId node, Duration /*timeout*/) override {
    return std::vector{fmt::format("file of {}", node)};
  }
  Result<std::vector<TabletInfo>> HostedTablets(NodeId node, TableId table,
                                                Duration /*timeout*/) override {
    return std::vector<TabletInfo>{{.id = node, .bytes = table}};
  }

  Status Get(const CallContext& context, TableId table, std::span<const std::string_view> keys,
             const ScanSpec& /*spec*/, std::span<Row> rows) override {
    std::unique_lock lock(cluster_.mutex_);
    STELE_RETURN_IF_ERROR(Admit(context, table, lock));
    for (size_t i = 0; i < keys.size(); ++i) {
      if (!cluster_.Serves(number_, KeyRange::Only(keys[i]))) return NotHere();
      const auto found = cluster_.state_.rows.find(std::string(keys[i]));
      const bool exists = found != cluster_.state_.rows.end();
      Fill(rows[i], keys[i], exists ? found->second : std::vector<std::string>());
    }
    return {};
  }
  void Prefetch(TableId /*table*/, std::span<const std::string_view> /*keys*/) override {}

  Result<std::unique_ptr<RowStream>> Scan(TableId /*table*/, ScanSpec spec,
                                          ScanMode mode) override {
    return std::make_unique<Stream>(cluster_, number_, std::move(spec), mode);
  }

  Result<WriteReply> Write(const CallContext& context, const WriteRequest& request) override {
    router::Awaited<Result<WriteReply>> reply;
    STELE_RETURN_IF_ERROR(StartWrite(context, request, reply.Setter()));
    return reply.Take();
  }

  Status StartWrite(const CallContext& context, const WriteRequest& request,
                    WriteCallback done) override {
    STELE_RETURN_IF_ERROR(CheckWrite(request).status());
    std::unique_lock lock(cluster_.mutex_);
    State& state = cluster_.state_;
    if (!context.may_block && cluster_.Chance()) return WouldBlock();
    STELE_RETURN_IF_ERROR(Admit(context, request.table, lock));
    state.last_rows = request.rows.data();
    state.retries += request.is_retry ? 1 : 0;
    Result<WriteReply> reply = Fail(Code::kOutcomeUnknown, "the connection broke");
    if (cluster_.Chance()) {
      const auto copy = std::make_shared<router::RequestCopy>();
      cluster_.late_.emplace_back([this, copy, kept = copy->Keep(request)] {
        static_cast<void>(cluster_.Apply(kNobody, kept));
      });
    } else if (auto applied = cluster_.Apply(number_, request);
               !own().loses_replies && !cluster_.Chance()) {
      reply = std::move(applied);
    }
    cluster_.changed_.notify_all();
    const auto answer = [done = std::move(done), reply] { done(reply); };
    if (state.holds_replies) {
      state.held.emplace_back(answer);
    } else if (cluster_.random_() % 2 == 0) {
      cluster_.repliers_.Post(answer);
    } else {
      lock.unlock();
      answer();
    }
    return {};
  }

  Result<TxnReply> Transact(const CallContext& context, const TxnRequest& request) override {
    router::Awaited<Result<TxnReply>> reply;
    STELE_RETURN_IF_ERROR(StartTransact(context, request, reply.Setter()));
    return reply.Take();
  }

  Status StartTransact(const CallContext& context, const TxnRequest& request,
                       TxnCallback done) override {
    std::unique_lock lock(cluster_.mutex_);
    State& state = cluster_.state_;
    STELE_RETURN_IF_ERROR(Admit(context, kTable, lock));
    state.steps.emplace_back(number_, request);
    Result<TxnReply> reply = TxnReply{.fate = state.fate};
    for (const TxnItem& item : request.items) {
      if (request.step == TxnStep::kCommit || request.step == TxnStep::kStamp) break;
      const KeyRange rows = item.end ? KeyRange{item.row, *item.end} : KeyRange::Only(item.row);
      const Status verdict = rows.Contains("changed") ? Fail(Code::kConflict, "changed") : Status();
      reply->outcomes.push_back({.status = cluster_.Serves(number_, rows) ? verdict : NotHere(),
                                 .tablet = static_cast<TabletId>(number_)});
    }
    if (state.step_replies_to_lose > 0) {
      --state.step_replies_to_lose;
      reply = Fail(Code::kOutcomeUnknown, "the connection broke");
    }
    const auto answer = [done = std::move(done), reply] { done(reply); };
    state.holds_replies ? void(state.held.emplace_back(answer)) : cluster_.repliers_.Post(answer);
    cluster_.changed_.notify_all();
    return {};
  }

 private:
  NodeState& own() { return cluster_.state_.nodes[number_]; }

  Status Admit(const CallContext& context, TableId table, std::unique_lock<std::mutex>& lock) {
    if (!context.may_block && own().paused) return WouldBlock();
    ++own().data_calls;
    STELE_RETURN_IF_ERROR(cluster_.Enter(number_, lock, context.timeout));
    return table == kTable ? Status() : NoTable();
  }

  FakeCluster& cluster_;
  const int number_;
};

FakeCluster::FakeCluster(int nodes, uint64_t seed) : random_(seed) {
  for (int number = 0; number < nodes; ++number) {
    state_.nodes.push_back({.address = fmt::format("node{}", number)});
    nodes_.push_back(std::make_shared<Node>(*this, number));
  }
}

FakeCluster::~FakeCluster() = default;

std::shared_ptr<Peer> FakeCluster::Reach(const std::string& address) {
  const std::lock_guard lock(mutex_);
  return nodes_.at(std::ranges::find(state_.nodes, address, &NodeState::address) -
                   state_.nodes.begin());
}

Peer& FakeCluster::node(int number) { return *nodes_.at(number); }

FakeCluster::State FakeCluster::Seen() {
  const std::lock_guard lock(mutex_);
  return state_;
}

void FakeCluster::Change(const std::function<void(State&)>& change) {
  const std::lock_guard lock(mutex_);
  change(state_);
  changed_.notify_all();
}

bool FakeCluster::Await(const std::function<bool(const State&)>& condition) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, std::chrono::seconds(60), [&] { return condition(state_); });
}

void FakeCluster::DeliverLateWrites() {
  const std::lock_guard lock(mutex_);
  for (const auto& deliver : std::exchange(late_, {})) deliver();
}

bool FakeCluster::Chance() { return random_() % 100 < state_.turmoil; }

void FakeCluster::Reshape() {
  Tablets& tablets = state_.tablets;
  // One node goes on telling of the old shape, until the next change.
  for (NodeState& node : state_.nodes) node.view.reset();
  state_.nodes[random_() % nodes_.size()].view = tablets;
  const std::string row = fmt::format("r{:02}", random_() % 100);
  const auto tablet = std::prev(tablets.upper_bound(row));
  const auto change = random_() % 3;
  if (change == 0) {
    tablets.emplace(row, tablet->second);
  } else if (change == 1 && tablet != tablets.begin()) {
    tablets.erase(tablet);
  } else {
    tablet->second = static_cast<int>(random_() % nodes_.size());
  }
}

bool FakeCluster::Serves(int node, const KeyRange& rows) const {
  if (node == kNobody) return true;
  const Tablets& tablets = state_.tablets;
  const auto end = rows.end.empty() ? tablets.end() : tablets.lower_bound(rows.end);
  return rows.IsEmpty() ||
         std::all_of(std::prev(tablets.upper_bound(rows.start)), end,
                     [node](const auto& tablet) { return tablet.second == node; });
}

Status FakeCluster::Enter(int node, std::unique_lock<std::mutex>& lock, Duration timeout) {
  NodeState& own = state_.nodes[node];
  ++own.waiting;
  changed_.notify_all();
  const bool runs = changed_.wait_for(lock, timeout, [&own] { return !own.paused; });
  --own.waiting;
  if (!runs) return Fail(Code::kDeadlineExceeded, "{} did not answer", own.address);
  if (Chance()) Reshape();
  return Chance() ? Fail(Code::kUnavailable, "not now") : own.failure;
}

Result<WriteReply> FakeCluster::Apply(int node, const WriteRequest& request) {
  WriteReply reply;
  if (request.delete_rows != nullptr) {
    if (!Serves(node, *request.delete_rows)) return NotHere();
    DeleteRange(request);
  }
  for (uint32_t index = 0; index < request.rows.size(); ++index) {
    const auto [row, operations] = request.rows[index];
    RowOutcome& outcome = reply.outcomes.emplace_back(RowOutcome{index});
    if (!Serves(node, KeyRange::Only(row))) {
      outcome.status = NotHere();
    } else if (operations == "bad") {
      outcome.status = Invalid("a bad mutation");
    } else {
      auto& [count, of_retry] =
          receipts_[{request.token, request.positions.empty() ? index : request.positions[index]}];
      if (count == 0 || !(request.is_retry || of_retry)) {
        std::vector<std::string>& values = state_.rows[std::string(row)];
        values.emplace_back(operations);
        count = values.size();
        of_retry = request.is_retry;
      }
      Fill(outcome.cells, row, std::vector{std::to_string(count)});
    }
  }
  return reply;
}

void FakeCluster::DeleteRange(const WriteRequest& request) {
  const auto receipts = range_receipts_.equal_range(request.token);
  std::erase_if(state_.rows, [&](const auto& row) {
    return request.delete_rows->Contains(row.first) &&
           std::none_of(receipts.first, receipts.second, [&](const auto& entry) {
             const auto& [covered, of_retry] = entry.second;
             return (request.is_retry || of_retry) && covered.Contains(row.first);
           });
  });
  range_receipts_.emplace(request.token, Receipt<KeyRange>{*request.delete_rows, request.is_retry});
}

std::vector<std::string> ValuesOf(const Row& row) {
  std::vector<std::string> values;
  for (const Cell& cell : row) values.emplace_back(cell.value);
  return values;
}

}  // namespace stele::test
