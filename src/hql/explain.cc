// EXPLAIN SELECT.
#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/errors.h"
#include "base/text.h"
#include "hql/scan_plan.h"
#include "hql/statements.h"

namespace stele::hql {
namespace {

constexpr size_t kMaxTabletsNamed = 3;

// Plans that differ only in their numbers are the same plan. Names are in quotes, and come last.
std::string WithoutNumbers(std::string_view plan) {
  const size_t names = std::min(plan.find('\''), plan.size());
  std::string text;
  for (size_t i = 0; i < names; ++i) {
    if (!IsDigit(plan[i])) {
      text += plan[i];
    } else if (i == 0 || !IsDigit(plan[i - 1])) {
      text += "some";
    }
  }
  return text.append(plan.substr(names));
}

std::string Line(std::string_view label, std::string_view text) {
  return fmt::format("  {:15}{}\n", label, text);
}

std::string ReadsText(const StoreReads& reads) {
  if (reads.reads == 0) return "0";
  return fmt::format("{}, which fetched {} bytes and used {}", reads.reads, reads.bytes,
                     reads.used_bytes);
}

std::string CostsText(const ScanCosts& costs) {
  std::string text = Line("rows examined", std::to_string(costs.rows_examined));
  if (costs.index_nodes != 0 || costs.files_searched != 0 || costs.index.reads != 0) {
    text += Line("files searched", std::to_string(costs.files_searched));
    text += Line("index nodes", std::to_string(costs.index_nodes));
    text += Line("index reads", ReadsText(costs.index));
  }
  return text + Line("data reads", ReadsText(costs.data));
}

// The tablets that had the same plan. Each of a query's scans may come to a tablet anew.
class PlanGroup {
 public:
  explicit PlanGroup(const TabletReport& first)
      : pattern_(WithoutNumbers(first.plan)), plan_(first.plan) {}

  const std::string& pattern() const { return pattern_; }

  void Add(const TabletReport& report) {
    if (report.plan != plan_) plan_ = pattern_;
    costs_ += report.costs;
    if (!tablets_.insert(report.tablet).second || tablets_.size() > kMaxTabletsNamed) return;
    const auto& [start, end] = report.rows;
    ranges_ += fmt::format(" [{}, {})", start.empty() ? "start" : Quoted(start),
                           end.empty() ? "end" : Quoted(end));
  }

  std::string Text() const {
    const std::string_view more = tablets_.size() > kMaxTabletsNamed ? " ..." : "";
    return plan_ + '\n' + Line("tablets", fmt::format("{}:{}{}", tablets_.size(), ranges_, more)) +
           CostsText(costs_);
  }

 private:
  std::string pattern_;
  std::string plan_;
  std::set<uint64_t> tablets_;
  std::string ranges_;  // Of the first few.
  ScanCosts costs_;
};

class Report {
 public:
  void Add(const Explanation& scan) {
    ++scans_;
    rows_ += scan.rows;
    cells_ += scan.cells;
    total_ += scan.Total();
    for (const TabletReport& tablet : scan.tablets) {
      const auto found =
          std::ranges::find(groups_, WithoutNumbers(tablet.plan), &PlanGroup::pattern);
      (found != groups_.end() ? *found : groups_.emplace_back(tablet)).Add(tablet);
    }
  }

  uint64_t cells() const { return cells_; }

  std::string Text(std::string_view verb) const {
    std::string text = groups_.empty() ? "read nothing, since no row is in range\n" : "";
    for (const PlanGroup& group : groups_) text += group.Text();
    if (groups_.size() > 1) text += "in all\n" + CostsText(total_);
    return text + fmt::format("{} {} and {}{}\n", verb, Counted(rows_, "row"),
                              Counted(cells_, "cell"),
                              scans_ > 1 ? fmt::format(", from {} scans", scans_) : "");
  }

 private:
  std::vector<PlanGroup> groups_;
  ScanCosts total_;
  uint64_t scans_ = 0;
  uint64_t rows_ = 0;
  uint64_t cells_ = 0;
};

Result<uint64_t> ExplainQuery(const Context& context, const Select& select) {
  STELE_ASSIGN_OR_RETURN(const Target target, context.Open(select.table));
  STELE_ASSIGN_OR_RETURN(const ScanPlan plan, ScanPlan::Make(context, target, select));
  Report report;
  const Status status = plan.ForEachScan([&](ScanSpec spec) -> Status {
    if (context.host.cancelled()) return Cancelled();
    STELE_ASSIGN_OR_RETURN(const Explanation scan, target.table.Explain(std::move(spec)));
    report.Add(scan);
    return context.sink.Explained(scan);
  });
  STELE_RETURN_IF_ERROR(context.source.At(select.table.offset, status));
  STELE_RETURN_IF_ERROR(context.sink.Lines(report.Text("returned")));
  return report.cells();
}

std::string Heading(JoinStep step, const SelectPairs& pairs) {
  const std::string first = Quoted(pairs.sides[pairs.first].name.text);
  const std::string second = Quoted(pairs.sides[1 - pairs.first].name.text);
  if (step == JoinStep::kLeftRows) return fmt::format("read {}", first);
  if (step == JoinStep::kPlanning) return fmt::format("choose how to read {}", second);
  return fmt::format("read {} for each {} of {}", second,
                     step == JoinStep::kLookUp ? "row" : "block of rows", first);
}

Result<uint64_t> ExplainQuery(const Context& context, const SelectPairs& pairs) {
  std::map<JoinStep, Report> steps;
  const auto note = [&steps](JoinStep step, const Explanation& scan) { steps[step].Add(scan); };
  STELE_ASSIGN_OR_RETURN(const uint64_t count, ObservePairs(context, pairs, note));
  std::string text;
  for (const auto& [step, report] : steps) {
    text += Heading(step, pairs) + '\n';
    const std::string lines = report.Text("found");
    for (const std::string_view line : SplitWords(lines, "\n")) text += fmt::format("  {}\n", line);
  }
  STELE_RETURN_IF_ERROR(context.sink.Lines(text + "returned " + Counted(count, "pair") + '\n'));
  return count;
}

}  // namespace

Result<uint64_t> RunExplain(const Context& context, const Explain& explain) {
  // It would neither see the transaction's writes nor guard what it read.
  if (context.transaction != nullptr) {
    return context.source.At(
        0, Fail(Code::kFailedPrecondition, "EXPLAIN cannot be part of a transaction"));
  }
  return std::visit([&](const auto& query) { return ExplainQuery(context, query); }, explain.query);
}

}  // namespace stele::hql
