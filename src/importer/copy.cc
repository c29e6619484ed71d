#include "importer/copy.h"

#include <algorithm>
#include <deque>
#include <mutex>

#include "base/clock.h"
#include "base/errors.h"
#include "base/parallel.h"
#include "importer/checkpoint.h"
#include "importer/target.h"

namespace stele::importer {
namespace {

using namespace std::chrono_literals;

constexpr size_t kWitnesses = 8;

// Says when to checkpoint. Each one changes the schema, so they grow rarer as the copy goes on: a
// crash costs about a tenth of the time so far, and at most a minute.
class Pacer {
 public:
  explicit Pacer(Instant began) : began_(began) {}

  bool IsDue() {
    const Instant now = std::chrono::steady_clock::now();
    if (now - last_ < std::clamp<Duration>((now - began_) / 20, 100ms, 30s)) return false;
    last_ = now;
    return true;
  }

 private:
  const Instant began_;
  Instant last_ = std::chrono::steady_clock::now();
};

// The copy of one table. Its regions may be copied at the same time.
class TableCopy {
 public:
  TableCopy(const Database& db, const Transfer& transfer, const CopyOptions& options,
            CopyReport& report)
      : db_(db), transfer_(transfer), options_(options), report_(report) {}

  // Changes nothing.
  Status Inspect();
  Status Begin();
  size_t regions() const { return left_.size(); }
  // Gives up early once `stop` is set.
  Status CopyRegion(size_t region, const std::atomic<bool>& stop);
  Status Finish() { return SaveCheckpoint(db_, transfer_.path, *target_, std::nullopt); }

 private:
  class RegionWriter;

  const Description& source() const { return transfer_.source->description(); }
  void Warn(std::string_view text) const {
    options_.warn(fmt::format("{}: {}", source().name, text));
  }
  Status Resume(Checkpoint saved);
  // REQUIRES: the region's rows are durable up to `reached`, or without it all of them.
  Status Advance(size_t region, std::optional<std::string_view> reached,
                 Checkpoint::Witness witness);

  const Database& db_;
  const Transfer& transfer_;
  const CopyOptions& options_;
  CopyReport& report_;
  const Instant began_ = std::chrono::steady_clock::now();
  std::unique_ptr<Target> target_;  // Null until the table exists.

  std::mutex mutex_;  // For what follows, once regions are being copied.
  Checkpoint checkpoint_;
  std::vector<std::optional<KeyRange>> left_;  // Of each region.
  Pacer saves_{began_};
};

class TableCopy::RegionWriter final : public CellWriter {
 public:
  RegionWriter(TableCopy& copy, size_t region, const std::atomic<bool>& stop)
      : CellWriter(*copy.target_, copy.report_.tally),
        copy_(copy),
        region_(region),
        stop_(stop),
        flushes_(copy.began_) {}

  Status Reached(std::string_view row) override {
    if (stop_) return {Code::kCancelled, "another region failed"};
    return flushes_.IsDue() ? Commit(row) : Status();
  }

  Status Commit(std::optional<std::string_view> reached) {
    // Flush first: a crash then repeats some rows. The other order loses them.
    STELE_RETURN_IF_ERROR(Flush());
    return copy_.Advance(region_, reached, {std::string(last_row()), last_timestamp()});
  }

