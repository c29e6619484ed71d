#include "tablet/compaction_policy.h"

#include <algorithm>
#include <span>

#include "tablet/split_point.h"

namespace stele {
namespace {

// Size tiers: files merge when there are this many, none with over two fifths of their bytes. So
// each rewrite makes a byte's file at least 2.5 times bigger.
constexpr size_t kMinInputs = 4;
constexpr size_t kMaxInputs = 32;
// Files this small merge whatever their sizes.
constexpr uint64_t kTinyBytes = uint64_t{256} << 10;
// An import's files share no row, so up to this many of them count as one.
constexpr size_t kMaxRunFiles = 32;
constexpr size_t kMaxInputFiles = kMinInputs * kMaxRunFiles;
constexpr size_t kTooManyFiles = 12;
constexpr size_t kCloggedFiles = 40;
constexpr size_t kTooManyRangeDeletes = 1024;
// A file that a split left is rewritten, to free it, once a tablet uses little of it.
constexpr uint64_t kBigFileBytes = uint64_t{16} << 20;

using Files = std::vector<const TabletFile*>;

Files FilesOf(const TabletVersion& version, GroupId group) {
  Files files;
  for (const TabletFile& file : version.files) {
    if (file.ref.group == group) files.push_back(&file);
  }
  return files;
}

uint64_t BytesOf(std::span<const TabletFile* const> files) {
  uint64_t bytes = 0;
  for (const TabletFile* file : files) bytes += file->ref.bytes;
  return bytes;
}

Compaction Window(const Files& files, size_t first, size_t count) {
  const auto inputs = std::span(files).subspan(first, count);
  return {{inputs.begin(), inputs.end()}, first == 0};
}

// Where each run starts, and then where the last ends. A run is a file, or some of one import's.
std::vector<size_t> RunStarts(const Files& files, size_t max_files) {
  std::vector<size_t> starts;
  for (size_t i = 0; i < files.size(); ++i) {
    const Sequence base = files[i]->ref.base_sequence;
    if (i == 0 || base == 0 || base != files[i - 1]->ref.base_sequence ||
        i - starts.back() == max_files) {
      starts.push_back(i);
    }
  }
  starts.push_back(files.size());
  return starts;
}

bool IsLittleUsed(const TabletFile* file) {
  return file->ref.file_bytes >= kBigFileBytes && file->ref.bytes < file->ref.file_bytes / 3;
}

// The writes through this one await a past rule, and can only be compacted all together.
std::optional<Sequence> PastRuleBoundary(const TabletVersion& version, GroupId group) {
  std::optional<Sequence> boundary;
  for (const PastRule& past : version.past_rules) {
    if (version.layout->FindFamily(past.family)->group != group) continue;
    boundary = std::max(boundary.value_or(0), past.last_sequence);
  }
  return boundary;
}

bool IsHalfAged(const TabletFile& file, const TableLayout& layout, int64_t now_nanos) {
  const FileProperties& properties = file.cells->properties();
  const Timestamp middle = properties.cell_time.min / 2 + properties.cell_time.max / 2;
  return !properties.families.empty() && std::ranges::all_of(properties.families, [&](FamilyId id) {
    const FamilyLayout* family = layout.FindFamily(id);
    return family != nullptr &&
           std::max(middle, properties.cell_time.min) < family->rule.OldestKept(now_nanos);
  });
}

// About how many of the file's bytes the flushed deletes of ranges hide.
uint64_t DeletedBytes(const TabletFile& file, const TabletVersion& version) {
  if (version.range_deletes == nullptr || file.ref.group == kReceiptGroup) return 0;
  uint64_t bytes = 0;
  for (const RangeDelete& deleted : version.range_deletes->all()) {
    if (deleted.sequence <= file.ref.purged_sequence) continue;
    if (deleted.sequence > version.flushed_sequence) break;
    const Result<uint64_t> within = BytesWithin(file, deleted.rows);
    if (within.ok()) bytes += *within;  // The reads that meet damage report it.
  }
  return std::min(bytes, file.ref.bytes);
}

// Whether some flushed delete of a range is kept for the sake of one of these files.
bool HoldsBackRangeDeletes(const Files& files, const TabletVersion& version) {
  if (version.range_deletes == nullptr || files.front()->ref.group == kReceiptGroup) return false;
  const std::vector<RangeDelete>& deletes = version.range_deletes->all();
  if (version.RangeDeletesWeight() < kTooManyRangeDeletes) return false;
  const Sequence oldest = deletes.front().sequence;
  return oldest <= version.flushed_sequence && std::ranges::any_of(files, [&](const auto* file) {
           return file->ref.purged_sequence < oldest;
         });
}

// Whether deletes may hide a quarter of the files, taking each to hide a row or a cell.
bool IsThickWithDeletes(const Files& files) {
  FileProperties total;
  const std::vector<size_t> starts = RunStarts(files, files.size());
  for (size_t run = 0; run + 1 < starts.size(); ++run) {
    // An import that replaces rows deletes each of them, whether or not it exists.
    uint64_t to_hide = files[starts[run]]->ref.base_sequence != 0 ? total.rows : UINT64_MAX;
    for (size_t i = starts[run]; i < starts[run + 1]; ++i) {
      const FileProperties& properties = files[i]->cells->properties();
      total.rows += properties.rows;
      total.cells += properties.cells;
      total.deletes += std::min(properties.deletes, to_hide);
      total.broad_deletes += std::min(properties.broad_deletes, to_hide);
      to_hide -= std::min(properties.deletes, to_hide);
    }
  }
  return total.broad_deletes * 4 > total.rows || total.deletes * 4 > total.cells;
}

// Whether rewriting the whole group would free enough, or is owed.
bool WantsFullCompaction(const Files& files, const TabletVersion& version) {
  const int64_t now = version.clock->Now();
  uint64_t dead_bytes = 0;
  for (const TabletFile* file : files) {
    if (file->holds_dropped_families) return true;
    if (IsLittleUsed(file) && file->ref.base_sequence == 0) return true;
    dead_bytes +=
        IsHalfAged(*file, *version.layout, now) ? file->ref.bytes : DeletedBytes(*file, version);
  }
  return dead_bytes * 4 > BytesOf(files) || IsThickWithDeletes(files) ||
         HoldsBackRangeDeletes(files, version) ||
         PastRuleBoundary(version, files.front()->ref.group).has_value();
}

// The most runs that form a tier. Failing that, if there are too many, the cheapest few.
std::optional<Compaction> BestTier(const Files& files) {
  const std::vector<size_t> starts = RunStarts(files, kMaxRunFiles);
  const size_t runs = starts.size() - 1;
  const auto window = [&](size_t first, size_t count) {
    return Window(files, starts[first], starts[first + count] - starts[first]);
  };
  std::optional<Compaction> best;
  size_t best_count = 0;
  for (size_t first = 0; first + kMinInputs <= runs; ++first) {
    uint64_t total = 0;
    uint64_t largest = 0;
    for (size_t count = 1; count <= std::min(kMaxInputs, runs - first); ++count) {
      const size_t from = starts[first + count - 1];
      const size_t end = starts[first + count];
      if (end - starts[first] > kMaxInputFiles) break;
      const uint64_t bytes = BytesOf(std::span(files).subspan(from, end - from));
      total += bytes;
      largest = std::max(largest, bytes);
      const bool is_tier = count >= kMinInputs && (largest * 5 <= total * 2 || total <= kTinyBytes);
      if (is_tier && count > best_count) best = window(first, best_count = count);
    }
  }
  if (best || runs <= kTooManyFiles) return best;
  for (size_t first = 0; first + kMinInputs <= runs; ++first) {
    Compaction cheap = window(first, kMinInputs);
    if (!best || cheap.bytes() < best->bytes()) best = std::move(cheap);
  }
  return best;
}

// The first files that lack an index. Those of an import would be too many if rewritten one by one.
std::optional<Compaction> Unindexed(const Files& files, const TabletVersion& version) {
  const auto lacks_one = [&version](const TabletFile* file) {
    return std::ranges::any_of(version.layout->indexes(), [file](const index::Name& name) {
      return file->cells->Lacks(name);
    });
  };
  const auto first = std::ranges::find_if(files, lacks_one);
  if (first == files.end()) return std::nullopt;
  if (PastRuleBoundary(version, files.front()->ref.group)) return Window(files, 0, files.size());
  const auto count = static_cast<size_t>(std::find_if_not(first, files.end(), lacks_one) - first);
  return Window(files, static_cast<size_t>(first - files.begin()), std::min(count, kMaxInputFiles));
}

std::optional<Compaction> DueIn(const Files& files, const TabletVersion& version) {
  if (WantsFullCompaction(files, version)) return Window(files, 0, files.size());
  if (std::optional<Compaction> tier = BestTier(files)) return tier;
  // Only then, or a damaged file that cannot be indexed would let files pile up, and stop writers.
  if (std::optional<Compaction> unindexed = Unindexed(files, version)) return unindexed;
  // A share of an imported file that spans many tablets is no reason to rewrite the others.
  const auto sliver = std::ranges::find_if(files, IsLittleUsed);
  if (sliver == files.end()) return std::nullopt;
  return Window(files, static_cast<size_t>(sliver - files.begin()), 1);
}

}  // namespace

uint64_t Compaction::bytes() const { return BytesOf(inputs); }

std::optional<Compaction> DueCompaction(const TabletVersion& version) {
  std::optional<Compaction> cheapest;
  for (const AccessGroup& group : version.layout->groups()) {
    const Files files = FilesOf(version, group.id);
    if (files.empty()) continue;
    std::optional<Compaction> due = DueIn(files, version);
    if (due && (!cheapest || due->bytes() < cheapest->bytes())) cheapest = std::move(due);
  }
  return cheapest;
}

std::optional<Compaction> FullCompaction(const TabletVersion& version, GroupId group) {
  const Files files = FilesOf(version, group);
  if (files.empty()) return std::nullopt;
  return Window(files, 0, files.size());
}

std::optional<Compaction> SweepCompaction(const TabletVersion& version, GroupId group) {
  const bool holds_deletes = std::ranges::any_of(FilesOf(version, group), [](const auto* file) {
    return file->cells->properties().deletes > 0;
  });
  return holds_deletes ? FullCompaction(version, group) : std::nullopt;
}

std::optional<Compaction> IndexingCompaction(const TabletVersion& version) {
  for (const AccessGroup& group : version.layout->groups()) {
    if (auto unindexed = Unindexed(FilesOf(version, group.id), version)) return unindexed;
  }
  return std::nullopt;
}

std::optional<Compaction> ArbitraryCompaction(const TabletVersion& version, uint64_t choice) {
  if (version.files.empty()) return std::nullopt;
  const auto take = [&choice](size_t options) {
    return std::exchange(choice, choice / options) % options;
  };
  const GroupId group = version.files[take(version.files.size())].ref.group;
  if (group == kIntentGroup) return std::nullopt;
  const Files files = FilesOf(version, group);
  size_t first = take(files.size());
  size_t end = first + 1 + take(files.size() - first);
  if (const std::optional<Sequence> boundary = PastRuleBoundary(version, group)) {
    const auto before = static_cast<size_t>(std::ranges::count_if(
        files, [&](const TabletFile* file) { return file->ref.last_sequence <= *boundary; }));
    if (first < before) {
      first = 0;
      end = std::max(end, before);
    }
  }
  return Window(files, first, end - first);
}

bool IsClogged(const TabletVersion& version) {
  if (version.RangeDeletesWeight() >= kCloggedRangeDeletes) return true;
  return version.files.size() >= kCloggedFiles &&
         std::ranges::any_of(version.layout->groups(), [&version](const AccessGroup& group) {
           const Files files = FilesOf(version, group.id);
           return RunStarts(files, files.size()).size() > kCloggedFiles;
         });
}

}  // namespace stele
