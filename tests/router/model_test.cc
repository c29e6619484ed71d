// Random calls, while tablets split, merge and move and messages are refused, lost and delayed,
// give the answers of a plain map.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <random>
#include <thread>

#include "router/routed.h"
#include "support/assertions.h"

namespace stele::test {
namespace {

using Rows = FakeCluster::Rows;
using Found = std::vector<std::pair<std::string, std::vector<std::string>>>;

Found Select(const Rows& rows, const ScanSpec& spec) {
  Found found;
  for (const auto& row : rows) {
    const auto holds = [&row](const KeyRange& range) { return range.Contains(row.first); };
    if (spec.ranges.empty() || std::ranges::any_of(spec.ranges, holds)) found.emplace_back(row);
  }
  if (spec.reversed) std::ranges::reverse(found);
  Found kept;
  uint64_t cells = 0;
  for (size_t i = spec.row_offset; i < found.size(); ++i) {
    const auto& [key, values] = found[i];
    for (const std::string& value : values) {
      if (cells++ < spec.cell_offset) continue;
      if (spec.cell_limit != 0 && cells > spec.cell_offset + spec.cell_limit) break;
      if (kept.empty() || kept.back().first != key) kept.push_back({key, {}});
      kept.back().second.push_back(value);
    }
  }
  if (spec.row_limit != 0 && kept.size() > spec.row_limit) kept.resize(spec.row_limit);
  return kept;
}

class History {
 public:
  explicit History(uint64_t seed) : random_(seed), routed_(seed, {"node0", "node1", "node2"}) {
    routed_.Place({{"", 0}, {"r15", 1}, {"r30", 2}, {"r45", 0}, {"r60", 1}, {"r75", 2}});
    routed_.cluster.Change([](FakeCluster::State& state) { state.turmoil = 6; });
  }

  void Step() {
    const auto choice = Below(20);
    if (choice < 8) {
      WriteBatch();
    } else if (choice < 9) {
      DeleteRange();
    } else if (choice < 12) {
      Get();
    } else if (choice < 13) {
      routed_.cluster.DeliverLateWrites();
    } else {
      Scan(choice < 17 ? ScanMode::kRows : choice < 19 ? ScanMode::kCount : ScanMode::kExplain);
    }
    ASSERT_EQ(routed_.cluster.Seen().rows, model_);
  }

 private:
  uint64_t Below(uint64_t bound) { return random_() % bound; }
  uint64_t Sometimes(uint64_t bound) { return Below(3) == 0 ? Below(bound) : 0; }
  std::string Key() { return fmt::format("r{:02}", Below(100)); }
  KeyRange Range() { return {Below(5) == 0 ? "" : Key(), Below(5) == 0 ? "" : Key()}; }

  // `spoil` ruins the request's memory, as a caller of StartWrite may.
  Result<WriteReply> Send(const WriteRequest& request, const std::function<void()>& spoil) {
    if (Below(2) == 0) return routed_.router->Write({}, request);
    router::Awaited<Result<WriteReply>> reply;
    Status status = routed_.router->StartWrite({.may_block = false}, request, reply.Setter());
    if (status.code() == Code::kWouldBlock) {
      status = routed_.router->StartWrite({}, request, reply.Setter());
    }
    STELE_RETURN_IF_ERROR(status);
    spoil();
    return reply.Take();
  }

  void WriteBatch() {
    std::vector<std::string> bytes;
    std::vector<std::string> expected;
    for (auto left = Below(3) == 0 ? 1 : Below(20); left > 0; --left) {
      const std::string row = !bytes.empty() && Below(4) == 0 ? bytes.front() : Key();
      const std::string value = Below(20) == 0 ? "bad" : std::to_string(random_());
      bytes.insert(bytes.end(), {row, value});
      if (value != "bad") model_[row].push_back(value);
      expected.push_back(value == "bad" ? "a bad mutation" : std::to_string(model_[row].size()));
    }
    std::vector<RowWrite> rows;
    for (size_t i = 0; i < bytes.size(); i += 2) rows.push_back({bytes[i], bytes[i + 1]});
    const Result<WriteReply> reply = Send({.table = kTable, .rows = rows}, [&] {
      for (std::string& text : bytes) std::ranges::fill(text, '?');
      std::ranges::fill(rows, RowWrite());
    });
    ASSERT_OK(reply);
    std::vector<std::string> results;
    for (const RowOutcome& outcome : reply->outcomes) {
      ASSERT_EQ(outcome.index, results.size());
      results.emplace_back(outcome.status.ok() ? ValuesOf(outcome.cells).at(0)
                                               : std::string(outcome.status.message()));
    }
    ASSERT_EQ(results, expected);
  }

