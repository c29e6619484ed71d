#include "bulkjob/tally.h"

#include "base/hash.h"

namespace stele::bulkjob {
namespace {

constexpr uint64_t kPrime = (uint64_t{1} << 61) - 1;
constexpr uint64_t kBase = 0x1e3779b97f4a7c15;

uint64_t MultiplyAdd(uint64_t a, uint64_t b, uint64_t c) {
  return static_cast<uint64_t>((static_cast<__uint128_t>(a) * b + c) % kPrime);
}

uint64_t BaseToThe(uint64_t exponent) {
  uint64_t power = 1;
  for (uint64_t square = kBase; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) power = MultiplyAdd(power, square, 0);
    square = MultiplyAdd(square, square, 0);
  }
  return power;
}

}  // namespace

void Tally::Append(const records::Record& record) {
  ++records;
  bytes += record.row.size() + record.cells.size();
  digest = MultiplyAdd(digest, kBase, Hash(record.cells, Hash(record.row)));
}

void Tally::Append(const Tally& later) {
  records += later.records;
  bytes += later.bytes;
  digest = MultiplyAdd(digest, BaseToThe(later.records), later.digest);
}

}  // namespace stele::bulkjob
