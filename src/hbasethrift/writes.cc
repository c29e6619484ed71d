#include "hbasethrift/writes.h"

#include <algorithm>

#include "base/errors.h"
#include "hbasemodel/descriptor.h"
#include "hbasethrift/errors.h"
#include "hbasethrift/reads.h"
#include "hbasethrift/table.h"
#include "model/time_scale.h"

namespace stele::hbasethrift {
namespace {

using Changes = std::span<const thriftapi::Mutation>;

Mutation NewMutation(const Table& table, std::string_view row) {
  CheckRow(row);
  return Mutation(row, hbase::ClientUnit(table.schema()));
}

RowWrite WriteOf(const Mutation& mutation) {
  return {mutation.row(), MutationAccess::Operations(mutation)};
}

WriteReply Apply(Table& table, std::span<const Mutation> mutations, Durability durability) {
  if (mutations.empty()) return {};
  std::vector<RowWrite> rows(mutations.size());
  std::ranges::transform(mutations, rows.begin(), WriteOf);
  return table.Write({.rows = rows, .durability = durability});
}

WriteReply Apply(Table& table, const Mutation& mutation) {
  return Apply(table, {&mutation, 1}, hbase::DefaultDurability(table.schema()));
}

// Turns one call's changes into operations, and notes how durable they must be.
class Translator {
 public:
  explicit Translator(const WriteCall& call)
      : table_(call.backing, call.table), ttl_(CheckWriteAttributes(call.attributes)) {
    CheckTimestamp(call.timestamp);
    if (call.timestamp != kLatest) timestamp_ = call.timestamp;
  }

  Table& table() { return table_; }
  Durability durability() const { return durability_; }
  Versions deleted() const {
    return timestamp_ ? Versions(TimeRange::Through(*timestamp_)) : Versions::UpToNow();
  }

  hbase::Outcome Put(const thriftapi::Mutation& change, Mutation& mutation) {
    const Column column = Column::Qualified(change.column);
    STELE_RETURN_IF_THROWN(table_.FindFamily(column.family));
    if (ttl_) {
      mutation.PutExpiring(column.family, column.qualifier, change.value, *ttl_, timestamp_);
    } else {
      mutation.Put(column.family, column.qualifier, change.value, timestamp_);
    }
    if (change.writeToWAL) durability_ = Durability::kSync;
    return {};
  }

  hbase::Outcome Delete(const Column& column, Mutation& mutation) {
    STELE_RETURN_IF_THROWN(table_.FindFamily(column.family));
    if (column.is_family) {
      mutation.DeleteFamily(column.family, deleted());
    } else {
      mutation.DeleteColumn(column.family, column.qualifier, deleted());
    }
    return {};
  }

  // Either the deletes among `changes` or the puts.
  hbase::Outcome Add(Changes changes, bool deletes, Mutation& mutation) {
    for (const thriftapi::Mutation& change : changes) {
      if (change.isDelete != deletes) continue;
      STELE_RETURN_IF_THROWN(deletes ? Delete(Column(change.column), mutation)
                                     : Put(change, mutation));
      if (change.writeToWAL) durability_ = Durability::kSync;
    }
    return {};
  }