  void DeleteRange() {
    KeyRange range = Range();
    std::erase_if(model_, [&range](const auto& row) { return range.Contains(row.first); });
    ASSERT_OK(Send({.table = kTable, .delete_rows = &range}, [&range] { range = {}; }));
  }

  void Get() {
    std::vector<std::string> keys(Below(12));
    std::ranges::generate(keys, [this] { return Key(); });
    const std::vector<std::string_view> views(keys.begin(), keys.end());
    std::vector<Row> rows(keys.size());
    ASSERT_OK(routed_.router->Get({}, kTable, views, {}, rows));
    for (size_t i = 0; i < keys.size(); ++i) {
      ASSERT_EQ(rows[i].key(), keys[i]);
      ASSERT_EQ(ValuesOf(rows[i]),
                model_.contains(keys[i]) ? model_.at(keys[i]) : std::vector<std::string>());
    }
  }

  void Scan(ScanMode mode) {
    ScanSpec spec{.ranges = std::vector<KeyRange>(Below(4)),
                  .reversed = Below(2) == 0,
                  .row_offset = Sometimes(25),
                  .cell_offset = Sometimes(40),
                  .row_limit = Sometimes(30),
                  .cell_limit = Sometimes(50)};
    std::ranges::generate(spec.ranges, [this] { return Range(); });
    // The nodes take no notice of it, but it makes the scan a query.
    spec.row_conditions.resize(Below(2));
    const auto stream = routed_.router->Scan(kTable, spec, mode).value();
    Found found;
    std::pair<uint64_t, uint64_t> counts;
    uint64_t reported_rows = 0;
    for (RowBatch batch; !batch.last;) {
      ASSERT_OK(stream->Next({}, batch));
      for (const TabletReport& report : batch.reports) reported_rows += report.costs.rows_examined;
      counts = {counts.first + batch.counted_rows, counts.second + batch.counted_cells};
      for (const RowBatch::Item& item : batch.rows) {
        Row row;
        RowAccess::SetNames(row, batch.names);
        RowAccess::Borrow(row, item.key, item.cells, item.partial);
        found.emplace_back(item.key, ValuesOf(row));
      }
    }
    const Found expected = Select(model_, spec);
    ASSERT_EQ(reported_rows, mode == ScanMode::kExplain ? expected.size() : 0);
    if (mode == ScanMode::kRows) {
      ASSERT_EQ(found, expected);
    } else {
      uint64_t cells = 0;
      for (const auto& row : expected) cells += row.second.size();
      ASSERT_EQ(counts, std::pair(expected.size(), cells));
    }
  }

  std::mt19937_64 random_;
  Routed routed_;
  Rows model_;
};

// Most of a history's time goes in waiting to try again, so several run at once.
TEST(Model, RoutedCallsGiveTheAnswersOfOneNode) {
  constexpr uint64_t kThreads = 8;
  const uint64_t seeds = std::getenv("STELE_TEST_FULL") != nullptr ? 800 : 32;
  std::vector<std::jthread> threads;
  for (uint64_t first = 1; first <= kThreads; ++first) {
    threads.emplace_back([first, seeds] {
      for (uint64_t seed = first; seed <= seeds; seed += kThreads) {
        History history(seed);
        for (int step = 0; step < 200 && !HasFailure(); ++step) {
          SCOPED_TRACE(testing::Message() << "seed " << seed << ", step " << step);
          history.Step();
        }
      }
    });
  }
}

}  // namespace
}  // namespace stele::test
