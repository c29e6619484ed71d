#include "hbasefilter/dialect.h"

#include <algorithm>
#include <set>

#include "hbasefilter/compiler.h"
#include "hbasefilter/program.h"

namespace stele::hbasefilter {
namespace {

constexpr size_t kManyNodes = 256;
constexpr Natures kNeedsCells = kReadsCells | kTransforms;
constexpr Ruling kDropRow{.keep = false};

class KeepAll final : public FilterNode {
 public:
  KeepAll() : FilterNode(0) {}
  Verdict Judge(const Cell& /*cell*/) override { return Verdict::Keep(); }
};

class HBaseSieve final : public Sieve {
 public:
  HBaseSieve(std::string_view program, bool reversed) : bytes_(program), reversed_(reversed) {}

  Status Start() {
    STELE_ASSIGN_OR_RETURN(program_, Program::Decode(bytes_));
    size_t nodes = 0;
    STELE_ASSIGN_OR_RETURN(root_, program_.filter.empty()
                                      ? New<KeepAll>()
                                      : Compile(program_.filter, {reading_, nodes, reversed_}));
    reading_.skips_freely = !root_->Is(kRemembers);
    traits_.judges_cells = root_->Is(kNeedsCells) || program_.TrimsRows();
    traits_.revises_rows = root_->Is(kRevises);
    // A filter that treats a row's cells alike vetoes only a row of which it has kept none.
    traits_.vetoes_rows = root_->Is(kVetoes) && root_->Is(kReadsCells);
    traits_.is_slow = root_->Is(kSlow) || nodes > kManyNodes;
    halted_ = root_->done();
    return reading_.status;
  }

  Ruling EnterRow(std::string_view row) override {
    if (halted_) return kDropRow;
    if (!closed_.empty() && closed_.size() == program_.families_read) return PastAllRows();
    reading_.row = traits_.judges_cells ? row_.assign(row) : row;
    is_rejected_ = root_->RejectsRow(row);
    if (root_->done() || (is_rejected_ && !JudgesRejectedRows())) {
      EndRow();
      return kDropRow;
    }
    if (!traits_.judges_cells) return RuleOnWholeRow();
    family_ = nullptr;
    return {};
  }

  Ruling Judge(Cell& cell) override {
    if (family_ == nullptr || cell.family != family_name_) {
      if (closed_.contains(cell.family)) return {false, Skip::kFamily};
      EnterFamily(cell.family);
      EnterColumn(cell.qualifier);
    } else if (cell.qualifier != qualifier_) {
      EnterColumn(cell.qualifier);
    }
    const Ruling ruling = root_->done() ? Ruling{false, Skip::kFamily} : RuleOnCell(cell);
    if (root_->done() && root_->Is(kStopsInRow)) closed_.emplace(cell.family);
    if (reading_.status.ok()) return ruling;
    status_ = reading_.status;
    return {false, Skip::kRow};
  }

  void Revise(std::vector<Cell>& cells) override { root_->Revise(cells); }

  bool LeaveRow(bool has_cells) override {
    if (!traits_.judges_cells) return true;
    const bool keep = has_cells && !root_->Vetoes();
    EndRow();
    return keep;
  }

 private:
  // Going forward, HBase shows a filter even the cells of a row that it has rejected. That matters
  // if they can stop it, and is of use in either direction if they can draw a hint.
  bool JudgesRejectedRows() const {
    return root_->Is(kStopsInRow) ? !reversed_ : root_->Is(kHintsRows) && !root_->Is(kMayFail);
  }

  // Any cell stands for them all.
  Ruling RuleOnWholeRow() {
    const Verdict verdict = root_->Judge({});
    const bool keep = verdict.keep && !is_rejected_ && !root_->Vetoes();
    EndRow();
    if (verdict.reach != Reach::kToRow) return {keep};
    return {false, Skip::kToRow, verdict.target};
  }

