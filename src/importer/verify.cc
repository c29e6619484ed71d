// Rows that differ at the first look are suspects. They are looked at again in batches, each run of
// neighbours in one read, so that a target that is far out costs little more than one that is
// right.
#include "importer/verify.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <thread>

#include "base/errors.h"
#include "base/parallel.h"

namespace stele::importer {
namespace {

using namespace std::chrono_literals;

// Long enough for a write that has reached one side to reach the other.
constexpr auto kPause = 500ms;
constexpr int kLooksAgain = 3;
constexpr size_t kBatchBytes = size_t{16} << 20;
constexpr size_t kRememberedColumns = 64;

struct Suspect {
  std::vector<uint64_t> fingerprints;  // Of the first columns that differ.
  bool follows_suspect = false;        // No row lay between this one and the suspect before.
  // Of the differences that the last look had found too. Nothing if there were none.
  std::optional<Finding> lasting;
};
using Suspects = std::map<std::string, Suspect, std::less<>>;

std::vector<KeyRange> RunsOf(const Suspects& suspects) {
  std::vector<KeyRange> runs;
  for (const auto& [row, suspect] : suspects) {
    if (runs.empty() || !suspect.follows_suspect) runs.push_back({row, {}});
    runs.back().end = KeyRange::After(row);
  }
  return runs;
}

// Gathers the rows that differ. With `before`, only those that were suspects then.
class Look final : public DifferenceSink {
 public:
  // With a `writer`, it deletes the target's side of each lasting difference.
  explicit Look(const Suspects* before = nullptr, BufferedWriter* writer = nullptr,
                std::optional<TimeUnit> unit = std::nullopt)
      : before_(before), writer_(writer), unit_(unit) {}

  Status AddColumn(std::string_view row, const ColumnDifference& column) override {
    const bool is_remembered = current_.fingerprints.size() < kRememberedColumns;
    if (is_remembered) current_.fingerprints.push_back(column.fingerprint);
    if (before_ == nullptr) return {};
    const auto earlier = before_->find(row);
    if (earlier == before_->end()) return {};
    // Columns past those remembered go by whether all of those have lasted.
    const std::vector<uint64_t>& seen = earlier->second.fingerprints;
    if (is_remembered ? std::ranges::count(seen, column.fingerprint) == 0
                      : seen != current_.fingerprints) {
      return {};
    }
    if (!current_.lasting || column.kind > current_.lasting->kind) {
      current_.lasting = {std::string(row), column.kind, column.family + ':' + column.qualifier};
    }
    return writer_ == nullptr ? Status() : DeleteStrays(row, column);
  }

  Status EndRow(std::string_view row, bool in_source, bool in_target) override {
    Suspect suspect = std::exchange(current_, {});
    const bool counts =
        !suspect.fingerprints.empty() && (before_ == nullptr || before_->contains(row));
    suspect.follows_suspect = std::exchange(in_run_, counts);
    if (!counts) return {};
    if (suspect.lasting && !in_source) suspect.lasting->kind = Difference::kExtra;
    if (suspect.lasting && !in_target) suspect.lasting->kind = Difference::kMissing;
    bytes_ += 2 * row.size() + sizeof(Suspect) + suspect.fingerprints.size() * sizeof(uint64_t);
    suspects.emplace(row, std::move(suspect));
    return is_full() ? Status(Code::kCancelled, "the batch is full") : Status();
  }

  void EndRun() { in_run_ = false; }
  bool is_full() const { return before_ == nullptr && bytes_ >= kBatchBytes; }

  Suspects suspects;

 private:
  // By their exact timestamps, which spares whatever has been written since they were read.
  Status DeleteStrays(std::string_view row, const ColumnDifference& column) {
    Mutation mutation(row, unit_);
    for (const Timestamp timestamp : column.strays) {
      mutation.Reset(row).DeleteColumn(column.family, column.qualifier, TimeRange::At(timestamp));
      STELE_RETURN_IF_ERROR(writer_->Add(mutation));
    }
    return {};
  }

  const Suspects* before_;
  BufferedWriter* writer_;
  std::optional<TimeUnit> unit_;
  Suspect current_;
  bool in_run_ = false;
  size_t bytes_ = 0;
};

// Takes out the suspects whose differences have lasted.
Suspects TakeLasting(Suspects& suspects) {
  Suspects lasting;
  bool last_was_taken = false;
  for (auto entry = suspects.begin(); entry != suspects.end();) {
    const bool taken = entry->second.lasting.has_value();
    if (std::exchange(last_was_taken, taken) != taken) entry->second.follows_suspect = false;
    if (taken) {
      lasting.insert(lasting.end(), suspects.extract(entry++));
    } else {
      ++entry;
    }
  }
  return lasting;
}

class RegionCheck {
 public:
  RegionCheck(Source& source, const Target& target, bool repair, VerifyReport& report,
              std::mutex& report_mutex)
      : source_(source),
        target_(target),
        repair_(repair),
        report_(report),
        report_mutex_(report_mutex) {}

