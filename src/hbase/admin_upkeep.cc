// Flushes and compactions. Whatever family is named, they take all of a region's.
#include "base/errors.h"
#include "base/text.h"
#include "hbase/admin_codec.h"
#include "hbase/admin_desk.h"
#include "service/gate.h"

namespace stele::hbase {
namespace {

using namespace pb::admin;

constexpr std::string_view kFlushSignature = "flush-table-proc";
// How long the client of such a flush is told to go on asking.
constexpr std::chrono::milliseconds kFlushTimeout = std::chrono::minutes(10);
// A client cannot ask after a region's flush, so it is answered before it gives up.
constexpr Duration kRegionFlushPatience = std::chrono::seconds(30);

Outcome CheckFamily(const TableCard& card, const std::string& family) {
  if (card.schema.FindFamily(family) != nullptr) return {};
  return {Exception::kNoSuchColumnFamily,
          fmt::format("table {} has no family {}", Quoted(card.path), Quoted(family))};
}

Outcome FlushTable(AdminDesk& desk, const FlushTableRequest& request, Nonce /*nonce*/) {
  TableName name;
  STELE_RETURN_IF_THROWN(Decode(request.table_name(), name));
  if (name.Text() == kMetaTable) return {};
  std::shared_ptr<const TableCard> card;
  STELE_RETURN_IF_THROWN(desk.FindEnabled(name, card));
  for (const std::string& family : request.column_family()) {
    STELE_RETURN_IF_THROWN(CheckFamily(*card, family));
  }
  return desk.admin.Flush(card->id, {});
}

Outcome CheckIsFlush(const ProcedureDescription& procedure) {
  if (procedure.signature() == kFlushSignature) return {};
  return Unsupported("the procedure " + Quoted(procedure.signature()));
}

// How clients before 2.6 flush a table. Later ones fall back on it when FlushTable is refused.
Outcome ExecProcedure(AdminDesk& desk, const ExecProcedureRequest& request,
                      ExecProcedureResponse& response) {
  STELE_RETURN_IF_THROWN(CheckIsFlush(request.procedure()));
  const std::string& table = request.procedure().instance();
  const std::optional<TableName> name = TableName::Parse(table);
  if (!name) return {Exception::kTableNotFound, table};
  FlushTableRequest flush;
  Encode(*name, *flush.mutable_table_name());
  for (const auto& [key, families] : Decode(request.procedure().configuration())) {
    if (key != "family") continue;
    for (const std::string_view family : SplitWords(families, ",")) {
      flush.add_column_family(std::string(family));
    }
  }
  uint64_t id = 0;
  const auto work = [desk, flush]() mutable { return FlushTable(desk, flush, {}); };
  STELE_RETURN_IF_THROWN(desk.state.procedures.Run({}, std::chrono::seconds(5), work, id));
  response.set_expected_timeout(kFlushTimeout.count());
  const std::lock_guard lock(desk.state.flushes_mutex);
  if (id == Procedures::kDone) {
    desk.state.flushes.erase(table);
  } else {
    desk.state.flushes[table] = id;
  }
  return {};
}

Outcome IsProcedureDone(AdminDesk& desk, const ExecProcedureRequest& request, Flag& response) {
  STELE_RETURN_IF_THROWN(CheckIsFlush(request.procedure()));
  if (const auto name = TableName::Parse(request.procedure().instance())) {
    STELE_RETURN_IF_ERROR(Require(desk.site.backing(), kAdminRight, name->Path(), "flush"));
  }
  const std::lock_guard lock(desk.state.flushes_mutex);
  const auto flush = desk.state.flushes.find(request.procedure().instance());
  const std::optional<Outcome> outcome = flush == desk.state.flushes.end()
                                             ? Outcome()
                                             : desk.state.procedures.OutcomeOf(flush->second);
  response.set_on(outcome.has_value());
  if (!outcome || outcome->ok()) return {};
  return {Exception::kDoNotRetry, outcome->message()};
}

// Leaves `region.card` null for the regions that hold nothing here: that of hbase:meta, and the one
// that clients make up for a table's MOB files.
Outcome FindServed(AdminDesk& desk, const pb::RegionSpecifier& name, Region& region) {
  if (name.value() == kMetaRegion || name.value() == kEncodedMetaRegion) {
    region = {.table = {"hbase", "meta"}, .place = {.tablet = 1}};
    return {};
  }
  const std::optional<RegionName> parts = RegionName::Parse(name.value());
  if (parts && parts->id == 0 && parts->start == ".mob") {
    if (const std::optional<TableName> table = TableName::Parse(parts->table)) {
      region = {.table = *table, .place = {.rows = {".mob", ""}}};
      return {};
    }
  }
  Result<Region> found = desk.site.FindRegion(name);
  if (found.status().code() == Code::kNotFound || (found.ok() && IsDisabled(found->card->schema))) {
    return {Exception::kNotServingRegion, Quoted(name.value()) + " is not online"};
  }
  STELE_ASSIGN_OR_RETURN(region, std::move(found));
  return {};
}

Outcome FlushRegion(AdminDesk& desk, const FlushRegionRequest& request,
                    FlushRegionResponse& response) {
  Region region;
  STELE_RETURN_IF_THROWN(FindServed(desk, request.region(), region));
  uint64_t id = Procedures::kDone;
  if (region.card != nullptr) {
    if (request.has_family()) STELE_RETURN_IF_THROWN(CheckFamily(*region.card, request.family()));
    const auto work = [desk, region] {
      return Outcome(desk.admin.Flush(region.card->id, region.place.rows));
    };
    STELE_RETURN_IF_THROWN(desk.state.procedures.Run({}, kRegionFlushPatience, work, id));
  }
  response.set_last_flush_time(static_cast<uint64_t>(desk.NowMillis()));
  response.set_flushed(id == Procedures::kDone);
  return {};
}

// A minor compaction takes what is due, which Stele has under way already.
Outcome CompactRegion(AdminDesk& desk, const CompactRegionRequest& request,
                      pb::Empty& /*response*/) {
  Region region;
  STELE_RETURN_IF_THROWN(FindServed(desk, request.region(), region));
  if (region.card == nullptr) return {};
  // Nobody waits for it, so a refusal must come now.
  STELE_RETURN_IF_ERROR(Require(desk.site.backing(), kAdminRight, region.card->path, "compact"));
  if (request.major())
    desk.state.compactions.Request(desk.site.backing(), region.card->id, region.place);
  return {};
}

Outcome GetRegionInfo(AdminDesk& desk, const GetRegionInfoRequest& request,
                      GetRegionInfoResponse& response) {
  Region region;
  STELE_RETURN_IF_THROWN(FindServed(desk, request.region(), region));
  region.Describe(*response.mutable_region_info());
  const TableId table = region.card == nullptr ? 0 : region.card->id;
  const bool is_busy = desk.state.compactions.StateOf(table).is_busy;
  response.set_compaction_state(is_busy ? GetRegionInfoResponse::MAJOR
                                        : GetRegionInfoResponse::NONE);
  // Whoever asks is waiting for it, and has no other way to hear.
  const Status failure = is_busy ? Status() : desk.state.compactions.TakeFailure(table);
  return failure.ok() ? Outcome() : Outcome(Exception::kDoNotRetry, std::string(failure.message()));
}

Outcome LastMajorOfTable(AdminDesk& desk, const GetTableStateRequest& request,
                         MajorCompactionTimestampResponse& response) {
  TableName name;
  STELE_RETURN_IF_THROWN(Decode(request.table_name(), name));
  const auto card = desk.atlas.Card(name.Path(), true);
  response.set_compaction_timestamp(
      card.ok() ? desk.state.compactions.StateOf((*card)->id).finished_millis : 0);
  return {};
}

Outcome LastMajorOfRegion(AdminDesk& desk, const GetRegionInfoRequest& request,
                          MajorCompactionTimestampResponse& response) {
  const Result<Region> region = desk.site.FindRegion(request.region());
  response.set_compaction_timestamp(
      region.ok() ? desk.state.compactions.StateOf(region->card->id).finished_millis : 0);
  return {};
}

}  // namespace

void AddUpkeepMethods(AdminMethodList& methods) {
  methods.AddProcedure("FlushTable", FlushTable);
  methods.Add(kMasterService, "ExecProcedure", ExecProcedure);
  methods.Add(kMasterService, "IsProcedureDone", IsProcedureDone);
  methods.Add(kMasterService, "getLastMajorCompactionTimestamp", LastMajorOfTable);
  methods.Add(kMasterService, "getLastMajorCompactionTimestampForRegion", LastMajorOfRegion);
  methods.Add(kAdminService, "FlushRegion", FlushRegion);
  methods.Add(kAdminService, "CompactRegion", CompactRegion);
  methods.Add(kAdminService, "GetRegionInfo", GetRegionInfo);
}

}  // namespace stele::hbase
