// Filters around one other. As in HBase, they pass on neither its hints nor its revisions, and do
// not tell it that a scan is reversed.
#include "hbasefilter/compiler.h"

namespace stele::hbasefilter {
namespace {

class Wrapper : public FilterNode {
 public:
  Wrapper(NodePtr inner, Natures natures)
      : FilterNode((inner->natures() & ~Natures{kRevises | kHintsRows}) | kRemembers |
                   kWantsWholeRows | natures),
        inner_(std::move(inner)) {}

  void Transform(std::string_view& value) final { inner_->Transform(value); }

 protected:
  Verdict JudgeInner(const Cell& cell) {
    const Verdict verdict = inner_->Judge(cell);
    has_missed_ = has_missed_ || !verdict.IsPlainKeep();
    return verdict.is_hint ? Verdict::Hint(Reach::kCell) : verdict;
  }

  const NodePtr inner_;
  bool has_missed_ = false;
};

// Vetoes a row unless the inner filter keeps every cell. It asks that nothing about rows.
class SkipFilter final : public Wrapper {
 public:
  explicit SkipFilter(NodePtr inner) : Wrapper(std::move(inner), kVetoes) {}

  Verdict Judge(const Cell& cell) override { return JudgeInner(cell); }
  bool Vetoes() override { return has_missed_; }
  void Reset() override {
    inner_->Reset();
    has_missed_ = false;
  }
};

// Is done once the inner filter has turned down anything.
class WhileMatchFilter final : public Wrapper {
 public:
  explicit WhileMatchFilter(NodePtr inner) : Wrapper(std::move(inner), kStops | kStopsInRow) {
    Note(false);
  }

  bool RejectsRow(std::string_view row) override { return done_ || Note(inner_->RejectsRow(row)); }
  Verdict Judge(const Cell& cell) override {
    const Verdict verdict = JudgeInner(cell);
    Note(false);
    return verdict;
  }
  bool Vetoes() override { return Note(inner_->Vetoes()); }
  void Reset() override {
    inner_->Reset();
    Note(false);
  }

 private:
  bool Note(bool missed) {
    has_missed_ = has_missed_ || missed;
    done_ = has_missed_ || inner_->done();
    return missed;
  }
};

template <typename Node>
Result<NodePtr> Wrap(Message message, Setting setting) {
  setting.reversed = false;
  STELE_ASSIGN_OR_RETURN(NodePtr inner, Compile(message.Bytes(1), setting));
  return New<Node>(std::move(inner));
}

}  // namespace

Result<NodePtr> MakeSkip(Message message, Setting setting) {
  return Wrap<SkipFilter>(message, setting);
}

Result<NodePtr> MakeWhileMatch(Message message, Setting setting) {
  return Wrap<WhileMatchFilter>(message, setting);
}

// FilterWrapper is HBase's own plumbing, and stands for what it holds.
Result<NodePtr> MakeWrapper(Message message, Setting setting) {
  return Compile(message.Bytes(1), setting);
}

}  // namespace stele::hbasefilter
