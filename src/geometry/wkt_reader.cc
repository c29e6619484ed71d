// Well-known text (OGC 06-103r4, section 7), PostGIS's extensions to it, and boxes.
#include <charconv>

#include "base/text.h"
#include "geometry/sink.h"

namespace stele::geometry {
namespace {

constexpr std::pair<std::string_view, Type> kWktTypes[] = {
    {"POINT", Type::kPoint},
    {"LINESTRING", Type::kLineString},
    {"POLYGON", Type::kPolygon},
    {"MULTIPOINT", Type::kMultiPoint},
    {"MULTILINESTRING", Type::kMultiLineString},
    {"MULTIPOLYGON", Type::kMultiPolygon},
    {"GEOMETRYCOLLECTION", Type::kCollection},
};

constexpr std::string_view kUnsupported[] = {
    "CIRCULARSTRING", "COMPOUNDCURVE",     "CURVEPOLYGON", "MULTICURVE",
    "MULTISURFACE",   "POLYHEDRALSURFACE", "TRIANGLE",     "TIN",
};

char Upper(char letter) { return static_cast<char>(letter & ~0x20); }
bool EndsNumber(char c) { return IsBlank(c) || c == ',' || c == ')'; }

class WktReader {
 public:
  WktReader(std::string_view value, size_t start, Sink& sink)
      : begin_(value.data()), at_(begin_ + start), end_(begin_ + value.size()), sink_(sink) {}

  bool Read() {
    return Value() || sink_.Locate(format_, "byte", static_cast<size_t>(at_ - begin_) + 1);
  }

 private:
  bool Value() {
    if (Upper(Peek()) == 'S' && TakeWord("SRID") && !Srid()) return false;
    if (Upper(Peek()) == 'B' && (TakeWord("BOX3D") || TakeWord("BOX"))) return Box();
    return Tagged(0) && AtEnd() && sink_.Finish();
  }

  bool Srid() {
    if (!Expect('=', "expected '='")) return false;
    Take('-');
    if (!IsDigit(Peek())) return Unexpected("expected the number of an SRID");
    while (at_ < end_ && IsDigit(*at_)) ++at_;
    return Expect(';', "expected ';'");
  }

  bool Box() {
    format_ = "BOX";
    Bounds box{.empty = false};
    if (!Expect('(', "expected '('") || !Corner(box.low, box.dimensions)) return false;
    box.high = box.low;
    if (Take(',')) {
      uint32_t dimensions = 0;
      if (!Corner(box.high, dimensions)) return false;
      if (Peek() == ',') return Unexpected("a box has two corners, as in BOX(0 0, 2 1)");
      if (dimensions != box.dimensions) return sink_.Refuse("the corners differ in dimensions");
    }
    return Expect(')', "expected ')'") && AtEnd() && sink_.FinishAsBox(box);
  }

  bool Corner(std::array<double, kMaxDimensions>& corner, uint32_t& count) {
    static_assert(kMaxDimensions == 8);
    count = 0;
    do {
      if (count == kMaxDimensions) return sink_.Refuse("a box has at most 8 dimensions");
      if (!Number(corner[count++])) return false;
    } while (MoreNumbers());
    return true;
  }

  bool Tagged(size_t depth) {
    const char initial = Upper(Peek());
    for (const auto& [name, type] : kWktTypes) {
      if (name[0] == initial && TakeType(name)) return Body(type, depth);
    }
    for (const std::string_view name : kUnsupported) {
      if (TakeType(name)) return sink_.Refuse(kUnsupportedType, name);
    }
    return Unexpected(depth == 0 ? "expected a shape in WKT, WKB or GeoJSON, or a BOX"
                                 : "expected a type such as POINT");
  }

  // The name, and any Z, M or ZM, with or without a space between.
  bool TakeType(std::string_view name) {
    if (!StartsWith(name)) return false;
    const char* const start = std::exchange(at_, at_ + name.size());
    const bool joined = at_ < end_ && IsLetter(*at_);
    ordinates_ = Peek() == '(' ? 0 : TakeWord("ZM") ? 4 : TakeWord("Z") || TakeWord("M") ? 3 : 0;
    if (!joined || ordinates_ != 0) return true;
    at_ = start;
    return false;
  }

  bool Body(Type type, size_t depth) {
    if (type == Type::kCollection && !sink_.Descend(depth)) return false;
    switch (type) {
      case Type::kPoint:
        if (!Take('(')) return Empty();
        return Position() && Expect(')', "expected ')'") && sink_.End(PartKind::kPoint);
      case Type::kLineString:
        return Path(PartKind::kLine);
      case Type::kPolygon:
        return List([this, kind = PartKind::kShell]() mutable {
          return Path(std::exchange(kind, PartKind::kHole));
        });
      case Type::kMultiPoint:
        return List([&] {
          if (Peek() == '(' || Upper(Peek()) == 'E') return Body(Type::kPoint, depth);
          return Position() && sink_.End(PartKind::kPoint);
        });
      case Type::kCollection:
        return List([&] { return Tagged(depth + 1); });
      default:
        return List([&] { return Body(MemberOf(type), depth); });
    }
  }

