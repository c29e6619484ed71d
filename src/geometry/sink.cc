#include "geometry/sink.h"

#include "base/errors.h"

namespace stele::geometry {

void Sink::Keep(PartKind kind, uint32_t count) {
  std::vector<Point>& points = shape_->points;
  const auto begin = static_cast<uint32_t>(points.size() - count);
  if (kind == PartKind::kLine &&
      std::all_of(points.begin() + begin, points.end(), [&](Point p) { return p == first_; })) {
    kind = PartKind::kPoint;
    points.resize(begin + 1);
  }
  shape_->parts.push_back({kind, begin, static_cast<uint32_t>(points.size())});
}

bool Sink::FinishAsBox(const Bounds& box) {
  for (uint32_t axis = 0; axis < box.dimensions; ++axis) {
    const double low = box.low[axis];
    const double high = box.high[axis];
    if (!(std::isfinite(low) || (allows_open_sides_ && low == -kInfinity)) ||
        !(std::isfinite(high) || (allows_open_sides_ && high == kInfinity))) {
      return Refuse(kNotFinite);
    }
    if (low <= high) continue;
    return Refuse(box.dimensions == 2 && axis == 0
                      ? "the first corner of a box must be the lower on every axis; split one that "
                        "crosses the antimeridian into two"
                      : "the first corner of a box must be the lower on every axis");
  }
  bounds_ = box;
  if (shape_ == nullptr || box.dimensions != 2) return true;
  const auto [low, high] = Rectangle::Of(box);
  first_ = low;
  if (low.x == high.x || low.y == high.y) {
    shape_->points = {low, high};
    Keep(PartKind::kLine, 2);
  } else {
    shape_->points = {low, {high.x, low.y}, high, {low.x, high.y}, low};
    Keep(PartKind::kShell, 5);
  }
  return true;
}

bool Sink::Refuse(const char* reason, std::string_view subject) {
  constexpr size_t kMaxSubjectBytes = 100;
  refusal_.reason = reason;
  refusal_.subject = subject.substr(0, kMaxSubjectBytes);
  return false;
}

bool Sink::Locate(const char* format, const char* unit, size_t position) {
  refusal_.format = format;
  refusal_.unit = unit;
  refusal_.position = position;
  return false;
}

Status Sink::Error() const {
  const auto& [format, reason, subject, unit, position] = refusal_;
  return Invalid("{}{}: {}{}", format ? fmt::format("bad {}", format) : "not a shape",
                 unit ? fmt::format(" at {} {}", unit, position) : "", reason,
                 subject.empty() ? "" : ": " + Quoted(subject));
}

}  // namespace stele::geometry
