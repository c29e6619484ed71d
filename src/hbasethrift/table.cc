#include "hbasethrift/table.h"

#include "base/errors.h"
#include "hbasemodel/descriptor.h"
#include "hbasethrift/arguments.h"
#include "hbasethrift/errors.h"

namespace stele::hbasethrift {

using hbase::Exception;

Table::Table(const Backing& backing, std::string_view name)
    : backing_(backing), name_(ParseTableName(name)) {
  Look();
}

void Table::Look() {
  auto card = backing_.atlas.Card(name_.Path(), true);
  if (card.status().code() == Code::kNotFound) Throw({Exception::kTableNotFound, name_.Text()});
  card_ = Checked(std::move(card));
  if (!hbase::IsDisabled(schema())) return;
  if (has_caught_up_) Throw({Exception::kTableNotEnabled, name_.Text() + " is disabled."});
  CatchUp();
}

void Table::CatchUp() {
  if (std::exchange(has_caught_up_, true)) return;
  Check(backing_.atlas.CatchUp());
  Look();
}

hbase::Outcome Table::FindFamily(std::string_view family) {
  if (schema().FindFamily(family) == nullptr) CatchUp();
  if (schema().FindFamily(family) != nullptr) return {};
  return {Exception::kNoSuchColumnFamily,
          fmt::format("Column family {} does not exist in table {}", Quoted(family), name_.Text())};
}

void Table::CheckStillEnabled() {
  const TableId id = card_->id;
  has_caught_up_ = false;
  Look();
  if (card_->id != id) Throw({Exception::kTableNotFound, name_.Text() + " has been replaced"});
}

template <typename Attempt>
void Table::Run(Attempt attempt) {
  Status status = attempt();
  if (status.code() == Code::kNotFound) {
    const std::shared_ptr<const TableCard> old = card_;
    has_caught_up_ = false;
    CatchUp();
    // The request was made for the old table's unit of time.
    if (card_->id != old->id && schema().unit == old->schema.unit) status = attempt();
  }
  Check(status);
}

void Table::Get(std::span<const std::string_view> keys, const ScanSpec& spec, std::span<Row> rows) {
  Run([&] { return backing_.routed.Get({}, card_->id, keys, spec, rows); });
}

WriteReply Table::Write(WriteRequest request) {
  if (!hbase::CheckWritable(schema()).ok()) {
    CatchUp();
    Check(hbase::CheckWritable(schema()));
  }
  WriteReply reply;
  Run([&]() -> Status {
    request.table = card_->id;
    STELE_ASSIGN_OR_RETURN(reply, backing_.routed.Write({}, request));
    return {};
  });
  for (const RowOutcome& outcome : reply.outcomes) {
    if (outcome.status.ok()) continue;
    Throw(outcome.status.WithContext("row " + Quoted(request.rows[outcome.index].row)));
  }
  return reply;
}

std::unique_ptr<RowStream> Table::Scan(const ScanSpec& spec, RowBatch& batch) {
  std::unique_ptr<RowStream> stream;
  Run([&]() -> Status {
    STELE_ASSIGN_OR_RETURN(stream, backing_.routed.Scan(card_->id, spec, ScanMode::kRows));
    return stream->Next({}, batch);
  });
  return stream;
}

}  // namespace stele::hbasethrift
