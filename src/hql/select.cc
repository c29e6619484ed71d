// SELECT and DUMP TABLE.
#include <string>
#include <utility>

#include "hql/scan_plan.h"
#include "hql/spreadsheet.h"
#include "hql/statements.h"
#include "hql/text.h"
#include "hql/text_sink.h"
#include "hql/value_text.h"
#include "stele/transaction.h"

namespace stele::hql {
namespace {

class Query {
 public:
  Query(const Context& context, const Select& select, const Target& target, const ScanPlan& plan)
      : context_(context), select_(select), target_(target), plan_(plan), values_(target.schema) {}

  Result<uint64_t> Count() {
    uint64_t total = 0;
    STELE_RETURN_IF_ERROR(plan_.ForEachScan([&](ScanSpec spec) -> Status {
      if (context_.host.cancelled()) return Cancelled();
      STELE_ASSIGN_OR_RETURN(const Table::Counts counts, CountOf(std::move(spec)));
      total += select_.output == Select::Output::kRowCount ? counts.rows : counts.cells;
      return {};
    }));
    STELE_RETURN_IF_ERROR(context_.sink.Count(total));
    return total;
  }

  Result<uint64_t> SendTo(ResultSink& sink) {
    CellFormat format = select_.format;
    if (target_.raw() && format.timestamps == CellFormat::Timestamps::kCalendar) {
      format.timestamps = CellFormat::Timestamps::kInteger;
    }
    STELE_RETURN_IF_ERROR(sink.BeginCells(format));
    STELE_RETURN_IF_ERROR(plan_.ForEachScan([&](ScanSpec spec) -> Status {
      for (const Result<Row>& row : Scan(std::move(spec))) {
        if (context_.host.cancelled()) return Cancelled();
        STELE_RETURN_IF_ERROR(row.status());
        STELE_RETURN_IF_ERROR(SendRow(*row, sink));
      }
      return {};
    }));
    return cells_;
  }

  Result<uint64_t> WriteTo(Output& file) {
    TextSink sink(file, context_.zone, /*header=*/true);
    STELE_RETURN_IF_ERROR(SendTo(sink).status());
    STELE_RETURN_IF_ERROR(sink.Flush());
    STELE_RETURN_IF_ERROR(file.Close());
    return cells_;
  }

 private:
  Scanner Scan(ScanSpec spec) const {
    if (context_.transaction == nullptr) return target_.table.Scan(std::move(spec));
    return context_.transaction->Scan(target_.table, std::move(spec));
  }

  // Only the client knows a transaction's writes, so that is where it counts.
  Result<Table::Counts> CountOf(ScanSpec spec) const {
    if (context_.transaction == nullptr) return target_.table.Count(std::move(spec));
    spec.keys_only = true;
    Table::Counts counts;
    for (const Result<Row>& row : Scan(std::move(spec))) {
      if (context_.host.cancelled()) return Cancelled();
      STELE_RETURN_IF_ERROR(row.status());
      counts.rows += row->partial() ? 0 : 1;
      counts.cells += row->size();
    }
    return counts;
  }

  Status SendRow(const Row& row, ResultSink& sink) {
    for (Cell cell : row) {
      cell.value = values_.Of(cell);
      if (select_.file && !select_.format.spreadsheet && !warned_) {
        WarnOfHazard(select_.file->text, row.key(), cell);
      }
      STELE_RETURN_IF_ERROR(sink.AddCell(row.key(), cell));
      ++cells_;
    }
    return {};
  }

  // Of the first cell that a reader of the file would take for something else.
  void WarnOfHazard(std::string_view file, std::string_view row, const Cell& cell) {
    const char separator = select_.format.separator;
    const auto splits = [separator](std::string_view text) {
      return text.find(separator) != std::string_view::npos;
    };
    std::string_view hazard;
    if (file.ends_with(".csv") && (IsFormula(row) || IsFormula(cell.value))) {
      hazard = "a spreadsheet would run this text as a formula; add SPREADSHEET to keep it text";
    } else if (separator != '\t' &&
               (splits(row) || splits(cell.family) || splits(cell.qualifier))) {
      hazard = "the key holds the separator, so the file will not load; leave out FS";
    }
    warned_ = !hazard.empty();
    if (warned_) {
      context_.host.Warn(fmt::format("{}, row {}: {}", Printable(file), Quoted(row), hazard));
    }
  }

  const Context& context_;
  const Select& select_;
  const Target& target_;
  const ScanPlan& plan_;
  ValueText values_;
  uint64_t cells_ = 0;
  bool warned_ = false;
};

}  // namespace

Result<uint64_t> RunSelect(const Context& context, const Select& select) {
  STELE_ASSIGN_OR_RETURN(const Target target, context.Open(select.table));
  STELE_ASSIGN_OR_RETURN(const ScanPlan plan, ScanPlan::Make(context, target, select));
  Query query(context, select, target, plan);
  if (!select.file) {
    const bool counts = select.output != Select::Output::kCells;
    return context.source.At(select.table.offset,
                             counts ? query.Count() : query.SendTo(context.sink));
  }
  // Opened last, so that a mistake in the statement leaves an old file as it was.
  const Text& name = *select.file;
  STELE_ASSIGN_OR_RETURN(const std::unique_ptr<Output> file,
                         context.source.At(name.offset, context.host.OpenOutput(name.text)));
  Result<uint64_t> cells = query.WriteTo(*file);
  if (cells.ok()) return cells;
  return context.source.At(name.offset, Fail(cells.status().code(), "{}; the file is incomplete",
                                             cells.status().message()));
}

}  // namespace stele::hql
