#include "dataset.h"

#include <lz4.h>

#include <cmath>
#include <limits>
#include <numeric>
#include <string>

namespace stele::bench {

Dataset::Dataset(uint32_t rows)
    : shuffled_(Shuffled(rows, /*seed=*/1)),
      key_step_(std::numeric_limits<uint64_t>::max() / rows),
      sums_{0} {
  Tally tally;
  for (uint32_t row = 0; row < rows; ++row) {
    tally.AddRow(KeyOf(row));
    for (size_t column = 0; column < kQualifiers.size(); ++column) {
      tally.AddCell(kQualifiers[column], ValueOf(row, column));
    }
    sums_.push_back(tally.checksum);
  }
}

Key Dataset::KeyOf(uint32_t row) const {
  Key key;
  uint64_t number = row * key_step_;
  for (size_t i = kKeyBytes; i-- > 0; number >>= 4) key.data[i] = "0123456789abcdef"[number & 15];
  return key;
}

Value Dataset::ValueOf(uint32_t row, size_t column, uint32_t stamp) {
  // Noise, then the same again.
  constexpr size_t kHalf = kValueBytes / 2;
  std::array<uint64_t, kHalf / sizeof(uint64_t) + 1> noise;
  uint64_t state = (row * kQualifiers.size() + column) * noise.size();
  for (uint64_t& word : noise) word = Mix(++state);
  noise[Tally::kStampOffset / sizeof(uint64_t)] = stamp;
  Value value;
  for (char* half : {value.data.data(), value.data.data() + kHalf}) {
    std::memcpy(half, noise.data(), kHalf);
  }
  return value;
}

void Dataset::Fill(uint32_t row, Record& record) const {
  record.key = KeyOf(row);
  for (size_t column = 0; column < kQualifiers.size(); ++column) {
    record.values[column] = ValueOf(row, column);
  }
}

double Dataset::CompressedFraction() {
  constexpr int kBlockBytes = 8192;
  std::string block;
  for (uint32_t row = 0; block.size() < kBlockBytes; ++row) block += ValueOf(row, 0);
  std::array<char, LZ4_COMPRESSBOUND(kBlockBytes)> out;
  return LZ4_compress_default(block.data(), out.data(), kBlockBytes, out.size()) /
         double{kBlockBytes};
}

std::vector<uint32_t> Dataset::Shuffled(uint32_t rows, uint64_t seed) {
  std::vector<uint32_t> order(rows);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), std::mt19937_64(seed));
  return order;
}

std::vector<uint32_t> Dataset::Uniform(size_t count, uint32_t end, std::mt19937_64& random) {
  std::vector<uint32_t> picks(count);
  std::uniform_int_distribution<uint32_t> any(0, end - 1);
  for (uint32_t& pick : picks) pick = any(random);
  return picks;
}

std::vector<uint32_t> Dataset::Zipfian(size_t count, std::mt19937_64& random) const {
  // Systematic sampling: walk the cumulative weights at even steps, then shuffle the result.
  std::vector<double> cumulative(rows());
  double total = 0;
  for (uint32_t rank = 0; rank < rows(); ++rank) {
    cumulative[rank] = total += std::pow(rank + 1.0, -0.99);
  }
  std::vector<uint32_t> picks(count);
  const double step = total / static_cast<double>(count);
  double point = std::uniform_real_distribution<double>(0, step)(random);
  uint32_t rank = 0;
  for (uint32_t& pick : picks) {
    while (rank + 1 < rows() && cumulative[rank] < point) ++rank;
    pick = shuffled_[rank];
    point += step;
  }
  std::shuffle(picks.begin(), picks.end(), random);
  return picks;
}

}  // namespace stele::bench