  template <typename Item>
  bool List(Item item) {
    if (!Take('(')) return Empty();
    do {
      if (!item()) return false;
    } while (Take(','));
    return Expect(')', "expected ',' or ')'");
  }

  bool Empty() { return TakeWord("EMPTY") || Unexpected("expected '(' or EMPTY"); }

  bool Path(PartKind kind) {
    return List([&] { return Position(); }) && sink_.End(kind);
  }

  bool Position() {
    Point point{};
    if (!Number(point.x) || !Number(point.y)) return false;
    int ordinates = 2;
    for (double ignored = 0; MoreNumbers(); ++ordinates) {
      if (ordinates == 4) return Unexpected("expected ',' or ')'");
      if (!Number(ignored)) return false;
    }
    // Without this, a missing comma would silently drop a point.
    if (ordinates_ == 0) ordinates_ = ordinates;
    if (ordinates != ordinates_) {
      return sink_.Refuse("a point has more or fewer coordinates than its type or its neighbours");
    }
    return sink_.Add(point);
  }

  bool MoreNumbers() {
    const char next = Peek();
    return at_ < end_ && next != ',' && next != ')';
  }

  bool Number(double& number) {
    Peek();
    return ShortDecimal(number) || AnyNumber(number);
  }

  // Most numbers are like this, and it is several times quicker. The digits and the power of ten
  // are both exact as doubles, so their quotient is rounded correctly.
  bool ShortDecimal(double& number) {
    static constexpr double kPowers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                         1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    const bool negative = at_ < end_ && *at_ == '-';
    const char* at = at_ + (negative ? 1 : 0);
    uint64_t digits = 0;
    const auto take_digits = [&] {
      const char* const start = at;
      for (; at < end_ && IsDigit(*at); ++at) digits = digits * 10 + (*at - '0');
      return static_cast<size_t>(at - start);
    };
    const size_t whole = take_digits();
    size_t decimals = 0;
    if (at < end_ && *at == '.') {
      ++at;
      decimals = take_digits();
    }
    if (whole == 0 || whole + decimals >= std::size(kPowers)) return false;
    if (at == end_ || !EndsNumber(*at)) return false;
    const double magnitude = static_cast<double>(static_cast<int64_t>(digits)) / kPowers[decimals];
    number = negative ? -magnitude : magnitude;
    at_ = at;
    return true;
  }

  bool AnyNumber(double& number) {
    const bool plus = Peek() == '+' && end_ - at_ > 1 && at_[1] != '-';
    const auto [stop, error] = std::from_chars(at_ + (plus ? 1 : 0), end_, number);
    if (error == std::errc::result_out_of_range) return Unexpected("a number is out of range");
    if (error != std::errc() || (stop < end_ && !EndsNumber(*stop))) {
      return Unexpected("expected a number");
    }
    at_ = stop;
    return true;
  }

  // Skips white space. Zero at the end.
  char Peek() {
    while (at_ < end_ && IsBlank(*at_)) ++at_;
    return at_ < end_ ? *at_ : '\0';
  }

  bool Take(char c) {
    if (Peek() != c) return false;
    ++at_;
    return true;
  }

  bool StartsWith(std::string_view word) const {
    return static_cast<size_t>(end_ - at_) >= word.size() &&
           std::equal(word.begin(), word.end(), at_,
                      [](char a, char b) { return a == b || (IsLetter(a) && a == Upper(b)); });
  }

  bool TakeWord(std::string_view word) {
    Peek();
    if (!StartsWith(word)) return false;
    const char* const stop = at_ + word.size();
    if (stop < end_ && IsLetter(*stop)) return false;
    at_ = stop;
    return true;
  }

  bool Expect(char c, const char* reason) { return Take(c) || Unexpected(reason); }

  bool AtEnd() {
    Peek();
    return at_ == end_ || Unexpected("there is text after the shape");
  }

  bool Unexpected(const char* reason) {
    constexpr size_t kShownBytes = 24;
    if (at_ == end_) return sink_.Refuse("the text ends too soon");
    return sink_.Refuse(reason, std::string_view(at_, end_).substr(0, kShownBytes));
  }

  const char* const begin_;
  const char* at_;
  const char* const end_;
  Sink& sink_;
  const char* format_ = "WKT";
  int ordinates_ = 0;  // Of each point since the last type, once known.
};

}  // namespace

bool ReadWkt(std::string_view value, size_t start, Sink& sink) {
  return WktReader(value, start, sink).Read();
}

}  // namespace stele::geometry
