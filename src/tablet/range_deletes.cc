#include "tablet/range_deletes.h"

#include <algorithm>
#include <set>

namespace stele {

RangeDeletes::RangeDeletes(std::vector<RangeDelete> deletes) : deletes_(std::move(deletes)) {
  struct Edge {
    std::string_view row;
    Sequence sequence;
    bool opens;
  };
  std::vector<Edge> edges;
  for (const RangeDelete& range : deletes_) {
    weight_ += WeightOf(range.rows.start, range.rows.end);
    edges.push_back({range.rows.start, range.sequence, true});
    if (!range.rows.end.empty()) edges.push_back({range.rows.end, range.sequence, false});
  }
  std::ranges::sort(edges, {}, &Edge::row);
  std::multiset<Sequence> open;
  for (auto edge = edges.begin(); edge != edges.end();) {
    const std::string_view start = edge->row;
    for (; edge != edges.end() && edge->row == start; ++edge) {
      if (edge->opens) {
        open.insert(edge->sequence);
      } else {
        open.erase(open.find(edge->sequence));
      }
    }
    if (open.empty()) continue;
    fragments_.push_back({start, edge == edges.end() ? "" : edge->row, *open.rbegin()});
  }
}

std::vector<RangeDelete> RangeDeletes::Through(Sequence sequence) const {
  return {deletes_.begin(),
          std::ranges::upper_bound(deletes_, sequence, {}, &RangeDelete::sequence)};
}

std::vector<KeyRange> RangeDeletes::RowsAfter(Sequence sequence) const {
  std::vector<KeyRange> ranges;
  for (const Fragment& fragment : fragments_) {
    if (fragment.floor <= sequence) continue;
    if (ranges.empty() || ranges.back().end != fragment.start) {
      ranges.emplace_back().start = fragment.start;
    }
    ranges.back().end = fragment.end;
  }
  return ranges;
}

const RangeDeletes::Fragment* RangeDeletes::Find(std::string_view row) const {
  const auto after = std::ranges::upper_bound(fragments_, row, {}, &Fragment::start);
  if (after == fragments_.begin()) return nullptr;
  const Fragment& fragment = *(after - 1);
  return fragment.end.empty() || row < fragment.end ? &fragment : nullptr;
}

}  // namespace stele
