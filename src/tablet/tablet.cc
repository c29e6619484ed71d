#include "tablet/tablet.h"

#include <algorithm>

#include "base/errors.h"
#include "metrics/meters.h"
#include "tablet/change_file.h"
#include "tablet/file_builder.h"
#include "tablet/intent_file.h"
#include "tablet/recent_changes.h"

namespace stele {
namespace {

// A read passes a dead entry in about the time that a compaction takes for this many bytes, and
// the syncs of a sweep take as long as this many entries do.
constexpr uint64_t kBytesPerDeadEntry = 32;
constexpr uint64_t kDeadEntriesPerSweep = uint64_t{1} << 17;

// A flush has applied its deletes to its own writes. All that is left for them to hide is older
// than any of those, so they can share the first one's sequence, and be joined.
void RecordRangeDeletes(const RangeDeletes& deletes, TabletRecord& record) {
  const std::vector<KeyRange> ranges = deletes.RowsAfter(record.flushed_sequence);
  if (!ranges.empty())
    record.forgotten_sequence = std::max(record.forgotten_sequence, deletes.newest());
  std::erase_if(record.range_deletes, [&ranges](const RangeDelete& older) {
    const auto after = std::ranges::upper_bound(ranges, older.rows.start, {}, &KeyRange::start);
    return after != ranges.begin() && (after - 1)->Intersect(older.rows) == older.rows;
  });
  for (const KeyRange& rows : ranges) {
    record.range_deletes.push_back({rows, record.flushed_sequence + 1});
  }
}

Result<std::optional<ChangeFileRef>> WriteChanges(const Generation& generation,
                                                  const KeyRange& rows, ChangeFileWriter& file) {
  if (generation.changes == nullptr) return std::nullopt;
  const auto recent = generation.changes->Through(generation.last_sequence, rows);
  if (recent->lanes().empty()) return std::nullopt;
  Sequence after = 0;
  STELE_RETURN_IF_ERROR(file.Copy(*recent, 0, rows, after));
  return file.Finish();
}

}  // namespace

Result<std::shared_ptr<Tablet>> Tablet::Open(const TabletEnvironment& environment,
                                             std::shared_ptr<const TableLayout> layout,
                                             TabletRecord record, std::shared_ptr<LogWriter> log) {
  STELE_ASSIGN_OR_RETURN(TabletVersion version,
                         OpenVersion(record, std::move(layout), environment.files,
                                     environment.meter, environment.runtime.clock));
  std::shared_ptr<Tablet> tablet(
      new Tablet(environment, std::move(version), std::move(record), std::move(log)));
  STELE_RETURN_IF_ERROR(LoadIntents(*tablet->version(), tablet->intents_));
  return tablet;
}

Tablet::Tablet(const TabletEnvironment& environment, TabletVersion version, TabletRecord record,
               std::shared_ptr<LogWriter> log)
    : environment_(environment),
      table_(record.table),
      id_(record.id),
      rows_(record.rows),
      log_id_(record.log),
      slot_(std::move(version)),
      intents_(slot_, environment.meter, environment.runtime.clock),
      writer_(id_, slot_, intents_, std::move(log), environment.meter, environment.flush_bytes),
      keeper_(std::move(record), environment.records, environment.files, slot_),
      load_(rows_.start),
      clogged_(stele::IsClogged(*slot_.Current())) {}

Status Tablet::Commit(const RecordKeeper::Change& change) {
  STELE_RETURN_IF_ERROR(keeper_.Commit(change));
  const std::lock_guard lock(clogged_mutex_);
  clogged_ = stele::IsClogged(*version());
  return {};
}

Status Tablet::Flush() {
  const std::lock_guard lock(flush_mutex_);
  // What an earlier flush failed on comes first, so that failures do not pile up generations.
  STELE_RETURN_IF_ERROR(FlushSealed());
  writer_.Seal();
  return FlushSealed();
}

Status Tablet::FlushSealed() {
  const std::shared_ptr<const TabletVersion> current = version();
  if (current->generations.size() <= 1) return {};
  metrics::Job job(environment_.runtime.meters,
                   {.work = metrics::Work::kFlush,
                    .table = table_,
                    .tablet = id_,
                    .input_bytes = current->generations.front()->charge.bytes()});
  Status status = FlushGeneration(*current);
  job.End(status);
  return status;
}

Status Tablet::FlushGeneration(const TabletVersion& version) {
  const Generation& generation = *version.generations.front();
  const Sequence last = generation.last_sequence;
  const std::shared_ptr<const RangeDeletes> range_deletes = version.RangeDeletesAt(last);
  const std::vector<AccessGroup>& groups = version.layout->groups();

  std::vector<TabletFile> written;
  Sequence forgotten = 0;
  for (const AccessGroup& group : groups) {
    const bool hidden = group.id == kReceiptGroup;
    const auto in_group = [&group](const TabletFile& file) { return file.ref.group == group.id; };
    // No past rule reaches these writes: a change of rule flushes first.
    const Judgement judgement{
        version.layout.get(), {}, version.clock->Now(), generation.sealed_nanos};
    const FileJob job{table_,
                      id_,
                      version,
                      {judgement, group.id, std::ranges::none_of(version.files, in_group)},
                      !hidden && groups.size() > 2,
                      nullptr,
                      hidden ? nullptr : &forgotten,
                      environment_.sort_bytes};
    RowMerger rows(hidden ? nullptr : range_deletes.get(), false, 1);
    rows.Add(generation.Of(group.id), last);
    STELE_ASSIGN_OR_RETURN(
        std::optional<TabletFile> file,
        BuildFile(job, rows, environment_.files, environment_.runtime.background_executor));
    if (file) written.push_back(std::move(*file));
  }
  STELE_ASSIGN_OR_RETURN(
      std::optional<TabletFile> notes,
      WriteIntentFile(generation.notes, version, table_, id_, environment_.files));
  if (notes) written.push_back(std::move(*notes));
  for (TabletFile& file : written) {
    file.ref.last_sequence = file.ref.purged_sequence = last;
    file.ref.sealed_nanos = generation.sealed_nanos;
  }
  ChangeFileWriter change_file(files(), table_, id_, environment_.runtime.background_executor);
  STELE_ASSIGN_OR_RETURN(const auto changes, WriteChanges(generation, rows_, change_file));

  FailurePoints& failures = environment_.runtime.failures;
  STELE_RETURN_IF_ERROR(failures.Reach(FailurePoint::kFlushWritten));
  STELE_RETURN_IF_ERROR(Commit([&](TabletRecord& record, std::vector<TabletFile>& files) {
    if (range_deletes != nullptr) RecordRangeDeletes(*range_deletes, record);
    record.flushed_sequence = last;
    record.replicated = generation.replicated;
    record.log_from = std::max(record.log_from, generation.log_end);
    record.forgotten_sequence = std::max(record.forgotten_sequence, forgotten);
    std::erase_if(files, [](const TabletFile& file) { return file.ref.group == kIntentGroup; });
    files.insert(files.end(), written.begin(), written.end());
    if (changes) record.changes.files.push_back(*changes);
  }));
  return failures.Reach(FailurePoint::kFlushCommitted);
}

Result<bool> Tablet::Compact(const Choose& choose, const Pace& pace) {
  const std::lock_guard lock(compaction_mutex_);
  const Pace checked = [&](uint64_t bytes) {
    if (stopped_) return Fail(Code::kCancelled, "tablet {} has been stopped", id_);
    return pace ? pace(bytes) : Status();
  };
  STELE_RETURN_IF_ERROR(checked(0));
  // Without the memtables, which would otherwise outlive their flush for as long as this runs.
  TabletVersion files = *version();
  files.generations.clear();
  const std::optional<Compaction> compaction = choose(files);
  if (!compaction) return false;
  metrics::Job job(environment_.runtime.meters, {.work = metrics::Work::kCompaction,
                                                 .table = table_,
                                                 .tablet = id_,
                                                 .input_bytes = compaction->bytes()});
  compacting_ = true;
  const Status status = Merge(files, *compaction, [&](uint64_t bytes) {
    job.AddWritten(bytes);
    return checked(bytes);
  });
  compacting_ = false;
  job.End(status);
  STELE_RETURN_IF_ERROR(status);
  return true;
}

Status Tablet::Merge(const TabletVersion& version, const Compaction& compaction, const Pace& pace) {
  const FileRef& newest = compaction.inputs.back()->ref;
  const GroupId group = newest.group;
  // A delete that is not yet flushed may never become durable.
  const std::shared_ptr<const RangeDeletes> range_deletes =
      group == kReceiptGroup ? nullptr : version.RangeDeletesAt(version.flushed_sequence);
  RowMerger rows(range_deletes.get(), false, compaction.inputs.size());
  for (const TabletFile* input : compaction.inputs) {
    rows.Add(*input, {.cache = CachePolicy::kNever, .helpers = environment_.runtime.query_helpers});
  }
  Judgement judgement = version.JudgeAt(version.clock->Now(), true);
  judgement.ranked_at_nanos = newest.sealed_nanos;
  Sequence forgotten = 0;
  const FileJob job{table_,
                    id_,
                    version,
                    {judgement, group, compaction.from_oldest},
                    false,
                    pace,
                    group == kReceiptGroup ? nullptr : &forgotten,
                    environment_.sort_bytes};
  STELE_ASSIGN_OR_RETURN(
      std::optional<TabletFile> output,
      BuildFile(job, rows, environment_.files, environment_.runtime.background_executor));
  if (output) {
    output->ref.last_sequence = newest.last_sequence;
    output->ref.purged_sequence = version.flushed_sequence;
    output->ref.sealed_nanos = newest.sealed_nanos;
  }

  FailurePoints& failures = environment_.runtime.failures;
  STELE_RETURN_IF_ERROR(failures.Reach(FailurePoint::kCompactionWritten));
  STELE_RETURN_IF_ERROR(Commit([&](TabletRecord& record, std::vector<TabletFile>& files) {
    record.forgotten_sequence = std::max(record.forgotten_sequence, forgotten);
    // After a merge, two references can be to one file.
    const auto ref_of = [](const TabletFile* file) -> const FileRef& { return file->ref; };
    if (output) *std::ranges::find(files, newest, &TabletFile::ref) = *output;
    std::erase_if(files, [&](const TabletFile& file) {
      return std::ranges::count(compaction.inputs, file.ref, ref_of) > 0;
    });
    if (!compaction.from_oldest) return;
    std::erase_if(record.past_retention, [&](const PastRetention& past) {
      const FamilyLayout* family = version.layout->FindFamily(past.family);
      return family == nullptr || family->group == group;
    });
  }));
  return failures.Reach(FailurePoint::kCompactionCommitted);
}

Status Tablet::NoteMajorCompaction() {
  const std::lock_guard lock(compaction_mutex_);
  if (stopped_) return Fail(Code::kCancelled, "tablet {} has been stopped", id_);
  const int64_t now = environment_.runtime.clock.WallNanos();
  return Commit([now](TabletRecord& record, auto& /*files*/) { record.major_nanos = now; });
}

Status Tablet::ForgetImport(ImportId import) {
  return Commit([import](TabletRecord& record, auto& /*files*/) {
    std::erase_if(record.imports, [import](const auto& note) { return note.id == import; });
  });
}

// Whatever stops a tablet flushes it next, and so waits for this. The lock of compactions would do
// too, but is held for far longer.
Status Tablet::EditChanges(const std::function<void(ChangeHistory&)>& edit) {
  const std::lock_guard lock(flush_mutex_);
  if (stopped_) return Fail(Code::kCancelled, "tablet {} has been stopped", id_);
  return Commit([&edit](TabletRecord& record, auto& /*files*/) { edit(record.changes); });
}

bool Tablet::WantsSweep() const {
  const uint64_t dead = dead_count_.load(std::memory_order_relaxed);
  return dead >= kDeadEntriesPerSweep &&
         dead - kDeadEntriesPerSweep >= (FileBytes() + UnflushedBytes()) / kBytesPerDeadEntry;
}

Status Tablet::Sweep(const Pace& pace) {
  Status status = Flush();
  for (const auto layout = version()->layout; const AccessGroup& group : layout->groups()) {
    const auto choose = [&group](const auto& files) { return SweepCompaction(files, group.id); };
    if (status.ok()) status = Compact(choose, pace).status();
  }
  dead_count_ = 0;
  return status;
}

Status Tablet::WarmCache() {
  const std::lock_guard lock(compaction_mutex_);
  std::set<std::string> warmed;
  for (const std::vector<TabletFile> files = version()->files; const TabletFile& file : files) {
    if (!file.in_memory || stopped_) continue;
    if (!warmed_.contains(file.ref.name)) {
      STELE_RETURN_IF_ERROR(
          stele::WarmCache(*file.cells, file.ref.rows, environment_.files.cache()));
    }
    warmed.insert(file.ref.name);
  }
  warmed_ = std::move(warmed);
  return {};
}

void Tablet::Stop() {
  stopped_ = true;
  { const std::lock_guard wait_for_compaction(compaction_mutex_); }
  writer_.set_stopped(true);
}

void Tablet::Resume() {
  writer_.set_stopped(false);
  stopped_ = false;
}

void Tablet::Retire() {
  slot_.set_retired(true);
  // No flush will free these, so writers must not wait for one.
  for (const auto current = version(); const auto& generation : current->generations) {
    generation->charge.MarkFlushed();
  }
}

uint64_t Tablet::UnflushedBytes() const {
  uint64_t bytes = 0;
  for (const auto current = version(); const auto& generation : current->generations) {
    bytes += generation->charge.bytes();
  }
  return bytes;
}

uint64_t Tablet::FileBytes() const {
  uint64_t bytes = 0;
  for (const auto current = version(); const TabletFile& file : current->files) {
    if (!file.ref.is_hidden()) bytes += file.ref.bytes;
  }
  return bytes;
}

LogPosition Tablet::LogStart() const {
  LogPosition start = kNoLogPosition;
  for (const auto current = version(); const auto& generation : current->generations) {
    start = std::min(start, generation->log_start.load());
  }
  return start;
}

}  // namespace stele
