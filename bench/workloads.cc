#include "workloads.h"

#include <fmt/core.h>

#include <limits>
#include <stdexcept>

#include "meter.h"

namespace stele::bench {
namespace {

constexpr size_t kMaxOps = size_t{1} << 21;
constexpr size_t kMaxFullScans = 1000;
constexpr size_t kWarmingReads = 30'000;
constexpr size_t kCheckedUpdates = 100;
constexpr uint32_t kShortScanRows = 50;
constexpr double kNoTimeLimit = std::numeric_limits<double>::infinity();

// Calls `operation` with 0, 1 and so on, and returns how often. Reads the clock every `stride`.
template <typename Operation>
size_t Repeat(const Meter& meter, double seconds, size_t limit, size_t stride,
              Operation operation) {
  size_t done = 0;
  do {
    for (const size_t end = std::min(limit, done + stride); done < end; ++done) operation(done);
  } while (done < limit && meter.Seconds() < seconds);
  return done;
}

}  // namespace

std::string Workloads::Run(std::string_view name) {
  const uint32_t rows = data_.rows();
  if (name == "load") return Load(&Subject::Insert);
  if (name == "load-batched") return Load(&Subject::InsertBatched);
  if (name == "warm-all") return Read(Dataset::Shuffled(rows, random_()), kNoTimeLimit);
  if (name == "warm-zipfian") {
    return Read(data_.Zipfian(std::min<size_t>(kWarmingReads, rows), random_), kNoTimeLimit);
  }
  if (name == "read-uniform") return Read(Dataset::Uniform(kMaxOps, rows, random_), seconds_);
  if (name == "read-zipfian") return Read(data_.Zipfian(kMaxOps, random_), seconds_);
  if (name == "read-async") return ReadPipelined(&Subject::ReadAsync);
  if (name == "read-one-write") return ReadPipelined(&Subject::ReadInOneWrite);
  if (name == "scan-short") return ScanShort();
  if (name == "scan-full") return ScanFull();
  if (name == "update") return Update(/*sync=*/false);
  if (name == "update-sync") return Update(/*sync=*/true);
  if (name == "size") {
    return fmt::format(R"({{"stored_bytes": {}, "value_fraction": {}}})", subject_.StoredBytes(),
                       Dataset::CompressedFraction());
  }
  throw std::runtime_error(fmt::format("no workload '{}'; there are {}", name, kNames));
}

std::string Workloads::Load(void (Subject::*insert)(const Record&)) {
  const std::vector<uint32_t> order = Dataset::Shuffled(data_.rows(), /*seed=*/3);
  Record record;
  const Meter meter;
  for (const uint32_t row : order) {
    data_.Fill(row, record);
    (subject_.*insert)(record);
  }
  subject_.Settle();
  std::string report = meter.Report(order.size());
  Read({order.front(), order.back()}, kNoTimeLimit);
  return report;
}

std::string Workloads::Read(const std::vector<uint32_t>& rows, double seconds) {
  Tally tally;
  const Meter meter;
  const size_t done = Repeat(meter, seconds, rows.size(), 64,
                             [&](size_t i) { subject_.Read(data_.KeyOf(rows[i]), tally); });
  std::string report = meter.Report(done);
  Verify(tally, {rows.data(), done}, 1);
  return report;
}

std::string Workloads::ReadPipelined(void (Subject::*read)(std::span<const Key>, Tally&)) {
  const std::vector<uint32_t> rows = Dataset::Uniform(kMaxOps, data_.rows(), random_);
  std::array<Key, kPipelineDepth> keys;
  Tally tally;
  const Meter meter;
  const size_t rounds = Repeat(meter, seconds_, rows.size() / keys.size(), 1, [&](size_t round) {
    for (size_t i = 0; i < keys.size(); ++i) keys[i] = data_.KeyOf(rows[round * keys.size() + i]);
    (subject_.*read)(keys, tally);
  });
  std::string report = meter.Report(rounds * keys.size());
  Verify(tally, {rows.data(), rounds * keys.size()}, 1);
  return report;
}

std::string Workloads::ScanShort() {
  const std::vector<uint32_t> starts =
      Dataset::Uniform(kMaxOps, data_.rows() - kShortScanRows, random_);
  Tally tally;
  const Meter meter;
  const size_t done = Repeat(meter, seconds_, starts.size(), 8, [&](size_t i) {
    subject_.Scan(data_.KeyOf(starts[i]), data_.KeyOf(starts[i] + kShortScanRows), tally);
  });
  std::string report = meter.Report(done);
  Verify(tally, {starts.data(), done}, kShortScanRows);
  return report;
}

std::string Workloads::ScanFull() {
  Tally tally;
  const Meter meter;
  const size_t done =
      Repeat(meter, seconds_, kMaxFullScans, 1, [&](size_t /*i*/) { subject_.ScanAll(tally); });
  std::string report = meter.Report(done * data_.rows());
  Verify(tally, std::vector<uint32_t>(done, 0), data_.rows());
  return report;
}

std::string Workloads::Update(bool sync) {
  const std::vector<uint32_t> rows = Dataset::Uniform(kMaxOps, data_.rows(), random_);
  const Meter meter;
  const size_t done = Repeat(meter, seconds_, rows.size(), 64, [&](size_t i) {
    const size_t column = i % kQualifiers.size();
    subject_.Update(data_.KeyOf(rows[i]), column, Dataset::ValueOf(rows[i], column, ++last_stamp_),
                    sync);
  });
  std::string report = meter.Report(done);
  // Or the engine's background work would slow whatever is measured next.
  subject_.Settle();

  for (uint32_t age = 0; age < std::min(done, kCheckedUpdates); ++age) {
    const uint32_t row = rows[done - 1 - age];
    Tally tally;
    subject_.Read(data_.KeyOf(row), tally);
    Verify(tally, {&row, 1}, 1);
    if (tally.newest_stamp < last_stamp_ - age) throw std::runtime_error("an update was lost");
  }
  return report;
}

void Workloads::Verify(const Tally& tally, std::span<const uint32_t> starts,
                       uint32_t length) const {
  uint64_t expected = 0;
  for (const uint32_t start : starts) expected += data_.Checksum(start, start + length);
  if (tally.checksum != expected) throw std::runtime_error("the cells read are not those loaded");
}

}  // namespace stele::bench
