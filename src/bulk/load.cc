#include "bulk/load.h"

#include <algorithm>

#include "base/clock.h"
#include "base/errors.h"
#include "bulk/commit.h"
#include "bulk/cuts.h"
#include "bulk/files.h"
#include "bulk/tablet_plan.h"
#include "bulk/target.h"
#include "client/client_access.h"

namespace stele::bulk {
namespace {

// Cuts that were moved leave slivers of files in the neighbouring tablets, so near enough will do.
constexpr double kTolerance = 0.025;
// A tablet's share of a file is known only to a block, which is too coarse for small ones. So these
// few bytes are measured first, and then written at the right cuts.
constexpr uint64_t kRehearsedBytes = uint64_t{32} << 20;
constexpr int kMaxRehearsals = 5;

class Loader {
 public:
  Loader(const Database& db, ImportService& service, const Sorted& sorted,
         const LoadOptions& options, LoadProgress& progress, Target target)
      : db_(db),
        service_(service),
        sorted_(sorted),
        options_(options),
        progress_(progress),
        target_(std::move(target)),
        creates_(!target_.table),
        terms_{target_.schema, SystemClock().WallNanos(), options.replace,
               options.replace && !creates_} {}

  Result<LoadSummary> Run() {
    std::vector<TabletInfo> tablets;
    if (!creates_) {
      STELE_ASSIGN_OR_RETURN(const std::optional<ImportId> earlier, FindEarlierRun());
      if (earlier) return Resume(*earlier);
      STELE_ASSIGN_OR_RETURN(tablets, table().Tablets());
    }
    STELE_RETURN_IF_ERROR(CheckCounters(target_.schema, tablets, options_));
    STELE_ASSIGN_OR_RETURN(TabletPlan plan, Plan(tablets));
    if (sorted_.records() == 0) {
      STELE_RETURN_IF_ERROR(CutTable(db_, options_.table, plan.NewCuts(), target_));
      return Summarize({}, plan.AllCuts(), std::nullopt);
    }

    STELE_ASSIGN_OR_RETURN(const ImportId id, service_.Begin(options_.description));
    OpenImport import(service_, id);
    STELE_ASSIGN_OR_RETURN(const WrittenFiles written,
                           Write(plan.AllCuts(), {terms_, options_.families, &service_, id,
                                                  options_.threads, progress_.written_bytes}));
    if (!Rehearses()) plan.Correct(written.slices, kTolerance);
    progress_.attaching = true;
    STELE_RETURN_IF_ERROR(CheckNoNewGroups());
    STELE_RETURN_IF_ERROR(CutTable(db_, options_.table, plan.NewCuts(), target_));
    STELE_RETURN_IF_ERROR(
        import.CommitAndAwait({table_id(), target_.schema, written.files, Fingerprint()}));
    return Summarize(written, plan.AllCuts(), id);
  }

 private:
  // REQUIRES: it exists by now.
  const Table& table() const {
    return target_.table.value();  // NOLINT(bugprone-unchecked-optional-access)
  }
  TableId table_id() const { return ClientAccess::HandleOf(table())->id(); }

  std::string Fingerprint() const {
    return fmt::format("{:016x}-{:x}-{:x}-{}", sorted_.digest(), sorted_.records(), sorted_.bytes(),
                       options_.replace ? "replace" : "add");
  }

  // To replace rows twice does no harm, and they may have been changed since the first time.
  Result<std::optional<ImportId>> FindEarlierRun() const {
    if (options_.replace) return std::optional<ImportId>();
    return service_.FindCommitted(table_id(), Fingerprint());
  }

  Result<TabletPlan> Plan(std::span<const TabletInfo> tablets) const {
    STELE_ASSIGN_OR_RETURN(const ClusterInfo cluster, db_.Describe());
    const auto nodes = static_cast<size_t>(
        std::ranges::count(cluster.nodes, NodeState::kServing, &NodeInfo::state));
    STELE_ASSIGN_OR_RETURN(TabletPlan plan, TabletPlan::Make(sorted_, options_, tablets,
                                                             target_.schema.fixed_tablets, nodes));
    if (plan.is_sampled() && Rehearses()) return Rehearse(std::move(plan));
    return plan;
  }

  bool Rehearses() const { return sorted_.bytes() <= kRehearsedBytes; }

