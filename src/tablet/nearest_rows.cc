#include "tablet/nearest_rows.h"

#include <algorithm>
#include <limits>
#include <unordered_set>

#include "base/errors.h"
#include "index/nearest_first.h"
#include "tablet/candidate_merger.h"

namespace stele {
namespace {

// A walk goes all over the files, and takes as long for one row as a scan does for this many.
constexpr uint64_t kScannedPerWalkedRow = 16;
// To walk through this many takes no time worth saving.
constexpr uint64_t kFewRows = 4096;

uint64_t CountOf(const ScanSpec& spec) { return spec.nearest ? spec.nearest->count : 0; }

}  // namespace

// The scan's rows that have an entry in the index, each once.
class NearestRows::IndexWalk {
 public:
  IndexWalk(const ScanScope& scope, const geometry::Ruler& ruler)
      : scope_(scope), entries_(ruler) {}

  Status Start(const index::Name& name) {
    STELE_RETURN_IF_ERROR(OpenTrees(scope_, name, trees_));
    for (const TabletTree& tree : trees_) {
      STELE_RETURN_IF_ERROR(entries_.Add(*tree.tree, tree.rows));
      RowNumbers& wanted = wanted_.emplace_back(RowNumbers{0, tree.rows});
      if (tree.file == nullptr) continue;
      cursor_.Attach(*tree.file->cells, scope_.OptionsFor(*tree.file));
      STELE_ASSIGN_OR_RETURN(
          wanted, cursor_.NumbersAround(scope_.StartIn(*tree.file), scope_.EndIn(*tree.file)));
    }
    return {};
  }

  // Takes one entry, if one lies within `distance`. It may lead to no row, which then has no parts.
  // At least `needed` more will be taken, if there are so many.
  Result<bool> Next(double distance, uint64_t needed) {
    lookup_.Release();
    if (hits_.empty()) {
      STELE_ASSIGN_OR_RETURN(const bool found, TakeHits(distance, needed));
      if (hits_.empty()) return found;
    }
    const index::NearestFirst::Hit hit = hits_.back();
    hits_.pop_back();
    const TabletTree& tree = trees_[hit.tree];
    place_ = {tree.file, hit.row};
    if (tree.file == nullptr) {
      key_ = tree.memtable->write(hit.row).row->key();
    } else {
      cursor_.Attach(*tree.file->cells, scope_.OptionsFor(*tree.file));
      STELE_RETURN_IF_ERROR(cursor_.GoTo(hit.row));
      key_ = cursor_.key();
    }
    if (!IsWanted(key_) || (tree.file != nullptr && !tree.file->ref.rows.Contains(key_))) {
      ++unwanted_rows_;
      return true;
    }
    if (!seen_.emplace(key_).second) return true;
    ++scope_.means.costs.rows_examined;
    const KnownPart known{tree.file, cursor_.first_piece(), &cursor_};
    STELE_RETURN_IF_ERROR(
        GatherRow(scope_, key_, {&known, tree.file == nullptr ? 0U : 1U}, lookup_));
    return true;
  }

  std::string_view key() const { return key_; }
  const RowParts& parts() const { return lookup_.parts(); }
  Place place() const { return place_; }
  uint64_t visited_nodes() const { return entries_.visited_nodes(); }
  uint64_t walked_rows() const { return seen_.size() + unwanted_rows_; }

 private:
  // Returns whether there was an entry, wanted or not.
  Result<bool> TakeHits(double distance, uint64_t needed) {
    const uint64_t most = std::min<uint64_t>(needed, RowFetcher::kMaxRows);
    uint64_t taken = 0;
    for (; taken < most; ++taken) {
      STELE_ASSIGN_OR_RETURN(const auto hit, entries_.Next(distance));
      if (!hit) break;
      const auto [first, end] = wanted_[hit->tree];
      if (hit->row >= first && hit->row < end) hits_.push_back(*hit);
    }
    std::ranges::sort(hits_, {}, &index::NearestFirst::Hit::tree);
    for (auto hit = hits_.begin(); hits_.size() > 1 && hit != hits_.end();) {
      const size_t tree = hit->tree;
      numbers_.clear();
      for (; hit != hits_.end() && hit->tree == tree; ++hit) numbers_.push_back(hit->row);
      if (const TabletFile* file = trees_[tree].file) STELE_RETURN_IF_ERROR(Prefetch(*file));
    }
    return taken > 0;
  }

  // So that the waits for the rows in numbers_ overlap, be they for memory or for the store.
  Status Prefetch(const TabletFile& file) {
    if (fetcher_.Fetch(*file.cells, numbers_).size() == numbers_.size()) return {};
    const RowNumbers all{0, file.cells->properties().rows};
    index::RowSet rows(all.end);
    for (const index::RowNumber number : numbers_) rows.Add(number);
    rows.Sort();
    RowLoader loader(*file.cells, rows, true, scope_.OptionsFor(file).cache, scope_.means);
    return scope_.means.may_block && loader.CanLoad() ? loader.LoadSome(all, false) : Status();
  }

  bool IsWanted(std::string_view row) const {
    const auto after = std::ranges::upper_bound(scope_.ranges, row, {}, &KeyRange::start);
    return after != scope_.ranges.begin() && after[-1].Contains(row) && scope_.within.Contains(row);
  }