  Ruling RuleOnCell(Cell& cell) {
    if (cell.timestamp > newest_wanted_ || !family_->time.Contains(cell.timestamp)) {
      const bool is_past = cell.timestamp < family_->time.min && !family_->oldest_first;
      return {false, is_past ? Skip::kColumn : Skip::kNothing};
    }
    if (family_->counts_versions_first && versions_shown_++ >= program_.max_versions) {
      return {false, Skip::kColumn};
    }
    const Verdict verdict = root_->Judge(cell);
    if (!verdict.keep) return Obey(verdict);

    // HBase stops at the first version too many, which a filter that remembers must be shown.
    if (++versions_kept_ > program_.max_versions) return {false, Skip::kColumn};
    const bool ends_column = verdict.reach == Reach::kColumn ||
                             (versions_kept_ == program_.max_versions && reading_.skips_freely);
    Ruling ruling{++cells_kept_ > program_.store_offset && !is_rejected_,
                  ends_column ? Skip::kColumn : Skip::kNothing};
    if (program_.store_limit != 0 &&
        cells_kept_ == uint64_t{program_.store_offset} + program_.store_limit) {
      ruling.skip = Skip::kFamily;
    }
    if (root_->Is(kTransforms)) root_->Transform(cell.value);
    return ruling;
  }

  Ruling Obey(const Verdict& verdict) {
    // In a reversed scan HBase takes no hint within a row, and shows the filter every cell.
    const bool seeks_in_row = !reversed_ || reading_.skips_freely;
    switch (verdict.reach) {
      case Reach::kCell:
        break;
      case Reach::kToTimestamp:
        if (seeks_in_row) newest_wanted_ = verdict.timestamp;
        break;
      case Reach::kColumn:
        return {false, Skip::kColumn};
      case Reach::kToQualifier:
        if (seeks_in_row) return {false, Skip::kToQualifier, verdict.target};
        break;
      case Reach::kFamily:
        return {false, Skip::kFamily};
      case Reach::kToRow:
        return {false, verdict.target == reading_.row ? Skip::kRow : Skip::kToRow, verdict.target};
    }
    return {false};
  }

  void EnterFamily(std::string_view name) {
    static constexpr FamilyTerms kDefault;
    const auto terms = std::ranges::lower_bound(program_.families, name, {}, &FamilyTerms::name);
    family_ = terms != program_.families.end() && terms->name == name ? &*terms : &kDefault;
    family_name_ = name;
    reading_.oldest_first = family_->oldest_first;
    cells_kept_ = 0;
  }

  void EnterColumn(std::string_view qualifier) {
    qualifier_ = qualifier;
    versions_shown_ = versions_kept_ = 0;
    newest_wanted_ = kMaxTimestamp;
  }

  void EndRow() {
    root_->Reset();
    halted_ = root_->done();
    if (!reading_.status.ok()) status_ = reading_.status;
  }

  // Or nearly all. To halt instead could end the scan, which HBase takes on to the next region.
  Ruling PastAllRows() const {
    using std::string_view_literals::operator""sv;
    return {false, Skip::kToRow, reversed_ ? "\0"sv : "\xff\xff\xff\xff\xff\xff\xff\xff"sv};
  }

  const std::string bytes_;
  const bool reversed_;
  Program program_;
  Reading reading_;
  NodePtr root_;
  // HBase reads no more of a family once it has met a filter that is done, even one that is done
  // only for the row, as ColumnCountGetFilter is.
  std::set<std::string, std::less<>> closed_;

  std::string row_;
  bool is_rejected_ = false;

  const FamilyTerms* family_ = nullptr;  // Null before the row's first cell.
  std::string family_name_;
  uint64_t cells_kept_ = 0;

  std::string qualifier_;
  uint64_t versions_shown_ = 0;
  uint64_t versions_kept_ = 0;
  Timestamp newest_wanted_ = kMaxTimestamp;
};

}  // namespace

Result<std::unique_ptr<Sieve>> NewSieve(std::string_view program, bool reversed) {
  auto sieve = std::make_unique<HBaseSieve>(program, reversed);
  STELE_RETURN_IF_ERROR(sieve->Start());
  return std::unique_ptr<Sieve>(std::move(sieve));
}

Result<FilterFacts> Examine(std::string_view filter) {
  if (filter.empty()) return FilterFacts();
  Reading reading;
  size_t nodes = 0;
  STELE_ASSIGN_OR_RETURN(const NodePtr root, Compile(filter, {reading, nodes}));
  STELE_RETURN_IF_ERROR(reading.status);
  return FilterFacts{root->Is(kNeedsCells), root->Is(kWantsWholeRows)};
}

}  // namespace stele::hbasefilter
