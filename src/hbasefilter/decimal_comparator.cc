// BigDecimalComparator. A number is stored as:  scale, 4 bytes | unscaled, in two's complement
// Both are big-endian, and it stands for unscaled / 10^scale.
#include <openssl/bn.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "hbasefilter/comparison.h"

namespace stele::hbasefilter {
namespace {

constexpr size_t kScaleBytes = 4;
constexpr size_t kMaxBytes = 4096;  // Nearly 10,000 digits.
constexpr int64_t kMaxSmallShift = 18;

__extension__ using Wide = __int128;
using Big = std::unique_ptr<BIGNUM, decltype(&BN_free)>;

template <typename T>
int Order(T a, T b) {
  return a < b ? -1 : static_cast<int>(a > b);
}

struct Decimal {
  static bool Fits(std::string_view bytes) {
    return bytes.size() > kScaleBytes && bytes.size() <= kMaxBytes;
  }
  // REQUIRES: Fits(bytes).
  explicit Decimal(std::string_view bytes)
      : scale(static_cast<int32_t>(__builtin_bswap32(LoadFixed<uint32_t>(bytes.begin())))),
        unscaled(bytes.substr(kScaleBytes)) {}

  bool is_negative() const { return (unscaled.front() & 0x80) != 0; }
  int Sign() const {
    if (is_negative()) return -1;
    return unscaled.find_first_not_of('\0') != std::string_view::npos;
  }
  bool is_small() const { return unscaled.size() <= sizeof(int64_t); }
  Wide SmallShifted(int64_t digits) const {
    Wide number = is_negative() ? -1 : 0;
    for (const char byte : unscaled) number = number * 256 + static_cast<uint8_t>(byte);
    for (; digits > 0; --digits) number *= 10;
    return number;
  }
  Big Magnitude() const {
    std::basic_string<unsigned char> bytes(unscaled.begin(), unscaled.end());
    if (is_negative()) std::ranges::transform(bytes, bytes.begin(), std::bit_not<unsigned char>());
    Big number(BN_bin2bn(bytes.data(), static_cast<int>(bytes.size()), nullptr), BN_free);
    STELE_CHECK(number != nullptr && BN_add_word(number.get(), is_negative() ? 1 : 0) == 1);
    return number;
  }

  int64_t scale;
  std::string_view unscaled;
};

void Shift(BIGNUM* number, int64_t digits) {
  constexpr int64_t kStep = 9;
  for (; digits >= kStep; digits -= kStep) STELE_CHECK(BN_mul_word(number, 1'000'000'000) == 1);
  for (; digits > 0; --digits) STELE_CHECK(BN_mul_word(number, 10) == 1);
}

int Compare(const Decimal& a, const Decimal& b) {
  const int sign = a.Sign();
  if (sign != b.Sign() || sign == 0) return Order(sign, b.Sign());
  const int64_t shift = b.scale - a.scale;  // Of `a`, to bring it to the scale of `b`.
  if (a.is_small() && b.is_small() && std::abs(shift) <= kMaxSmallShift) {
    return Order(a.SmallShifted(shift), b.SmallShifted(-shift));
  }
  const Big x = a.Magnitude();
  const Big y = b.Magnitude();
  // Lengths settle it unless they are close, so no shift is longer than the numbers are.
  const double more_bits =
      BN_num_bits(x.get()) - BN_num_bits(y.get()) + static_cast<double>(shift) * std::log2(10.0);
  if (std::abs(more_bits) > 2) return more_bits > 0 ? sign : -sign;
  Shift(x.get(), shift);
  Shift(y.get(), -shift);
  return sign * BN_cmp(x.get(), y.get());
}

class DecimalComparator final : public Comparator {
 public:
  DecimalComparator(std::string_view given, Reading& reading) : given_(given), reading_(reading) {}

  int CompareTo(std::string_view stored) override {
    if (Decimal::Fits(stored)) return Compare(given_, Decimal(stored));
    reading_.Fail(Invalid("BigDecimalComparator needs {} to {} bytes, but met {} in row {}",
                          kScaleBytes + 1, kMaxBytes, stored.size(), Quoted(reading_.row)));
    return 0;
  }
  Natures natures() const override { return kMayFail; }

 private:
  const Decimal given_;
  Reading& reading_;
};

}  // namespace

Result<ComparatorPtr> MakeDecimalComparator(std::string_view given, Reading& reading) {
  if (!Decimal::Fits(given)) {
    return Invalid("BigDecimalComparator needs {} to {} bytes, but was given {}", kScaleBytes + 1,
                   kMaxBytes, given.size());
  }
  return ComparatorPtr(std::make_unique<DecimalComparator>(given, reading));
}

}  // namespace stele::hbasefilter
