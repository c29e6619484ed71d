// FilterList. AND drops as much as any of its filters would, and OR as little. Unless the tree
// skips freely, hints combine only with each other, as they do in HBase.
#include <algorithm>

#include "hbasefilter/compiler.h"

namespace stele::hbasefilter {
namespace {

// Whether `a` covers less than `b`.
bool IsNearer(const Verdict& a, const Verdict& b, bool reversed) {
  if (a.reach != b.reach) return a.reach < b.reach;
  if (a.reach == Reach::kToTimestamp) return a.timestamp > b.timestamp;
  return a.reach == Reach::kToRow && reversed ? a.target > b.target : a.target < b.target;
}

class List : public FilterNode {
 public:
  List(std::vector<NodePtr> children, Setting setting)
      : FilterNode(0),
        children_(std::move(children)),
        reading_(setting.reading),
        reversed_(setting.reversed) {
    for (const NodePtr& child : children_) natures_ |= child->natures();
  }

  void Revise(std::vector<Cell>& cells) final {
    for (const NodePtr& child : children_) child->Revise(cells);
  }

 protected:
  const std::vector<NodePtr> children_;
  const Reading& reading_;
  const bool reversed_;
};

class AndList final : public List {
 public:
  AndList(std::vector<NodePtr> children, Setting setting) : List(std::move(children), setting) {
    NoteDone();
  }

  // A hinting filter that lets the row in overrules the others, so as to be asked for its hint.
  bool RejectsRow(std::string_view row) override {
    bool rejected = false;
    bool hint_awaits = false;
    for (const NodePtr& child : children_) {
      if (child->done()) return true;
      const bool rejects = child->RejectsRow(row);
      rejected = rejected || rejects;
      hint_awaits = hint_awaits || (!rejects && child->is_hinting());
      done_ = done_ || child->done();
    }
    return rejected && !hint_awaits;
  }

  Verdict Judge(const Cell& cell) override {
    Verdict all = Verdict::Keep();
    for (const NodePtr& child : children_) {
      if (all.keep) {
        const Verdict one = child->done() ? Verdict::Drop(Reach::kFamily) : child->Judge(cell);
        Add(one, all);
        all.keep = one.keep;
      } else if (child->is_hinting() || IsWorthAsking(*child)) {
        const Verdict one = child->Judge(cell);
        if (one.is_hint || (reading_.skips_freely && !one.keep)) Add(one, all);
      }
      done_ = done_ || child->done();
    }
    return all;
  }

  void Transform(std::string_view& value) override {
    for (const NodePtr& child : children_) child->Transform(value);
  }
  bool Vetoes() override {
    const bool vetoes = std::ranges::any_of(children_, &FilterNode::Vetoes);
    NoteDone();
    return vetoes;
  }
  void Reset() override {
    for (const NodePtr& child : children_) child->Reset();
    NoteDone();
  }

 private:
  void NoteDone() { done_ = Is(kStops) && std::ranges::any_of(children_, &FilterNode::done); }

  // Of a filter that HBase would not ask, such as an inner list of prefixes.
  bool IsWorthAsking(const FilterNode& child) const {
    return reading_.skips_freely && child.Is(kHintsRows) && !child.Is(kMayFail | kSlow);
  }

  void Add(const Verdict& one, Verdict& all) const {
    const bool by_reach = reading_.skips_freely || one.is_hint == all.is_hint;
    if (by_reach ? IsNearer(all, one, reversed_) : one.is_hint) all = one;
  }
};

class OrList final : public List {
 public:
  OrList(std::vector<NodePtr> children, Setting setting)
      : List(std::move(children), setting), verdicts_(children_.size()) {
    NoteDone();
  }

  bool RejectsRow(std::string_view row) override {
    bool rejected = true;
    for (const NodePtr& child : children_) {
      if (!child->done() && !child->RejectsRow(row)) rejected = false;
    }
    NoteDone();
    return rejected;
  }

  Verdict Judge(const Cell& cell) override {
    const bool same_family = is_in_row_ && cell.family == family_;
    const bool same_column = same_family && cell.qualifier == qualifier_;
    const Verdict* nearest = nullptr;
    bool keep = false;
    size_t asked = 0;
    size_t hints = 0;
    for (size_t i = 0; i < children_.size(); ++i) {
      Verdict& one = verdicts_[i];
      one.keep = false;
      if (children_[i]->done()) continue;
      // A filter is not shown what it would have had skipped.
      if (!is_in_row_ || !Covers(one, cell, same_family, same_column)) {
        one = children_[i]->Judge(cell);
      }
      keep = keep || one.keep;
      ++asked;
      hints += one.is_hint ? 1 : 0;
      if (nearest == nullptr || IsNearer(one, *nearest, reversed_)) nearest = &one;
    }
    is_in_row_ = true;
    if (!same_family) family_ = cell.family;
    if (!same_column) qualifier_ = cell.qualifier;
    NoteDone();

    if (nearest == nullptr) return Verdict::Drop();
    if (hints > 0 && hints < asked && !reading_.skips_freely) return {.keep = keep};
    Verdict any = *nearest;
    any.keep = keep;
    any.is_hint = any.is_hint && !keep;
    return any;
  }

  void Transform(std::string_view& value) override {
    for (size_t i = 0; i < children_.size(); ++i) {
      if (verdicts_[i].keep) children_[i]->Transform(value);
    }
  }
  bool Vetoes() override {
    const bool vetoes = std::ranges::all_of(children_, &FilterNode::Vetoes);
    NoteDone();
    return vetoes;
  }
  void Reset() override {
    for (const NodePtr& child : children_) child->Reset();
    is_in_row_ = false;
    NoteDone();
  }

 private:
  void NoteDone() { done_ = std::ranges::all_of(children_, &FilterNode::done); }

  // Whether a verdict that covered the previous cell of the row covers this one.
  static bool Covers(const Verdict& verdict, const Cell& cell, bool same_family, bool same_column) {
    switch (verdict.reach) {
      case Reach::kCell:
        return false;
      case Reach::kToTimestamp:
        return same_column && cell.timestamp > verdict.timestamp;
      case Reach::kColumn:
        return same_column;
      case Reach::kToQualifier:
        return same_family && cell.qualifier < verdict.target;
      case Reach::kFamily:
        return same_family;
      case Reach::kToRow:
        break;
    }
    return true;
  }

  // These are of the previous cell, if is_in_row_.
  std::vector<Verdict> verdicts_;
  std::string family_;
  std::string qualifier_;
  bool is_in_row_ = false;
};

}  // namespace

Result<NodePtr> MakeList(Message message, Setting setting) {
  const int32_t op = message.Int32(1);
  if (op != kMustPassAll && op != kMustPassOne) return Invalid("FilterList has no operator {}", op);
  std::vector<NodePtr> children;
  Status status;
  message.Each(2, [&](std::string_view filter) {
    if (!status.ok()) return;
    Result<NodePtr> child = Compile(filter, setting);
    status = child.status();
    if (child.ok()) children.push_back(std::move(*child));
  });
  STELE_RETURN_IF_ERROR(status);
  // An empty list of either kind keeps everything.
  if (op == kMustPassAll || children.empty()) return New<AndList>(std::move(children), setting);
  return New<OrList>(std::move(children), setting);
}

}  // namespace stele::hbasefilter
