#include "importer/bigtable_reader.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/errors.h"
#include "base/proto_fields.h"
#include "bigtableapi/reads.pb.h"
#include "importer/bigtable_rows.h"

namespace stele::importer {
namespace {

namespace pb = bigtable::pb;
using proto::BytesField;
using proto::NumberField;

// The fields of RowFilter, and of the messages in it.
enum Field : uint8_t { kChain = 1, kInterleave = 2, kFamilyRegex = 5, kTimestampRange = 8 };
constexpr uint8_t kMember = 1;
constexpr uint8_t kStartMicros = 1;
constexpr uint8_t kEndMicros = 2;

// The cells from `micros` on, and all of the aggregates'. The two branches share no cell.
std::string FilterFrom(int64_t micros, const std::vector<std::string>& aggregates) {
  std::string recent = BytesField(kTimestampRange, NumberField(kStartMicros, micros));
  if (aggregates.empty()) return recent;
  std::string families;
  for (const std::string& name : aggregates) {
    families += (families.empty() ? "" : "|") + RE2::QuoteMeta(name);
  }
  const std::string older = BytesField(
      kChain,
      BytesField(kMember, BytesField(kFamilyRegex, families)) +
          BytesField(kMember, BytesField(kTimestampRange, NumberField(kEndMicros, micros))));
  return BytesField(kInterleave, BytesField(kMember, recent) + BytesField(kMember, older));
}

// A bound just past a key is given as that key, since a byte more may be too long for the service.
void SetRange(const KeyRange& rows, pb::RowRange& range) {
  const auto follows_key = [](const std::string& bound) {
    return bound.size() > 1 && bound.back() == '\0';
  };
  if (follows_key(rows.start)) {
    range.set_start_key_open(rows.start.substr(0, rows.start.size() - 1));
  } else if (!rows.start.empty()) {
    range.set_start_key_closed(rows.start);
  }
  if (follows_key(rows.end)) {
    range.set_end_key_closed(rows.end.substr(0, rows.end.size() - 1));
  } else if (!rows.end.empty()) {
    range.set_end_key_open(rows.end);
  }
}

class Scan final : public BigtableCall {
 public:
  Scan(pb::ReadRowsRequest request, RowMerger& merger)
      : request_(std::move(request)), merger_(merger) {}

  std::optional<std::string> Request() override {
    merger_.DropOpenRow();
    if (merger_.left().IsEmpty()) return std::nullopt;
    request_.clear_rows();
    if (!merger_.left().IsAll())
      SetRange(merger_.left(), *request_.mutable_rows()->add_row_ranges());
    return request_.SerializeAsString();
  }

  Result<bool> Take(std::string_view reply) override {
    const std::string before = merger_.left().start;
    STELE_RETURN_IF_ERROR(merger_.Add(reply));
    return merger_.left().start != before;
  }

 private:
  pb::ReadRowsRequest request_;
  RowMerger& merger_;
};

}  // namespace

Status ReadBigtable(BigtableEndpoint& endpoint, const BigtableTable& table, const KeyRange& rows,
                    Timestamp since, CellSink& sink) {
  const int64_t micros_per_tick =
      table.description.schema.unit == TimeUnit::kMilliseconds ? 1000 : 1;
  pb::ReadRowsRequest request;
  request.set_table_name(table.name);
  request.set_app_profile_id(table.app_profile);
  if (since > 0) {
    const int64_t micros = std::min(since, kMaxTimestamp / micros_per_tick) * micros_per_tick;
    request.set_filter(FilterFrom(micros, table.aggregates));
  }
  RowMerger merger(rows, micros_per_tick, sink);
  Scan scan(std::move(request), merger);
  STELE_RETURN_IF_ERROR(endpoint.Run("/google.bigtable.v2.Bigtable/ReadRows", table.headers, scan));
  return merger.Finish();
}

}  // namespace stele::importer
