// A filter's parts are gathered into terms, which a cell must meet all of. A part that says nothing
// that an index could use is left out: that only finds more, and the filter has the last word.
#include "tablet/index_probes.h"

#include <algorithm>

#include "geometry/predicate.h"

namespace stele {
namespace {

using Kind = Filter::Kind;
using Node = CellFilter::Node;

// Past so many nodes and columns, a scan is left to do the work.
constexpr size_t kMaxSteps = 200'000;

// What every match of the pattern starts with.
std::string_view LiteralPrefix(std::string_view pattern) {
  if (!pattern.starts_with('^') || pattern.find('|') != std::string_view::npos) return {};
  pattern.remove_prefix(1);
  const auto is_one_of = [](char c, std::string_view some) { return some.find(c) != some.npos; };
  const auto is_literal = [&](char c) {
    return c >= ' ' && c <= '~' && !is_one_of(c, "\\^$.*+?()[]{}");
  };
  const auto count =
      static_cast<size_t>(std::ranges::find_if_not(pattern, is_literal) - pattern.begin());
  // Whatever else follows might make the last of them optional.
  const bool is_sure = count == pattern.size() || is_one_of(pattern[count], "$.[");
  return pattern.substr(0, is_sure ? count : std::max<size_t>(count, 1) - 1);
}

struct Terms {
  ColumnSpan columns;  // Whole families.
  KeyRange qualifiers;
  KeyRange values;
  const Node* shape = nullptr;
};

class Planner {
 public:
  Planner(const Selection& selection, const TableLayout& layout, bool whole_families)
      : nodes_(selection.filter().nodes()), layout_(layout), whole_families_(whole_families) {
    if (!selection.is_whole_row())
      spans_.assign(selection.spans().begin(), selection.spans().end());
    for (const FamilyLayout& family : layout.families()) {
      if (selection.is_whole_row()) spans_.push_back(ColumnSpan::Of(family.id));
    }
    std::ranges::sort(spans_, {}, [](const ColumnSpan& span) { return span.from.family; });
  }

  std::optional<std::vector<index::Probe>> Plan() && {
    if (!(nodes_.empty() ? Probe({}, true) : Cover(0, {}))) return std::nullopt;
    return std::move(probes_);
  }

 private:
  // These add probes and return true, or add none.
  bool Cover(size_t root, Terms terms) {
    std::vector<size_t> choices;
    Gather(root, terms, choices);
    if (Probe(terms, false)) return true;
    for (const size_t choice : choices) {
      const size_t before = probes_.size();
      size_t child = choice + 1;
      while (child < nodes_[choice].end && Cover(child, terms)) child = nodes_[child].end;
      if (child == nodes_[choice].end) return true;
      probes_.resize(before);
    }
    return Probe(terms, true);
  }

  bool Probe(const Terms& terms, bool by_qualifier) {
    const size_t before = probes_.size();
    auto span = std::ranges::lower_bound(spans_, terms.columns.from.family, {},
                                         [](const ColumnSpan& some) { return some.from.family; });
    for (; span != spans_.end() && span->from.family < terms.columns.to.family; ++span) {
      const KeyRange qualifiers = terms.qualifiers.Intersect(
          {std::string(span->from.qualifier), std::string(span->to.qualifier)});
      if (++steps_ <= kMaxSteps &&
          (qualifiers.IsEmpty() ||
           ProbeColumns(span->from.family, qualifiers, terms, by_qualifier))) {
        continue;
      }
      probes_.resize(before);
      return false;
    }
    return true;
  }

  bool ProbeColumns(FamilyId family, const KeyRange& qualifiers, const Terms& terms,
                    bool by_qualifier) {
    if (terms.shape != nullptr && ProbeShapes(family, *terms.shape)) return true;
    if (const index::Name name{family, index::Kind::kValue};
        !terms.values.IsAll() && layout_.HasIndex(name)) {
      std::optional<uint8_t> tag;
      if (qualifiers == KeyRange::Only(qualifiers.start)) tag = index::TagOf(qualifiers.start);
      if (!terms.values.IsEmpty()) probes_.push_back(index::Probe::OfKeys(name, terms.values, tag));
      return true;
    }
    const index::Name name{family, index::Kind::kQualifier};
    if (!by_qualifier || !layout_.HasIndex(name) || (qualifiers.IsAll() && !whole_families_)) {
      return false;
    }
    probes_.push_back(index::Probe::OfKeys(name, qualifiers, std::nullopt));
    return true;
  }

  bool ProbeShapes(FamilyId family, const Node& test) {
    const uint32_t dimensions = layout_.FindFamily(family)->shape_dimensions;
    if (dimensions == 0) return false;
    const index::Name name{family, index::Kind::kSpatial, static_cast<uint8_t>(dimensions)};
    if (test.source->kind == Kind::kNotAShape) {
      if (static_cast<uint32_t>(test.source->number) != dimensions) return false;
      probes_.push_back(index::Probe::OfBox(name, index::BoxOfMisfits(dimensions)));
      return true;
    }
    const std::span<const geometry::Bounds> windows = test.shape->windows();
    if (!windows.empty() && windows.front().dimensions != dimensions) return false;
    for (const geometry::Bounds& window : windows) {
      probes_.push_back(index::Probe::OfBox(name, index::BoxOf(window)));
    }
    return true;
  }

  // `choices` gets the nodes that any one child can satisfy.
  void Gather(size_t at, Terms& terms, std::vector<size_t>& choices) {
    ++steps_;
    const Node& node = nodes_[at];
    const auto narrow = [](KeyRange& range, const KeyRange& to) { range = range.Intersect(to); };
    switch (node.source->kind) {
      case Kind::kAll:
        for (size_t child = at + 1; child < node.end; child = nodes_[child].end) {
          Gather(child, terms, choices);
        }
        return;
      case Kind::kAny:
        return choices.push_back(at);
      case Kind::kFamilyIs:
        terms.columns = terms.columns.Intersect(node.bounds);
        return;
      case Kind::kQualifierIn:
        return narrow(terms.qualifiers, node.source->range);
      case Kind::kQualifierMatches:
        return narrow(terms.qualifiers, KeyRange::Prefix(LiteralPrefix(node.source->text)));
      case Kind::kValueIn:
        return narrow(terms.values, node.source->range);
      case Kind::kValueMatches:
        // It passes all counters, but those have no index for this to mislead.
        return narrow(terms.values, KeyRange::Prefix(LiteralPrefix(node.source->text)));
      case Kind::kIntersects:
      case Kind::kWithin:
      case Kind::kWithinMetres:
      case Kind::kNotAShape:
        terms.shape = &node;
        return;
      default:
        return;
    }
  }

  const std::span<const Node> nodes_;
  const TableLayout& layout_;
  const bool whole_families_;
  std::vector<ColumnSpan> spans_;  // By family, and each within one.
  std::vector<index::Probe> probes_;
  size_t steps_ = 0;
};

}  // namespace

std::optional<std::vector<index::Probe>> ProbesFor(const Selection& selection,
                                                   const TableLayout& layout, bool whole_families) {
  if (selection.IsEverything()) return std::nullopt;
  return Planner(selection, layout, whole_families).Plan();
}

}  // namespace stele