 private:
  TableCopy& copy_;
  const size_t region_;
  const std::atomic<bool>& stop_;
  Pacer flushes_;
};

Status TableCopy::Inspect() {
  checkpoint_ = {.source = source().identity,
                 .since = options_.since,
                 .began = WallTime(),
                 .left = {KeyRange()}};
  Result<Target> opened = Target::Open(db_, transfer_);
  if (!opened.ok()) return opened.status().code() == Code::kNotFound ? Status() : opened.status();
  target_ = std::make_unique<Target>(*std::move(opened));
  for (const Family& family : source().schema.families) {
    if (source().strictest.contains(family.name) ||
        target_->schema.FindFamily(family.name)->retention == family.retention) {
      continue;
    }
    Warn(fmt::format("the target's family {} keeps more than the source's, and is left as it is",
                     Quoted(family.name)));
  }
  STELE_ASSIGN_OR_RETURN(std::optional<Checkpoint> saved, Checkpoint::Of(target_->schema));
  return saved ? Resume(*std::move(saved)) : Status();
}

Status TableCopy::Resume(Checkpoint saved) {
  if (saved.source != checkpoint_.source) {
    Warn("the target has an unfinished import of another table, which will have to start over");
    return {};
  }
  if (saved.since != checkpoint_.since) {
    if (checkpoint_.since < saved.since || saved.left.empty()) return {};
    return Fail(
        Code::kFailedPrecondition,
        "an import into {} is unfinished, and this one would leave a gap: first run it {}",
        Quoted(transfer_.path),
        saved.since ? fmt::format("with --since {}", saved.since->count()) : "without --since");
  }
  STELE_ASSIGN_OR_RETURN(report_.resumed, saved.IsBorneOut(source(), *target_));
  if (report_.resumed) {
    checkpoint_ = std::move(saved);
  } else {
    Warn(
        "the target lacks cells in rows that an unfinished import copied, so the import starts "
        "over");
  }
  return {};
}

Status TableCopy::Begin() {
  report_.next_since = checkpoint_.began - kClockMargin;
  for (const KeyRange& rows : checkpoint_.left) {
    for (KeyRange& part : CutAt(source().splits, rows)) left_.emplace_back(std::move(part));
  }
  report_.tally.regions = left_.size();
  if (target_) return SaveCheckpoint(db_, transfer_.path, *target_, checkpoint_);

  STELE_ASSIGN_OR_RETURN(
      Target made, Target::Create(db_, transfer_, {{kCheckpointAttribute, checkpoint_.Encode()}}));
  target_ = std::make_unique<Target>(std::move(made));
  report_.created = true;
  for (const std::string& warning : source().warnings) Warn(warning);
  if (options_.since) Warn("the target is new, and with --since it gets none of the older cells");
  return {};
}

Status TableCopy::CopyRegion(size_t region, const std::atomic<bool>& stop) {
  const KeyRange rows = left_[region].value_or(KeyRange());
  const Timestamp since =
      options_.since ? InUnit(*options_.since, source().schema.unit) : kMinTimestamp;
  RegionWriter writer(*this, region, stop);
  Status status = transfer_.source->Read(rows, since, writer);
  if (status.ok()) status = writer.Commit(std::nullopt);
  return status.WithContext("copying " + source().name);
}

Status TableCopy::Advance(size_t region, std::optional<std::string_view> reached,
                          Checkpoint::Witness witness) {
  const std::lock_guard lock(mutex_);
  std::optional<KeyRange>& rows = left_[region];
  if (reached && rows) {
    rows->start = *reached;
  } else {
    rows.reset();
    ++report_.tally.regions_done;
  }
  if (!witness.row.empty()) {
    if (checkpoint_.witnesses.size() >= kWitnesses) checkpoint_.witnesses.pop_back();
    checkpoint_.witnesses.push_back(std::move(witness));
  }
  if (!saves_.IsDue() && report_.tally.regions_done < left_.size()) return {};

  checkpoint_.families = FamiliesOf(source(), *target_);
  // Regions are taken in order, so all that are not begun join into one range.
  std::vector<KeyRange>& joined = checkpoint_.left;
  joined.clear();
  for (const std::optional<KeyRange>& part : left_) {
    if (!part) continue;
    if (!joined.empty() && !part->start.empty() && joined.back().end == part->start) {
      joined.back().end = part->end;
    } else {
      joined.push_back(*part);
    }
  }
  return SaveCheckpoint(db_, transfer_.path, *target_, checkpoint_);
}

}  // namespace

Status Copy(const Database& db, std::span<const Transfer> transfers, const CopyOptions& options,
            std::span<CopyReport> reports) {
  std::deque<TableCopy> copies;
  for (size_t i = 0; i < transfers.size(); ++i) {
    STELE_RETURN_IF_ERROR(copies.emplace_back(db, transfers[i], options, reports[i]).Inspect());
  }
  std::vector<std::pair<TableCopy*, size_t>> regions;
  for (TableCopy& copy : copies) {
    STELE_RETURN_IF_ERROR(copy.Begin());
    for (size_t i = 0; i < copy.regions(); ++i) regions.emplace_back(&copy, i);
  }
  std::atomic<bool> stop = false;
  STELE_RETURN_IF_ERROR(TryInParallel(regions.size(), options.threads, [&](size_t i) {
    if (stop) return Status();
    const Status status = regions[i].first->CopyRegion(regions[i].second, stop);
    return status.ok() || stop.exchange(true) ? Status() : status;
  }));
  // Only now, so that a run that goes on from a failure passes over the tables that were done.
  for (TableCopy& copy : copies) STELE_RETURN_IF_ERROR(copy.Finish());
  return {};
}

}  // namespace stele::importer
