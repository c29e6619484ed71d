#include "bigtablefilter/region.h"

#include <algorithm>
#include <optional>

namespace stele::bigtablefilter {
namespace {

constexpr size_t kMaxBoxes = 2048;

bool EndsFirst(const Box& a, const Box& b) {
  return b.end.empty() || (!a.end.empty() && a.end < b.end);
}

std::optional<Box> Common(const Box& a, const Box& b) {
  const Box both{a.family != nullptr ? a.family : b.family, std::max(a.start, b.start),
                 EndsFirst(a, b) ? a.end : b.end};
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

bool Region::MayOverlap(std::span<const Region> regions) {
  struct Owned {
    const Box* box;
    const Region* owner;
    bool Meets(const Owned& other) const {
      return owner != other.owner && Common(*box, *other.box);
    }
  };
  std::vector<Owned> all;
  for (const Region& region : regions) {
    for (const Box& box : region.boxes_) all.push_back({&box, &region});
    if (all.size() > kMaxBoxes) return true;
  }
  const auto family = [](const Owned& one) {
    return one.box->family == nullptr ? std::optional<std::string_view>() : *one.box->family;
  };
  std::ranges::sort(all, {},
                    [&](const Owned& one) { return std::pair(family(one), one.box->start); });
  const auto named = std::ranges::find_if(all, [](const Owned& one) { return one.box->family; });
  // Within a family, a box that meets any before it shows in the one of them that ends last.
  for (auto next = all.begin(), furthest = next; next != all.end(); ++next) {
    const auto meets = [next](const Owned& other) { return next->Meets(other); };
    if (meets(*furthest) || (next >= named && std::any_of(all.begin(), named, meets))) return true;
    if (family(*next) != family(*furthest) || EndsFirst(*furthest->box, *next->box))
      furthest = next;
  }
  return false;
}

bool Region::IsAll() const {
  return boxes_.size() == 1 && boxes_[0].family == nullptr && boxes_[0].start.empty() &&
         boxes_[0].end.empty();
}

}  // namespace stele::bigtablefilter