  // New cuts give new blocks, which compress a little differently, so the last may not be the best.
  Result<TabletPlan> Rehearse(TabletPlan plan) const {
    TabletPlan best = plan;
    uint64_t least_bytes = UINT64_MAX;
    for (int round = 0; round < kMaxRehearsals; ++round) {
      std::atomic<uint64_t> unreported = 0;
      STELE_ASSIGN_OR_RETURN(const WrittenFiles measured, Measure(plan.AllCuts(), unreported));
      if (const uint64_t bytes = plan.LargestParts(measured.slices); bytes <= least_bytes) {
        least_bytes = bytes;
        best = plan;
      }
      if (!plan.Correct(measured.slices, kTolerance / 2)) break;
    }
    return best;
  }

  Result<WrittenFiles> Write(std::span<const std::string> cuts, const FileOrder& order) const {
    return options_.write_files ? options_.write_files(cuts, order)
                                : WriteFiles(sorted_, cuts, order);
  }

  Result<WrittenFiles> Measure(std::span<const std::string> cuts,
                               std::atomic<uint64_t>& done_bytes) const {
    return Write(cuts, {terms_, options_.families, nullptr, 0, options_.threads, done_bytes});
  }

  Result<LoadSummary> Resume(ImportId id) {
    STELE_RETURN_IF_ERROR(AwaitImport(service_, id));
    STELE_ASSIGN_OR_RETURN(const std::vector<TabletInfo> tablets, table().Tablets());
    std::vector<std::string> cuts;
    for (const TabletInfo& tablet : tablets) {
      if (!tablet.rows.start.empty()) cuts.push_back(tablet.rows.start);
    }
    STELE_ASSIGN_OR_RETURN(const WrittenFiles measured, Measure(cuts, progress_.written_bytes));
    LoadSummary summary = Summarize(measured, cuts, id);
    summary.resumed = true;
    return summary;
  }

  // A group that has come into use since the files were written would keep its part of each row.
  Status CheckNoNewGroups() const {
    if (!terms_.deletes_rows) return {};
    STELE_ASSIGN_OR_RETURN(const TableSchema now, table().Schema());
    const std::vector<Family>& known = target_.schema.families;
    for (const Family& family : now.families) {
      if (std::ranges::find(known, family.group, &Family::group) != known.end()) continue;
      return Fail(Code::kConflict, "table {} got access group {} meanwhile; import it again",
                  Quoted(options_.table), Quoted(family.group));
    }
    return {};
  }

  LoadSummary Summarize(const WrittenFiles& written, std::span<const std::string> cuts,
                        std::optional<ImportId> import) const {
    LoadSummary summary{.created = creates_, .cells = written.cells, .import = import};
    size_t slice = 0;
    for (KeyRange& rows : RangesBetween(cuts)) {
      TabletShare& share = summary.tablets.emplace_back(TabletShare{std::move(rows)});
      for (; slice < written.slices.size() && share.rows.Contains(written.slices[slice].row);
           ++slice) {
        share.row_count += written.slice_rows[slice];
        share.bytes += written.slices[slice].weight;
      }
      summary.rows += share.row_count;
      summary.file_bytes += share.bytes;
    }
    return summary;
  }

  const Database& db_;
  ImportService& service_;
  const Sorted& sorted_;
  const LoadOptions& options_;
  LoadProgress& progress_;
  Target target_;
  const bool creates_;
  const RowTerms terms_;
};

}  // namespace

Result<LoadSummary> Load(const Database& db, const Sorted& sorted, const LoadOptions& options,
                         LoadProgress& progress) {
  ImportService* service = ClientAccess::BackendOf(db).admin().imports();
  if (service == nullptr) return Fail(Code::kUnimplemented, "this database takes no imports");
  const auto attempt = [&]() -> Result<LoadSummary> {
    progress.written_bytes = 0;
    progress.attaching = false;
    STELE_ASSIGN_OR_RETURN(Target target, PrepareTarget(db, options));
    return Loader(db, *service, sorted, options, progress, std::move(target)).Run();
  };
  Result<LoadSummary> summary = attempt();
  // Someone else made the table first, and the files were written for other ids and tablets.
  const bool lost_race =
      summary.status().code() == Code::kAlreadyExists && db.OpenTable(options.table).ok();
  return lost_race ? attempt() : summary;
}

void ForgetLoad(const Database& db, const LoadSummary& summary) {
  // If this fails, the records are there all the same, and the import is forgotten in a week.
  if (summary.import) (void)ClientAccess::BackendOf(db).admin().imports()->End(*summary.import);
}

}  // namespace stele::bulk
