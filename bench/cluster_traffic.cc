#include "cluster_traffic.h"

#include <fmt/core.h>

#include <algorithm>
#include <iostream>
#include <stdexcept>

#include "row_tally.h"

namespace stele::bench {
namespace {

constexpr size_t kBatchRows = 100;
constexpr std::string_view kCounterRow = "counter";

int64_t ReadCounter(const Table& table) {
  const Row row = *table.Get(kCounterRow);
  const std::optional<Cell> cell = row.Find(kCounterFamily);
  return cell ? DecodeInt64(cell->value).value_or(-1) : 0;
}

}  // namespace

const Mutation& FillMutation(const Dataset& data, uint32_t row, Mutation& mutation) {
  mutation.Reset(data.KeyOf(row));
  for (size_t column = 0; column < kQualifiers.size(); ++column) {
    mutation.Put(kFamily, kQualifiers[column], Dataset::ValueOf(row, column));
  }
  return mutation;
}

Traffic::Traffic(Table table, const Dataset& data, Plan plan)
    : table_(std::move(table)),
      data_(data),
      plan_(std::move(plan)),
      counter_before_(plan_.kind == "increment" ? ReadCounter(table_) : 0),
      lanes_(plan_.threads) {
  for (uint32_t index = 0; index < plan_.threads; ++index) {
    lanes_[index].thread = std::thread([this, index] { Drive(index); });
  }
}

void Traffic::Drive(uint32_t index) {
  Lane& lane = lanes_[index];
  std::mt19937_64 random(index);
  std::vector<Mutation> batch(kBatchRows, Mutation(""));
  for (uint64_t turn = index; !stopping_; turn += plan_.threads) {
    // A thread that has fallen behind catches up, so the work offered does not depend on latency.
    if (plan_.calls_per_second > 0) {
      const double due = static_cast<double>(turn) / plan_.calls_per_second;
      std::this_thread::sleep_until(start_ + std::chrono::duration<double>(due));
    }
    const Clock::time_point start = Clock::now();
    const Status status = Call(lane, random, batch);
    lane.millis.push_back(std::chrono::duration<float, std::milli>(Clock::now() - start).count());
    if (!status.ok() && lane.failures++ == 0) std::cerr << status.ToString() + '\n';
  }
}

Status Traffic::Call(Lane& lane, std::mt19937_64& random, std::vector<Mutation>& batch) {
  const auto pick = [&] { return static_cast<uint32_t>(random() % plan_.rows); };
  if (plan_.kind == "increment")
    return table_.Increment(kCounterRow, kCounterFamily, "", 1).status();
  if (plan_.kind == "batch") {
    for (Mutation& mutation : batch) FillMutation(data_, pick(), mutation);
    for (const Status& status : table_.ApplyBatch(batch)) {
      if (!status.ok()) return status;
    }
    return {};
  }
  const uint32_t row = pick();
  if (plan_.kind == "put" || (plan_.kind == "mixed" && lane.millis.size() % 2 == 0)) {
    return table_.Apply(FillMutation(data_, row, batch.front())).status();
  }
  const Result<Row> found = table_.Get(data_.KeyOf(row));
  if (!found.ok()) return found.status();
  Tally tally;
  TallyRow(*found, tally);
  if (tally.checksum != data_.Checksum(row, row + 1)) ++lane.wrong_answers;
  return {};
}

void Traffic::Join() {
  stopping_ = true;
  for (Lane& lane : lanes_) {
    if (lane.thread.joinable()) lane.thread.join();
  }
}

std::string Traffic::Stop() {
  Join();
  const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
  std::vector<float> millis;
  uint64_t failures = 0;
  for (const Lane& lane : lanes_) {
    if (lane.wrong_answers > 0) throw std::runtime_error("a get gave a wrong answer");
    millis.insert(millis.end(), lane.millis.begin(), lane.millis.end());
    failures += lane.failures;
  }
  if (millis.empty()) throw std::runtime_error("no call was made");
  if (plan_.kind == "increment" && failures == 0 &&
      ReadCounter(table_) != counter_before_ + std::ssize(millis)) {
    throw std::runtime_error("the counter is not the number of its increments");
  }
  std::ranges::sort(millis);
  return fmt::format(
      R"({{"ops": {}, "seconds": {}, "failures": {}, "p50_ms": {}, "p99_ms": {}, "max_ms": {}}})",
      millis.size(), seconds, failures, millis[millis.size() / 2], millis[millis.size() * 99 / 100],
      millis.back());
}

}  // namespace stele::bench