 private:
  Table table_;
  const std::optional<std::chrono::microseconds> ttl_;
  std::optional<Timestamp> timestamp_;
  Durability durability_ = Durability::kAsync;
};

const Row& ProducedBy(const WriteReply& reply) {
  if (reply.outcomes.empty() || reply.outcomes.front().cells.empty()) {
    Throw(Fail(Code::kOutcomeUnknown, "the write's reply has no cells"));
  }
  return reply.outcomes.front().cells;
}

// HBase dates each increment or append at least a millisecond after the last. At Stele's pace that
// would run ahead of the clock and hide the next put, so these ask for no NewVersion.
Mutation NewIncrement(Table& table, std::string_view row, const Column& column, int64_t amount) {
  Mutation mutation = NewMutation(table, row);
  Check(table.FindFamily(column.family));
  mutation.Increment(column.family, column.qualifier, amount);
  return mutation;
}

}  // namespace

void MutateRow(const WriteCall& call, std::string_view row, Changes changes) {
  Translator translator(call);
  Mutation mutation = NewMutation(translator.table(), row);
  for (const bool deletes : {true, false}) Check(translator.Add(changes, deletes, mutation));
  if (!mutation.empty()) Apply(translator.table(), {&mutation, 1}, translator.durability());
}

void MutateRows(const WriteCall& call, std::span<const thriftapi::BatchMutation> batches) {
  Translator translator(call);
  std::vector<Mutation> mutations;
  mutations.reserve(batches.size());
  hbase::Outcome refusal;
  for (const bool deletes : {false, true}) {
    for (const thriftapi::BatchMutation& batch : batches) {
      CheckRow(batch.row);
      if (std::ranges::count(batch.mutations, deletes, &thriftapi::Mutation::isDelete) == 0) {
        continue;
      }
      Mutation mutation = NewMutation(translator.table(), batch.row);
      hbase::Outcome outcome = translator.Add(batch.mutations, deletes, mutation);
      if (outcome.ok()) {
        mutations.push_back(std::move(mutation));
      } else if (refusal.ok()) {
        refusal = std::move(outcome);
      }
    }
    if (!refusal.ok()) break;
  }
  Apply(translator.table(), mutations, translator.durability());
  Check(refusal);
}

void DeleteAll(const WriteCall& call, std::string_view row, const std::optional<Column>& column) {
  Translator translator(call);
  Mutation mutation = NewMutation(translator.table(), row);
  if (column) {
    Check(translator.Delete(*column, mutation));
  } else {
    mutation.DeleteRow(translator.deleted());
  }
  Apply(translator.table(), mutation);
}

bool CheckAndPut(const WriteCall& call, std::string_view row, std::string_view column,
                 std::string_view expected, const thriftapi::Mutation& put) {
  Translator translator(call);
  Table& table = translator.table();
  Mutation mutation = NewMutation(table, row);
  Check(translator.Put(put, mutation));
  const Column checked = Column::Qualified(column);
  Check(table.FindFamily(checked.family));

  Condition condition = Condition::Equals(checked.family, checked.qualifier, expected);
  condition.dates_puts = true;
  if (expected.empty()) {
    condition.read.filter = Filter::Not(std::move(condition.read.filter));
    condition.expect_cells = false;
  }
  const RowWrite write = WriteOf(mutation);
  const WriteReply reply = table.Write(
      {.rows = {&write, 1}, .condition = &condition, .durability = translator.durability()});
  return std::ranges::all_of(reply.outcomes, &RowOutcome::condition_held);
}

int64_t Increment(const Backing& backing, std::string_view table_name, std::string_view row,
                  const Column& column, int64_t amount) {
  Table table(backing, table_name);
  const WriteReply reply = Apply(table, NewIncrement(table, row, column, amount));
  return DecodeInt64(ProducedBy(reply).begin()->value).value_or(0);
}

// Neighbours in the same table share a write, and so a wait for the log.
void IncrementRows(const Backing& backing, std::span<const thriftapi::TIncrement> increments) {
  for (auto next = increments.begin(); next != increments.end();) {
    const std::string& name = next->table;
    Table table(backing, name);
    std::vector<Mutation> mutations;
    for (; next != increments.end() && next->table == name; ++next) {
      mutations.push_back(
          NewIncrement(table, next->row, Column::Qualified(next->column), next->ammount));
    }
    Apply(table, mutations, hbase::DefaultDurability(table.schema()));
  }
}

std::vector<thriftapi::TCell> Append(const Backing& backing, const thriftapi::TAppend& append) {
  Table table(backing, append.table);
  Mutation mutation = NewMutation(table, append.row);
  if (append.columns.size() != append.values.size()) {
    throw BadArgument("an append needs as many values as columns");
  }
  if (append.columns.empty()) Throw({hbase::Exception::kIo, "an append needs a column"});
  for (size_t i = 0; i < append.columns.size(); ++i) {
    const Column column = Column::Qualified(append.columns[i]);
    Check(table.FindFamily(column.family));
    mutation.Append(column.family, column.qualifier, append.values[i]);
  }
  const WriteReply reply = Apply(table, mutation);

  const TimeScale scale(table.schema().unit, hbase::ClientUnit(table.schema()));
  std::vector<Cell> produced;
  for (Cell cell : ProducedBy(reply)) {
    cell.timestamp = Checked(scale.FromTable(cell.timestamp));
    produced.push_back(cell);
  }
  std::ranges::sort(produced, {},
                    [](const Cell& cell) { return std::pair(cell.family, cell.qualifier); });
  std::vector<thriftapi::TCell> cells(produced.size());
  std::ranges::transform(produced, cells.begin(), CellOf);
  return cells;
}

}  // namespace stele::hbasethrift