  const ScanScope& scope_;
  std::vector<TabletTree> trees_;
  std::vector<RowNumbers> wanted_;  // Of each of those.
  index::NearestFirst entries_;
  std::vector<index::NearestFirst::Hit> hits_;  // Taken from those, and not yet looked at.
  std::vector<index::RowNumber> numbers_;
  RowFetcher fetcher_;
  std::unordered_set<std::string> seen_;
  uint64_t unwanted_rows_ = 0;
  FileCursor cursor_;
  std::string_view key_;
  Place place_;
  RowLookup lookup_;
};

NearestRows::NearestRows(RowSource& rows, ReadPlan& plan, const Judgement& judgement)
    : rows_(rows), plan_(plan), judgement_(judgement), count_(CountOf(plan.spec())) {}

NearestRows::~NearestRows() = default;

Status NearestRows::Choose() {
  const ReadPlan::Measuring& measuring = *plan_.measuring();
  const IndexUse use = plan_.spec().index_use;
  if (use == IndexUse::kNever || !judgement_.layout->HasIndex(measuring.index) ||
      !IsComplete(rows_.scope(), measuring.index)) {
    return {};
  }
  if (use == IndexUse::kIfQuicker) {
    STELE_ASSIGN_OR_RETURN(const uint64_t some, rows_.Estimate());
    most_walked_rows_ = kFewRows + some / kScannedPerWalkedRow;
    if (std::min(count_, some) > most_walked_rows_) return {};
    // If only some of all rows can be chosen, the walk passes all / some for each that it keeps.
    const uint64_t all = rows_.EstimateAll();
    if (some < all && __uint128_t{some} * some < __uint128_t{count_} * all) return {};
  }
  walk_ = std::make_unique<IndexWalk>(rows_.scope(), *measuring.ruler);
  return walk_->Start(measuring.index);
}

// No estimate foresees a condition that few rows meet, nor a great many ties.
void NearestRows::GiveUpWalk() {
  rows_.scope().means.costs.index_nodes += walk_->visited_nodes();
  walk_.reset();
  best_.clear();
  has_given_up_walk_ = true;
}

Result<bool> NearestRows::Step() {
  if (!std::exchange(has_chosen_, true)) STELE_RETURN_IF_ERROR(Choose());
  if (walk_ != nullptr && walk_->walked_rows() > most_walked_rows_) GiveUpWalk();
  if (walk_ == nullptr) {
    STELE_RETURN_IF_ERROR(rows_.Next());
    if (rows_.valid()) STELE_RETURN_IF_ERROR(Consider(rows_.key(), rows_.parts(), {}));
    return rows_.valid();
  }
  const double farthest =
      best_.size() < count_ ? std::numeric_limits<double>::infinity() : best_.front().distance;
  STELE_ASSIGN_OR_RETURN(const bool found,
                         walk_->Next(farthest, std::max<uint64_t>(count_ - best_.size(), 1)));
  if (found) STELE_RETURN_IF_ERROR(Consider(walk_->key(), walk_->parts(), walk_->place()));
  return found;
}

Status NearestRows::Consider(std::string_view row, const RowParts& parts, Place place) {
  if (parts.empty()) return {};
  STELE_ASSIGN_OR_RETURN(const std::optional<double> distance,
                         selector_.Measure(row, parts, plan_, judgement_));
  if (!distance) return {};
  const bool is_full = best_.size() == count_;
  if (is_full && std::pair(*distance, row) > best_.front().rank()) return {};
  Quota quota(plan_.spec());
  STELE_ASSIGN_OR_RETURN(const bool is_returned,
                         selector_.Start(row, parts, plan_, judgement_, quota));
  if (!is_returned) return {};
  if (is_full) {
    std::ranges::pop_heap(best_, {}, &Ranked::rank);
    best_.pop_back();
  }
  best_.push_back({*distance, std::string(row), place});
  std::ranges::push_heap(best_, {}, &Ranked::rank);
  return {};
}

void NearestRows::Finish() {
  std::ranges::sort(best_, {}, &Ranked::key);
  Candidates nearest;
  for (const auto& [distance, key, place] : best_) {
    if (place.file == nullptr) {
      nearest.keys.push_back(key);
      continue;
    }
    auto found = std::ranges::find(nearest.files, place.file, &Candidates::InFile::file);
    if (found == nearest.files.end()) {
      found = nearest.files.insert(
          found, {place.file, index::RowSet(place.file->cells->properties().rows)});
    }
    found->rows.Add(place.number);
  }
  for (Candidates::InFile& file : nearest.files) file.rows.Sort();
  rows_.Restart(std::move(nearest), best_.size());
}

double NearestRows::Of(std::string_view row) const {
  return std::ranges::lower_bound(best_, row, {}, &Ranked::key)->distance;
}

void NearestRows::Amend(TabletReport& report) const {
  if (walk_ == nullptr) report.plan += "; measure each row";
  if (walk_ == nullptr && !has_given_up_walk_) return;
  report.used_index = true;
  const std::string index = Describe(plan_.measuring()->index, *judgement_.layout);
  if (walk_ == nullptr) {
    report.plan =
        fmt::format("walk {} for {} rows, then {}", index, most_walked_rows_, report.plan);
    return;
  }
  report.plan = fmt::format("walk {}, nearest first", index);
  report.costs.index_nodes += walk_->visited_nodes();
}

}  // namespace stele
