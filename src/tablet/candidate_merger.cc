#include "tablet/candidate_merger.h"

#include <algorithm>

#include "base/errors.h"
#include "base/hash.h"

namespace stele {

Status GatherRow(const ScanScope& scope, std::string_view row, std::span<const KnownPart> known,
                 RowLookup& lookup) {
  const auto is_unknown = [&](const TabletFile& file) {
    return std::ranges::count(known, &file, &KnownPart::file) == 0 &&
           scope.plan.Needs(file, scope.version());
  };
  const CachePolicy cache =
      scope.plan.spec().fill_cache ? CachePolicy::kNormal : CachePolicy::kNever;
  STELE_RETURN_IF_ERROR(lookup.Gather(scope.snapshot, {row, Hash(row)}, kFirstUserGroup, is_unknown,
                                      {scope.means.may_block, cache, 0, &scope.means.costs.data}));
  for (const auto& [file, first_piece, rest] : known) lookup.Add(*file, first_piece, rest);
  return {};
}

CandidateMerger::Source::Source(const ScanScope& scope, Candidates::InFile found)
    : file(*found.file),
      rows(std::move(found.rows)),
      loader(*file.cells, rows, !scope.MayStop(), scope.OptionsFor(file).cache, scope.means) {
  cursor.Attach(*file.cells, scope.OptionsFor(file));
}

CandidateMerger::CandidateMerger(const ScanScope& scope, Candidates candidates)
    : scope_(scope), reversed_(scope.plan.spec().reversed), keys_(std::move(candidates.keys)) {
  for (Candidates::InFile& found : candidates.files) sources_.emplace_back(scope, std::move(found));
}

Status CandidateMerger::Seek(std::string_view start, std::string_view end) {
  live_.clear();
  at_row_.clear();
  is_listed_ = false;
  if (!end.empty() && start >= end) return {};
  keys_left_ = {std::ranges::lower_bound(keys_, start),
                end.empty() ? keys_.end() : std::ranges::lower_bound(keys_, end)};
  for (Source& source : sources_) {
    source.start = std::max<std::string_view>(start, source.file.ref.rows.start);
    source.end = LesserEnd(end, source.file.ref.rows.end);
    source.cursor.set_may_block(scope_.means.may_block);
    STELE_ASSIGN_OR_RETURN(source.left, source.cursor.NumbersAround(source.start, source.end));
    source.numbers.clear();
    source.fetched = {};
    STELE_RETURN_IF_ERROR(Step(source));
  }
  return Collect();
}

void CandidateMerger::FetchMore(Source& source, size_t most) const {
  source.rows.List(source.left.first, source.left.end, reversed_, most, source.numbers);
  source.fetched = source.fetcher.Fetch(*source.file.cells, source.numbers);
  source.taken = 0;
}

Result<bool> CandidateMerger::TakeNext(Source& source) {
  const bool may_block = scope_.means.may_block;
  if (source.taken >= source.fetched.size()) {
    // After a miss it starts small, since more are likely.
    const bool has_missed = source.fetched.size() < source.numbers.size();
    FetchMore(source, has_missed ? source.fetched.size() + 1 : RowFetcher::kMaxRows);
    if (source.numbers.empty()) return false;
    if (source.fetched.empty() && may_block && source.loader.CanLoad()) {
      STELE_RETURN_IF_ERROR(source.loader.LoadSome(source.left, reversed_));
      FetchMore(source, RowFetcher::kMaxRows);
    }
  }
  const index::RowNumber row = source.numbers[source.taken];
  reversed_ ? source.left.end = row : source.left.first = uint64_t{row} + 1;
  if (!source.fetched.empty()) {
    source.at = source.fetched[source.taken++];
    if (!piece::Continues(source.at.first_piece)) return true;
  }
  source.cursor.set_may_block(may_block);
  STELE_RETURN_IF_ERROR(source.cursor.GoTo(row));
  source.at = {source.cursor.key(), source.cursor.first_piece()};
  return true;
}

Status CandidateMerger::Step(Source& source) {
  while (true) {
    STELE_ASSIGN_OR_RETURN(const bool found, TakeNext(source));
    if (!found) return {};
    const std::string_view key = source.at.key;
    // Only a row that shares a block with one of the bounds can be outside them.
    if (CompareBytes(key, source.start) >= 0 &&
        (source.end.empty() || CompareBytes(key, source.end) < 0)) {
      const auto comes_later = [&](Source* other) { return Precedes(key, other->at.key); };
      live_.insert(std::ranges::partition_point(live_, comes_later), &source);
      return {};
    }
  }
}

Status CandidateMerger::Next() {
  for (Source* source : at_row_) STELE_RETURN_IF_ERROR(Step(*source));
  at_row_.clear();
  if (is_listed_) keys_left_ = keys_left_.subspan(reversed_ ? 0 : 1, keys_left_.size() - 1);
  return Collect();
}

Status CandidateMerger::Collect() {
  is_listed_ = !keys_left_.empty();
  if (is_listed_) {
    key_ = reversed_ ? keys_left_.back() : keys_left_.front();
    is_listed_ = live_.empty() || !Precedes(live_.back()->at.key, key_);
  }
  if (!is_listed_) {
    if (live_.empty()) return {};
    key_ = live_.back()->at.key;
  }
  known_.clear();
  for (; !live_.empty() && CompareBytes(live_.back()->at.key, key_) == 0; live_.pop_back()) {
    Source& source = *at_row_.emplace_back(live_.back());
    source.cursor.set_may_block(scope_.means.may_block);
    known_.push_back({&source.file, source.at.first_piece, &source.cursor});
  }
  return GatherRow(scope_, key_, known_, lookup_);
}

}  // namespace stele
