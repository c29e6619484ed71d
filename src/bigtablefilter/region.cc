#include "bigtablefilter/region.h"

#include <algorithm>
#include <optional>

namespace stele::bigtablefilter {
namespace {

constexpr size_t kMaxBoxes = 2048;

std::optional<Box> Common(const Box& a, const Box& b) {
  const bool a_ends_first = b.end.empty() || (!a.end.empty() && a.end < b.end);
  const Box both{a.family != nullptr ? a.family : b.family, std::max(a.start, b.start),
                 a_ends_first ? a.end : b.end};
  if (!both.end.empty() && both.start >= both.end) return std::nullopt;
  if (b.family != nullptr && *both.family != *b.family) return std::nullopt;
  return both;
}

}  // namespace

Region::Region(const ByteSet& set) : is_exact_(set.is_exact()) {
  const std::vector<KeyRange>& ranges = set.ranges();
  if (ranges.size() > kMaxBoxes) {
    boxes_ = {{nullptr, ranges.front().start, ranges.back().end}};
    is_exact_ = false;
    return;
  }
  for (const KeyRange& range : ranges) boxes_.push_back({nullptr, range.start, range.end});
}

void Region::Intersect(const Region& other) {
  const bool is_too_big = boxes_.size() * other.boxes_.size() > kMaxBoxes;
  is_exact_ = is_exact_ && other.is_exact_ && !is_too_big;
  if (is_too_big || other.IsAll()) return;
  std::vector<Box> common;
  for (const Box& a : boxes_) {
    for (const Box& b : other.boxes_) {
      if (const std::optional<Box> both = Common(a, b)) common.push_back(*both);
    }
  }
  boxes_ = std::move(common);
}

void Region::Unite(const Region& other) {
  const bool is_too_big = boxes_.size() + other.boxes_.size() > kMaxBoxes;
  is_exact_ = is_exact_ && other.is_exact_ && !is_too_big;
  if (is_too_big || IsAll() || other.IsAll()) {
    boxes_.assign(1, Box());
  } else {
    boxes_.insert(boxes_.end(), other.boxes_.begin(), other.boxes_.end());
  }
}

bool Region::Overlaps(const Region& other) const {
  return std::ranges::any_of(boxes_, [&other](const Box& a) {
    return std::ranges::any_of(other.boxes_,
                               [&a](const Box& b) { return Common(a, b).has_value(); });
  });
}

bool Region::IsAll() const {
  return boxes_.size() == 1 && boxes_[0].family == nullptr && boxes_[0].start.empty() &&
         boxes_[0].end.empty();
}

}  // namespace stele::bigtablefilter
