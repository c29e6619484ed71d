// The rows that every engine stores. All of it is computed from a row's number.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <random>
#include <string_view>
#include <vector>

namespace stele::bench {

inline constexpr size_t kKeyBytes = 16;
inline constexpr size_t kValueBytes = 100;
inline constexpr std::array<std::string_view, 10> kQualifiers = {
    "field0", "field1", "field2", "field3", "field4",
    "field5", "field6", "field7", "field8", "field9"};

// The finalizer of SplitMix64.
inline uint64_t Mix(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

template <size_t kSize>
struct Bytes {
  std::array<char, kSize> data;

  operator std::string_view() const { return {data.data(), kSize}; }
};
using Key = Bytes<kKeyBytes>;
using Value = Bytes<kValueBytes>;

struct Record {
  Key key;
  std::array<Value, kQualifiers.size()> values;
};

// Sums up what a read returned. It touches both ends of each key, qualifier and value, which
// proves that the cell arrived at little cost beside that of the fastest scan.
struct Tally {
  uint64_t checksum = 0;
  uint32_t newest_stamp = 0;

  void AddRow(std::string_view key) { checksum += Ends<uint64_t>(key); }
  void AddCell(std::string_view qualifier, std::string_view value) {
    checksum += Ends<uint32_t>(qualifier) * Ends<uint64_t>(value);
    newest_stamp = std::max(newest_stamp, Load<uint32_t>(value, kStampOffset));
  }

  // Where a value holds the number of the update that wrote it, outside the checksum.
  static constexpr size_t kStampOffset = 8;

 private:
  template <typename Word>
  static Word Load(std::string_view bytes, size_t offset) {
    Word word = 0;
    if (bytes.size() >= sizeof word && offset <= bytes.size() - sizeof word) {
      std::memcpy(&word, bytes.data() + offset, sizeof word);
    }
    return word;
  }
  template <typename Word>
  static uint64_t Ends(std::string_view bytes) {
    return Load<Word>(bytes, 0) * uint64_t{3} + Load<Word>(bytes, bytes.size() - sizeof(Word)) +
           bytes.size();
  }
};

class Dataset {
 public:
  explicit Dataset(uint32_t rows);

  uint32_t rows() const { return static_cast<uint32_t>(shuffled_.size()); }
  // Keys rise with the row's number, and rows() gives a key above them all.
  Key KeyOf(uint32_t row) const;
  static Value ValueOf(uint32_t row, size_t column, uint32_t stamp = 0);
  void Fill(uint32_t row, Record& record) const;

  // What a Tally of the rows from `first` up to `end` must come to.
  uint64_t Checksum(uint32_t first, uint32_t end) const { return sums_[end] - sums_[first]; }
  // The size of a block of values after LZ4, as a fraction of the size before.
  static double CompressedFraction();

  // Row numbers in random order.
  static std::vector<uint32_t> Shuffled(uint32_t rows, uint64_t seed);
  static std::vector<uint32_t> Uniform(size_t count, uint32_t end, std::mt19937_64& random);
  // With exponent 0.99, and the popular rows scattered over the table.
  std::vector<uint32_t> Zipfian(size_t count, std::mt19937_64& random) const;

 private:
  std::vector<uint32_t> shuffled_;
  uint64_t key_step_;
  std::vector<uint64_t> sums_;
};

}  // namespace stele::bench
