#include "tablet/selection.h"

#include <algorithm>

#include "base/errors.h"

namespace stele {
namespace {

// Sorted and apart. Nothing stands for the whole row.
using Spans = std::optional<std::vector<ColumnSpan>>;

// Past this, a filter is simply tried on every cell.
constexpr size_t kMaxFilterSpans = 100'000;

void Normalize(std::vector<ColumnSpan>& spans) {
  std::erase_if(spans, [](const ColumnSpan& span) { return span.IsEmpty(); });
  std::sort(spans.begin(), spans.end(),
            [](const ColumnSpan& a, const ColumnSpan& b) { return a.from < b.from; });
  size_t kept = 0;
  for (const ColumnSpan& span : spans) {
    if (kept > 0 && span.from < spans[kept - 1].to) {
      spans[kept - 1] = spans[kept - 1].Hull(span);
    } else {
      spans[kept++] = span;
    }
  }
  spans.resize(kept);
}

Spans Intersect(Spans a, Spans b) {
  if (!a) return b;
  if (!b) return a;
  std::vector<ColumnSpan> both;
  for (auto x = a->begin(), y = b->begin(); x != a->end() && y != b->end();) {
    if (const ColumnSpan span = x->Intersect(*y); !span.IsEmpty()) both.push_back(span);
    ++(x->to < y->to ? x : y);
  }
  return both;
}

// Where the filter can pass a cell, in any row. REQUIRES: it has compiled.
Spans Reach(const Filter& filter, const TableLayout& layout, size_t& spans_made) {
  if (spans_made > kMaxFilterSpans) return std::nullopt;
  std::vector<ColumnSpan> spans;
  switch (filter.kind) {
    case Filter::Kind::kAll: {
      Spans common;
      for (const Filter& child : filter.children) {
        common = Intersect(std::move(common), Reach(child, layout, spans_made));
      }
      return common;
    }
    case Filter::Kind::kAny:
      for (const Filter& child : filter.children) {
        const Spans of_child = Reach(child, layout, spans_made);
        if (!of_child) return std::nullopt;
        spans.insert(spans.end(), of_child->begin(), of_child->end());
      }
      break;
    case Filter::Kind::kFamilyIs:
      spans.push_back(ColumnSpan::Of((*layout.FamilyNamed(filter.text))->id));
      break;
    case Filter::Kind::kQualifierIn:
      for (const FamilyLayout& family : layout.families()) {
        spans.push_back(ColumnSpan::Of(family.id, filter.range));
      }
      spans_made += spans.size();
      break;
    default:
      return std::nullopt;
  }
  Normalize(spans);
  return spans;
}

}  // namespace

Status Selection::Compile(std::span<const Columns> columns, const Filter& filter, FamilyOrder order,
                          const TableLayout& layout, FilterBudget& budget) {
  if (!columns.empty()) {
    std::vector<ColumnSpan>& spans = spans_.emplace();
    for (const Columns& some : columns) {
      STELE_ASSIGN_OR_RETURN(const FamilyLayout* family, layout.FamilyNamed(some.family));
      spans.push_back(ColumnSpan::Of(family->id, some.qualifiers));
    }
    Normalize(spans);
    const auto is_whole = [](const ColumnSpan& span, const FamilyLayout& family) {
      const ColumnSpan whole = ColumnSpan::Of(family.id);
      return span.from == whole.from && span.to == whole.to;
    };
    if (std::ranges::equal(spans, layout.families(), is_whole)) spans_.reset();
  }
  if (!filter.PassesEverything()) {
    STELE_RETURN_IF_ERROR(filter_.Compile(filter, layout, budget));
    size_t spans_made = 0;
    spans_ = Intersect(std::move(spans_), Reach(filter, layout, spans_made));
  }
  narrows_columns_ = spans_.has_value();
  if (order == FamilyOrder::kByName &&
      !std::ranges::is_sorted(layout.families(), {}, &FamilyLayout::name)) {
    std::vector<ColumnSpan> spans;
    if (spans_) {
      spans = std::move(*spans_);
    } else {
      for (const FamilyLayout& family : layout.families()) {
        spans.push_back(ColumnSpan::Of(family.id));
      }
    }
    std::ranges::stable_sort(spans, {}, [&layout](const ColumnSpan& span) {
      return layout.FindFamily(span.from.family)->name;
    });
    spans_ = std::move(spans);
  }
  return {};
}

}  // namespace stele
