// Well-known binary (OGC 06-103r4, section 8) and PostGIS's extended form, as bytes or in hex.
//
//   geometry:  order, 1 byte (0 is big-endian) | type, 4 | SRID, 4, if flagged | body
//   body:      a point, or a count, 4, and that many points, rings or geometries
#include <bit>
#include <optional>

#include "base/coding.h"
#include "base/text.h"
#include "geometry/sink.h"

namespace stele::geometry {
namespace {

constexpr uint32_t kHasZ = 0x8000'0000;
constexpr uint32_t kHasM = 0x4000'0000;
constexpr uint32_t kHasSrid = 0x2000'0000;
constexpr uint32_t kLastIsoType = 17;
constexpr size_t kCountBytes = 4;
constexpr size_t kHeaderBytes = 5;

class WkbReader {
 public:
  WkbReader(std::string_view value, Sink& sink)
      : begin_(value.data()), at_(begin_), end_(begin_ + value.size()), sink_(sink) {}

  bool Read() {
    if (Geometry(0, std::nullopt) &&
        (at_ == end_ || sink_.Refuse("there are bytes after the shape"))) {
      return sink_.Finish();
    }
    return sink_.Locate("WKB", "byte", static_cast<size_t>(at_ - begin_) + 1);
  }

 private:
  bool Geometry(size_t depth, std::optional<Type> required) {
    Type type{};
    if (!Header(type)) return false;
    if (required && type != *required) return sink_.Refuse("a member is of the wrong type");
    if (type == Type::kLineString) return Path(PartKind::kLine);
    if (type == Type::kPoint) {
      if (!Has(point_bytes_)) return false;
      const Point point = TakePoint();
      if (std::isnan(point.x) && std::isnan(point.y)) return true;  // POINT EMPTY.
      return sink_.Add(point) && sink_.End(PartKind::kPoint);
    }
    if (type == Type::kCollection && !sink_.Descend(depth)) return false;
    uint32_t count = 0;
    if (!Count(kCountBytes, count)) return false;
    for (uint32_t i = 0; i < count; ++i) {
      const bool ok = type == Type::kPolygon ? Path(i == 0 ? PartKind::kShell : PartKind::kHole)
                      : type == Type::kCollection ? Geometry(depth + 1, std::nullopt)
                                                  : Geometry(depth, MemberOf(type));
      if (!ok) return false;
    }
    return true;
  }

  bool Header(Type& type) {
    if (!Has(kHeaderBytes)) return false;
    if (*at_ != 0 && *at_ != 1) return sink_.Refuse("the byte order is neither 0 nor 1");
    swapped_ = (*at_++ == 1) != (std::endian::native == std::endian::little);
    const uint32_t word = TakeWord();
    const uint32_t code = word & ~(kHasZ | kHasM | kHasSrid);
    const uint32_t base = code % 1000;
    const uint32_t extras = code / 1000;  // 1 for Z, 2 for M, 3 for both.
    if (base == 0 || base > static_cast<uint32_t>(Type::kCollection) || extras > 3) {
      at_ -= sizeof word;
      const bool known = base != 0 && base <= kLastIsoType && extras <= 3;
      return sink_.Refuse(known ? kUnsupportedType : "unknown type", std::to_string(code));
    }
    type = static_cast<Type>(base);
    const bool z = (word & kHasZ) != 0 || (extras & 1) != 0;
    const bool m = (word & kHasM) != 0 || (extras & 2) != 0;
    point_bytes_ = sizeof(double) * (2 + size_t{z} + size_t{m});
    if ((word & kHasSrid) == 0) return true;
    if (!Has(sizeof word)) return false;
    at_ += sizeof word;
    return true;
  }

  bool Path(PartKind kind) {
    uint32_t count = 0;
    if (!Count(point_bytes_, count)) return false;
    for (; count > 0; --count) {
      if (!sink_.Add(TakePoint())) return false;
    }
    return sink_.End(kind);
  }

  bool Count(size_t least_item_bytes, uint32_t& count) {
    if (!Has(kCountBytes)) return false;
    count = TakeWord();
    if (uint64_t{count} * least_item_bytes <= left()) return true;
    at_ -= kCountBytes;
    return sink_.Refuse("a count is more than the bytes left can hold", std::to_string(count));
  }

  size_t left() const { return static_cast<size_t>(end_ - at_); }
  bool Has(size_t bytes) { return bytes <= left() || sink_.Refuse("the bytes end too soon"); }

  uint32_t TakeWord() {
    const auto word = LoadFixed<uint32_t>(at_);
    at_ += sizeof word;
    return swapped_ ? __builtin_bswap32(word) : word;
  }

  double DoubleAt(const char* at) const {
    const auto bits = LoadFixed<uint64_t>(at);
    return std::bit_cast<double>(swapped_ ? __builtin_bswap64(bits) : bits);
  }

  Point TakePoint() {
    const char* const at = std::exchange(at_, at_ + point_bytes_);
    return {DoubleAt(at), DoubleAt(at + sizeof(double))};
  }

  const char* const begin_;
  const char* at_;
  const char* const end_;
  Sink& sink_;
  // From the latest header. A collection has nothing of its own after its first member.
  bool swapped_ = false;
  size_t point_bytes_ = 0;
};

constexpr uint8_t kNotHex = 0xFF;
constexpr auto kHexDigits = [] {
  std::array<uint8_t, 256> digits{};
  digits.fill(kNotHex);
  for (uint8_t i = 0; i < 10; ++i) digits['0' + i] = i;
  for (uint8_t i = 0; i < 6; ++i) digits['a' + i] = digits['A' + i] = 10 + i;
  return digits;
}();

}  // namespace

bool ReadWkb(std::string_view value, Sink& sink) { return WkbReader(value, sink).Read(); }

bool ReadHexWkb(std::string_view value, size_t start, Sink& sink) {
  while (value.size() > start && IsBlank(value.back())) value.remove_suffix(1);
  const auto digit = [&](size_t at) { return kHexDigits[static_cast<uint8_t>(value[at])]; };
  for (size_t at = start; at < value.size(); ++at) {
    if (digit(at) != kNotHex) continue;
    sink.Refuse("expected a hex digit", value.substr(at, 1));
    return sink.Locate("hex WKB", "byte", at + 1);
  }
  if ((value.size() - start) % 2 != 0) {
    sink.Refuse("the number of digits is odd");
    return sink.Locate("hex WKB");
  }
  const size_t size = (value.size() - start) / 2;
  std::array<char, 512> small;
  std::string large(size > small.size() ? size : 0, '\0');
  char* const bytes = large.empty() ? small.data() : large.data();
  for (size_t i = 0; i < size; ++i) {
    bytes[i] = static_cast<char>(digit(start + 2 * i) << 4 | digit(start + 2 * i + 1));
  }
  return ReadWkb({bytes, size}, sink);
}

}  // namespace stele::geometry
