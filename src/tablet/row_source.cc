#include "tablet/row_source.h"

#include <algorithm>

#include "base/errors.h"
#include "tablet/candidate_merger.h"

namespace stele {
namespace {

// To look at this many entries takes no time worth saving, and none that a network thread lacks.
constexpr uint64_t kFewEntries = 4096;
// A scan passes a row in the time that a search takes for this many entries.
constexpr uint64_t kEntriesPerRow = 16;
// It tests a row against this many parts of a filter in the same time.
constexpr uint64_t kPartsPerRow = 16;

uint64_t CountParts(const Filter& filter) {
  uint64_t parts = 1;
  for (const Filter& child : filter.children) parts += CountParts(child);
  return parts;
}

// How many times longer the scan's filters make it take for a row. For a long list of values, the
// estimate of a search has a whole leaf for each, and yet the search is far quicker.
uint64_t SlownessOf(const ScanSpec& spec) {
  uint64_t parts = CountParts(spec.filter);
  for (const Filter& condition : spec.row_conditions) parts += CountParts(condition);
  return 1 + parts / kPartsPerRow;
}

// What a forward scan with a limit will read of a file, if the tablet's rows are spread evenly.
uint32_t ExpectedBytes(const TabletFile& file, const TabletVersion& version, const ScanSpec& spec,
                       const Quota& quota) {
  if (spec.row_limit == 0 || spec.reversed) return 0;
  uint64_t rows = 1;
  for (const TabletFile& other : version.files) {
    if (other.ref.group == file.ref.group) rows += other.cells->properties().rows;
  }
  const double wanted = static_cast<double>(quota.rows) + static_cast<double>(quota.rows_to_skip);
  const double bytes =
      wanted * static_cast<double>(file.cells->data_bytes()) / static_cast<double>(rows);
  return static_cast<uint32_t>(std::clamp(bytes, 1.0, double{UINT32_MAX}));
}

uint64_t MemtableWrites(const TabletVersion& version) {
  uint64_t writes = 0;
  for (const auto& generation : version.generations) writes += generation->rows.write_count();
  return writes;
}

bool IsOneRow(const KeyRange& range) {
  return range.end.size() == range.start.size() + 1 && range.end.back() == '\0' &&
         range.end.starts_with(range.start);
}

bool IsWholeTablet(const ScanScope& scope) {
  const KeyRange& rows = scope.version().rows;
  return scope.ranges.size() == 1 && scope.start() == rows.start && scope.end() == rows.end;
}

}  // namespace

RowSource::RowSource(const ScanScope& scope, const Quota& quota)
    : scope_(scope),
      ranges_(scope.ranges),
      merger_(scope.snapshot.range_deletes.get(), scope.plan.spec().reversed,
              scope.version().generations.size() + scope.version().files.size()) {
  const TabletVersion& version = scope.version();
  for (const auto& generation : version.generations) {
    merger_.Add(generation->rows, scope.snapshot.sequence);
  }
  for (const TabletFile& file : version.files) {
    if (!scope.plan.Needs(file, version)) continue;
    FileReadOptions options = scope.OptionsFor(file);
    options.expected_bytes = ExpectedBytes(file, version, scope.plan.spec(), quota);
    merger_.Add(file, options);
  }
}

RowSource::~RowSource() = default;

void RowSource::set_may_block(bool may_block) {
  scope_.means.may_block = may_block;
  merger_.set_may_block(may_block);
}

uint64_t RowSource::EstimateAll() const {
  uint64_t rows = MemtableWrites(scope_.version());
  for (const TabletFile& file : scope_.version().files) {
    if (!scope_.plan.Needs(file, scope_.version())) continue;
    rows += static_cast<uint64_t>(__uint128_t{file.cells->properties().rows} * file.ref.bytes /
                                  std::max<uint64_t>(file.ref.file_bytes, 1));
  }
  return rows;
}

Result<uint64_t> RowSource::Estimate() {
  STELE_RETURN_IF_ERROR(Choose());
  uint64_t rows = 0;
  if (std::ranges::all_of(ranges_, IsOneRow)) {
    rows = ranges_.size();
  } else if (IsWholeTablet(scope_)) {
    rows = EstimateAll();
  } else {
    rows = MemtableWrites(scope_.version());
    FileCursor cursor;
    for (const TabletFile& file : scope_.version().files) {
      if (!scope_.Reads(file)) continue;
      cursor.Attach(*file.cells, scope_.OptionsFor(file));
      STELE_ASSIGN_OR_RETURN(const RowNumbers numbers,
                             cursor.NumbersAround(scope_.StartIn(file), scope_.EndIn(file)));
      rows += numbers.end - numbers.first;
    }
  }
  return search_ == nullptr ? rows : std::min(rows, estimate_);
}

// A search has to look at all its entries before it can give the first row, and a limit, a sieve or
// a narrow range may end a scan much sooner. Rather than guess, it scans for as long as the search
// would take, and so takes at most about twice as long as the better of the two.
Status RowSource::Choose() {
  if (std::exchange(has_chosen_, true) || scope_.plan.index_choices().empty()) return {};
  const ScanSpec& spec = scope_.plan.spec();
  const bool may_scan = spec.index_use == IndexUse::kIfQuicker;
  if (may_scan && std::ranges::all_of(ranges_, IsOneRow)) return {};
  for (const std::vector<index::Probe>& probes : scope_.plan.index_choices()) {
    auto search = std::make_unique<IndexSearch>(scope_, probes);
    const auto is_complete = [this](const index::Name& name) { return IsComplete(scope_, name); };
    if (const auto lacking = std::ranges::find_if_not(search->names(), is_complete);
        lacking != search->names().end()) {
      incomplete_ = *lacking;
      continue;
    }
    STELE_ASSIGN_OR_RETURN(const uint64_t estimate, search->Prepare());
    if (search_ != nullptr && estimate >= estimate_) continue;
    search_ = std::move(search);
    estimate_ = estimate;
  }
  if (may_scan && estimate_ > kFewEntries) {
    const uint64_t cost = estimate_ / SlownessOf(spec);
    if (cost > EstimateAll() / 2) search_.reset();
    if (scope_.MayStop() || !IsWholeTablet(scope_)) rows_before_search_ = cost / kEntriesPerRow;
  }
  merges_all_ = search_ == nullptr;
  return {};
}

Status RowSource::NextOtherwise() {
  if (!has_chosen_) STELE_RETURN_IF_ERROR(Choose());
  if (candidates_ != nullptr) {
    if (valid()) STELE_RETURN_IF_ERROR(candidates_->Next());
  } else if (search_ != nullptr && rows_scanned_first_ == rows_before_search_) {
    STELE_RETURN_IF_ERROR(SwitchToIndex());
  } else {
    ++rows_scanned_first_;
    if (valid()) STELE_RETURN_IF_ERROR(merger_.Next());
  }
  return EnterNextRange();
}

Status RowSource::SwitchToIndex() {
  if (!scope_.means.may_block && estimate_ > kFewEntries) return WouldBlock();
  STELE_ASSIGN_OR_RETURN(Candidates found, search_->Run());
  candidates_ = std::make_unique<CandidateMerger>(scope_, std::move(found));
  used_index_ = true;
  if (!valid()) return {};
  if (scope_.plan.spec().reversed) {
    wanted_.end = key_;
  } else {
    wanted_.start = KeyRange::After(key_);
  }
  return SeekInRange();
}

// Unless it is at a row already.
Status RowSource::EnterNextRange() {
  const auto is_at_row = [this] { return candidates_ ? candidates_->valid() : merger_.valid(); };
  while (!is_at_row() && !ranges_.empty()) {
    const bool reversed = scope_.plan.spec().reversed;
    range_ = reversed ? &ranges_.back() : &ranges_.front();
    ranges_ = ranges_.subspan(reversed ? 0 : 1, ranges_.size() - 1);
    STELE_RETURN_IF_ERROR(SeekInRange());
  }
  parts_ = nullptr;
  if (!is_at_row()) return {};
  if (candidates_ == nullptr) return Land();
  key_ = candidates_->key();
  parts_ = &candidates_->parts();
  ++scope_.means.costs.rows_examined;
  return {};
}

Status RowSource::SeekInRange() {
  const KeyRange& within = scope_.within;
  const auto start = std::max<std::string_view>({range_->start, within.start, wanted_.start});
  const std::string_view end = LesserEnd(LesserEnd(range_->end, within.end), wanted_.end);
  return candidates_ != nullptr ? candidates_->Seek(start, end) : merger_.Seek(start, end);
}

Status RowSource::NextFrom(std::string row) {
  STELE_RETURN_IF_ERROR(Next());
  if (!valid()) return {};
  if (scope_.plan.spec().reversed) {
    if (key_ <= row) return {};
    wanted_.end = KeyRange::After(row);
  } else {
    if (key_ >= row) return {};
    wanted_.start = std::move(row);
  }
  --scope_.means.costs.rows_examined;
  STELE_RETURN_IF_ERROR(SeekInRange());
  return EnterNextRange();
}

void RowSource::Restart(Candidates rows, size_t count) {
  static const KeyRange kAll;
  ranges_ = {&kAll, 1};
  wanted_ = {};
  parts_ = nullptr;
  has_chosen_ = true;
  merges_all_ = false;
  // They have been counted once.
  scope_.means.costs.rows_examined -= count;
  candidates_ = std::make_unique<CandidateMerger>(scope_, std::move(rows));
}

std::string RowSource::Describe() const {
  const TableLayout& layout = *scope_.version().layout;
  if (used_index_) {
    std::string plan = rows_scanned_first_ == 0
                           ? "search"
                           : fmt::format("scan {} rows, then search", rows_scanned_first_);
    for (const index::Name& name : search_->names()) {
      plan += (&name == search_->names().data() ? " " : " and ") + stele::Describe(name, layout);
    }
    return search_->names().empty() ? "nothing can match" : plan;
  }
  if (search_ != nullptr) return "scan, which ended before a search would have";
  if (estimate_ != 0) return "scan, since most rows may match";
  if (incomplete_) {
    return fmt::format("scan, since {} is not yet built", stele::Describe(*incomplete_, layout));
  }
  return "scan";
}

}  // namespace stele