  Status Run(KeyRange rows) {
    while (!rows.IsEmpty()) {
      Look first;
      Status status = Compare(source_, target_, rows, report_.tally, first);
      if (!first.is_full())
        return status.ok() ? Settle(std::move(first.suspects), repair_) : status;
      rows.start = KeyRange::After(first.suspects.rbegin()->first);
      STELE_RETURN_IF_ERROR(Settle(std::move(first.suspects), repair_));
    }
    return {};
  }

 private:
  Result<Suspects> LookAgain(const Suspects& suspects, bool deletes_strays) {
    BufferedWriter writer = target_.table.NewWriter();
    Look look(&suspects, deletes_strays ? &writer : nullptr, target_.unit());
    for (const KeyRange& run : RunsOf(suspects)) {
      STELE_RETURN_IF_ERROR(Compare(source_, target_, run, uncounted_, look));
      look.EndRun();
    }
    STELE_RETURN_IF_ERROR(writer.Flush());
    return std::move(look.suspects);
  }

  Status Settle(Suspects suspects, bool repair) {
    for (int looks = 0; looks < kLooksAgain && !suspects.empty(); ++looks) {
      std::this_thread::sleep_for(kPause);
      STELE_ASSIGN_OR_RETURN(suspects, LookAgain(suspects, repair));
      const Suspects lasting = TakeLasting(suspects);
      if (repair) {
        STELE_RETURN_IF_ERROR(CopyAgain(lasting));
      } else {
        Report(lasting);
      }
    }
    const std::lock_guard lock(report_mutex_);
    report_.changing += suspects.size();
    return {};
  }

  // REQUIRES: their strays are deleted.
  Status CopyAgain(const Suspects& suspects) {
    CellWriter writer(target_, uncounted_);
    for (const KeyRange& run : RunsOf(suspects)) {
      STELE_RETURN_IF_ERROR(source_.Read(run, kMinTimestamp, writer));
    }
    STELE_RETURN_IF_ERROR(writer.Flush());
    {
      const std::lock_guard lock(report_mutex_);
      report_.repaired += suspects.size();
    }
    STELE_ASSIGN_OR_RETURN(Suspects left, LookAgain(suspects, /*deletes_strays=*/false));
    return Settle(std::move(left), /*repair=*/false);
  }

  void Report(const Suspects& suspects) {
    const std::lock_guard lock(report_mutex_);
    for (const auto& [row, suspect] : suspects) {
      if (!suspect.lasting) continue;
      const auto kind = static_cast<size_t>(suspect.lasting->kind);
      ++report_.rows[kind];
      std::vector<Finding>& examples = report_.examples[kind];
      examples.insert(std::ranges::upper_bound(examples, row, {}, &Finding::row), *suspect.lasting);
      if (examples.size() > VerifyReport::kExamples) examples.pop_back();
    }
  }

  Source& source_;
  const Target& target_;
  const bool repair_;
  VerifyReport& report_;
  std::mutex& report_mutex_;
  Tally uncounted_;
};

}  // namespace

Status Verify(const Database& db, std::span<const Transfer> transfers, const VerifyOptions& options,
              std::span<VerifyReport> reports) {
  std::vector<Target> targets;
  std::vector<std::pair<size_t, KeyRange>> regions;
  for (size_t i = 0; i < transfers.size(); ++i) {
    STELE_ASSIGN_OR_RETURN(Target target, Target::Open(db, transfers[i]));
    targets.push_back(std::move(target));
    for (KeyRange& rows : CutAt(transfers[i].source->description().splits, {})) {
      regions.emplace_back(i, std::move(rows));
      ++reports[i].tally.regions;
    }
  }
  std::mutex report_mutex;
  return TryUntilFailure(regions.size(), options.threads, [&](size_t region) {
    const size_t i = regions[region].first;
    Source& source = *transfers[i].source;
    const Status status = RegionCheck(source, targets[i], options.repair, reports[i], report_mutex)
                              .Run(regions[region].second);
    ++reports[i].tally.regions_done;
    return status.WithContext("verifying " + source.description().name);
  });
}

}  // namespace stele::importer
