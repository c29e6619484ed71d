#include "hbase/row_change.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/errors.h"
#include "base/per_thread.h"
#include "hbase/addressee.h"
#include "hbase/conditions.h"
#include "hbase/read_terms.h"
#include "hbasemodel/descriptor.h"
#include "hbasemodel/request_attributes.h"

namespace stele::hbase {
namespace {

using Proto = pb::MutationProto;

// The timestamp that stands for the server's clock, or in a delete of one version for the newest.
constexpr Timestamp kLatest = kMaxTimestamp;
constexpr size_t kKeptBytes = size_t{256} << 10;
// By the number that a message gives it.
constexpr std::array kDeleteTypes = {CellType::kDeleteVersion, CellType::kDeleteColumn,
                                     CellType::kDeleteFamily, CellType::kDeleteFamilyVersion};

// A Mutation's unit is fixed when it is made.
struct Mutations {
  Mutation as_stored{""};
  Mutation converted{"", TimeUnit::kMilliseconds};
};

Mutation& MutationFor(const TableSchema& schema) {
  auto& own = PerThread<Mutations>();
  return (ClientUnit(schema) ? own.converted : own.as_stored).Reset("");
}

Durability DurabilityOf(const Proto& mutation, const TableSchema& schema) {
  if (mutation.durability() == Proto::USE_DEFAULT) return DefaultDurability(schema);
  return mutation.durability() < Proto::SYNC_WAL ? Durability::kAsync : Durability::kSync;
}

Outcome CheckTimestamp(Timestamp timestamp) {
  return timestamp >= 0 ? Status() : Invalid("timestamp {} is negative", timestamp);
}

Versions UpTo(Timestamp timestamp) {
  return timestamp == kLatest ? Versions::UpToNow() : Versions(TimeRange::Through(timestamp));
}

Timestamp NowMillis() { return SystemClock().WallNanos() / NanosPerTick(TimeUnit::kMilliseconds); }

}  // namespace

size_t Yield::Fill(const Row& produced, Buffer* block, pb::Result& result) const {
  std::vector<Cell> cells;
  for (Cell cell : produced) {
    if (!unwanted.empty() &&
        unwanted.contains({std::string(cell.family), std::string(cell.qualifier)})) {
      continue;
    }
    // It cannot fail, since no unit is coarser than the client's.
    cell.timestamp = *scale.FromTable(cell.timestamp);
    cells.push_back(cell);
  }
  std::ranges::sort(cells, {}, [](const Cell& c) { return std::pair(c.family, c.qualifier); });
  return FillResult(produced.key(), cells, block, result);
}

RowEnding::RowEnding(const Result<WriteReply>& reply) : outcome(OfData(reply.status())) {
  if (!reply.ok() || reply->outcomes.empty()) return;
  const RowOutcome& row = reply->outcomes.front();
  outcome = OfData(row.status);
  condition_held = row.condition_held;
  if (!row.cells.empty()) produced = &row.cells;
}

RowChange::RowChange(const TableCard& table, uint64_t nonce_group)
    : table_(table), nonce_group_(nonce_group), mutation_(MutationFor(table.schema)) {}

RowChange::~RowChange() {
  if (mutation_.bytes() > kKeptBytes) std::exchange(PerThread<Mutations>(), {});
}

Outcome RowChange::Add(const Proto& mutation, std::string_view cells) {
  if (IsMeta(table_)) return Unsupported("writes to hbase:meta");
  STELE_RETURN_IF_THROWN(CheckWritable(table_.schema));
  if (!mutation.has_mutate_type()) return Invalid("a mutation is of no known type");
  Common common{mutation.mutate_type()};
  STELE_RETURN_IF_THROWN(ReadCommon(mutation, common));
  if (mutation.has_row() || cells.empty()) STELE_RETURN_IF_THROWN(SetRow(mutation.row()));
  if (cells.empty()) return AddInlineCells(mutation, common);
  for (KeyValue next; !cells.empty();) {
    STELE_RETURN_IF_THROWN(TakeKeyValue(cells, next));
    STELE_RETURN_IF_THROWN(SetRow(next.row));
    STELE_RETURN_IF_THROWN(AddCell(next.cell, next.type, common));
  }
  return {};
}

Outcome RowChange::SetRow(std::string_view row) {
  if (!std::exchange(has_row_, true)) mutation_.Reset(row);
  if (row == mutation_.row()) return {};
  return Invalid("an atomic change cannot span rows {} and {}", Quoted(mutation_.row()),
                 Quoted(row));
}

Outcome RowChange::ReadCommon(const Proto& mutation, Common& common) {
  durability_ = std::min(durability_, DurabilityOf(mutation, table_.schema));
  for (const pb::NameBytesPair& attribute : mutation.attribute()) {
    if (attribute.name() == kTtlAttribute) {
      STELE_RETURN_IF_THROWN(ReadTtl(attribute.value(), common.version.ttl));
    } else if (attribute.name() == "_rr_") {
      common.wants_result = !attribute.value().starts_with('\0');
    } else {
      STELE_RETURN_IF_THROWN(CheckAttribute(attribute.name(), attribute.value()));
    }
  }
  if (common.type != Proto::INCREMENT && common.type != Proto::APPEND) return {};
  produces_cells_ = true;
  yield_.scale = TimeScale(table_.schema.unit, ClientUnit(table_.schema));
  // A group of 0 is as good as any to HBase, but would be no token.
  if (!token_ && mutation.nonce() != 0) {
    token_ = {std::max<uint64_t>(nonce_group_, 1), mutation.nonce()};
  }
  return ToTimeRange(mutation.time_range(), common.version.read);
}

Outcome RowChange::AddInlineCells(const Proto& mutation, const Common& common) {
  const bool deletes = common.type == Proto::DELETE;
  const Timestamp whole =
      mutation.has_timestamp() ? static_cast<Timestamp>(mutation.timestamp()) : kLatest;
  const Timestamp unstated = common.type == Proto::PUT ? whole : kLatest;
  bool has_cells = false;
  for (const Proto::ColumnValue& column : mutation.column_value()) {
    for (const Proto::ColumnValue::QualifierValue& given : column.qualifier_value()) {
      has_cells = true;
      if (!given.tags().empty()) return Unsupported("tags on cells");
      if (!deletes && !given.has_value()) return Invalid("a cell has no value");
      if (given.delete_type() >= kDeleteTypes.size()) {
        return Invalid("there is no type of delete {}", given.delete_type());
      }
      const Cell cell{column.family(), given.qualifier(),
                      given.has_timestamp() ? static_cast<Timestamp>(given.timestamp()) : unstated,
                      given.value()};
      const bool is_marker = deletes || given.has_delete_type();
      STELE_RETURN_IF_THROWN(
          AddCell(cell, is_marker ? kDeleteTypes[given.delete_type()] : CellType::kPut, common));
    }
  }
  if (!deletes || has_cells) return {};
  mutation_.DeleteRow(UpTo(whole));
  return CheckTimestamp(whole);
}

Outcome RowChange::AddCell(const Cell& cell, CellType type, const Common& common) {
  if (cell.family != checked_family_ || checked_family_.empty()) {
    STELE_RETURN_IF_THROWN(CheckFamily(cell.family, table_.schema));
    checked_family_ = cell.family;
  }
  if (cell.timestamp < 0) return CheckTimestamp(cell.timestamp);
  if (common.type == Proto::INCREMENT || common.type == Proto::APPEND) {
    return AddModification(cell, common);
  }
  const bool is_latest = cell.timestamp == kLatest;
  switch (type) {
    case CellType::kPut: {
      const auto timestamp = is_latest ? std::nullopt : std::optional(cell.timestamp);
      if (const auto& ttl = common.version.ttl) {
        mutation_.PutExpiring(cell.family, cell.qualifier, cell.value, *ttl, timestamp);
      } else {
        mutation_.Put(cell.family, cell.qualifier, cell.value, timestamp);
      }
      return {};
    }
    case CellType::kDeleteVersion:
      if (is_latest) {
        mutation_.DeleteFirstVersion(cell.family, cell.qualifier);
      } else {
        mutation_.DeleteColumn(cell.family, cell.qualifier, TimeRange::At(cell.timestamp));
      }
      return {};
    case CellType::kDeleteColumn:
      mutation_.DeleteColumn(cell.family, cell.qualifier, UpTo(cell.timestamp));
      return {};
    case CellType::kDeleteFamilyVersion:
      mutation_.DeleteFamily(cell.family, TimeRange::At(is_latest ? NowMillis() : cell.timestamp));
      return {};
    case CellType::kDeleteFamily:
      mutation_.DeleteFamily(cell.family, UpTo(cell.timestamp));
      return {};
  }
  return Invalid("there is no type of cell {}", static_cast<int>(type));
}

Outcome RowChange::AddModification(const Cell& cell, const Common& common) {
  NewVersion version = common.version;
  if (cell.timestamp != kLatest) version.timestamp = cell.timestamp;
  if (!common.wants_result) yield_.unwanted.emplace(cell.family, cell.qualifier);
  if (common.type == Proto::APPEND) {
    mutation_.Append(cell.family, cell.qualifier, cell.value, version);
    return {};
  }
  const std::optional<int64_t> amount = DecodeInt64(cell.value);
  if (!amount) return Invalid("the amount of an increment has {} bytes, not 8", cell.value.size());
  mutation_.Increment(cell.family, cell.qualifier, *amount, version);
  return {};
}

Outcome RowChange::Require(const pb::Condition& condition) {
  if (!has_row_) return {};  // HBase does not test a condition that guards nothing.
  STELE_RETURN_IF_THROWN(SetRow(condition.row()));
  return ToCondition(condition, table_.schema, condition_.emplace());
}

Outcome RowChange::Start(DataService& data, CallContext context,
                         DataService::WriteCallback done) const {
  const RowWrite row = write();
  // A client does not say whether it has sent a nonce before.
  const WriteRequest request{.table = table_.id,
                             .rows = {&row, 1},
                             .condition = condition_ ? &*condition_ : nullptr,
                             .durability = durability_,
                             .token = token_,
                             .is_retry = static_cast<bool>(token_)};
  return OfData(data.StartWrite(context, request, std::move(done)));
}

}  // namespace stele::hbase
