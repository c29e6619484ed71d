// ReadRows, from its request to its last message.
#include <memory>
#include <utility>

#include "base/base64.h"
#include "base/errors.h"
#include "base/proto_fields.h"
#include "bigtable/read_request.h"
#include "bigtable/read_source.h"
#include "bigtable/row_key.h"
#include "bigtable/sample_keys.h"
#include "bigtable/services.h"
#include "bigtable/table.h"
#include "service/request_rules.h"

namespace stele::bigtable {
namespace {

using grpcserver::Call;

constexpr size_t kMaxKeysAndRanges = 2'000'000;

// Before the request is parsed, since each can come in two bytes and take over a hundred to hold.
Status CheckRowSetSize(std::string_view request) {
  if (request.size() <= 2 * kMaxKeysAndRanges) return {};
  size_t count = 0;
  bool is_well_formed = true;
  const bool ends_well = proto::ReadFields(request, [&](const proto::Field& field) {
    if (field.tag != proto::Tag(pb::ReadRowsRequest::kRowsFieldNumber, proto::kDelimited)) return;
    is_well_formed &= proto::ReadFields(field.bytes, [&count](const proto::Field&) { ++count; });
  });
  if (!ends_well || !is_well_formed) return Invalid("the request is malformed");
  if (count <= kMaxKeysAndRanges) return {};
  return Invalid("{} row keys and ranges are over the limit of {} for one read", count,
                 kMaxKeysAndRanges);
}

Result<std::unique_ptr<RowSource>> NewSource(const ReadTerms& terms, const pb::RowSet& rows,
                                             bool wants_stats) {
  for (const std::string& key : rows.row_keys()) STELE_RETURN_IF_ERROR(CheckRowKey(key));
  if (rows.row_ranges().empty() && !rows.row_keys().empty() && !wants_stats) {
    return NewKeySource(terms, {rows.row_keys().begin(), rows.row_keys().end()});
  }
  std::vector<KeyRange> ranges;
  for (const pb::RowRange& range : rows.row_ranges()) {
    STELE_ASSIGN_OR_RETURN(ranges.emplace_back(), ToKeyRange(range));
  }
  for (const std::string& key : rows.row_keys()) ranges.push_back(KeyRange::Only(key));
  NormalizeRanges(ranges);
  return NewRangeSource(terms, std::move(ranges));
}

bool TakesLastScannedKey(const Call& call) {
  const std::string_view header = call.Header(kFeaturesHeader);
  std::string bytes;
  pb::FeatureFlags flags;
  return FromBase64Url(header, bytes) && flags.ParseFromString(bytes) &&
         flags.last_scanned_row_responses();
}

class Read final : public Call::State {
 public:
  Read(const Backing& backing, Executor& timer)
      : backing_(backing), terms_{backing.routed, timer, backing.is_embedded()} {}

  // These two return whether the read is over.
  Result<bool> Begin(Call& call) {
    STELE_RETURN_IF_ERROR(CheckRowSetSize(call.request));
    STELE_RETURN_IF_ERROR(call.Parse(request_));
    STELE_RETURN_IF_ERROR(
        RefuseViews(request_.authorized_view_name(), request_.materialized_view_name()));
    if (request_.rows_limit() < 0) return Invalid("rows_limit must not be negative");
    if (wants_stats()) start_ = SystemClock().Now();
    for (bool afresh = false;; afresh = true) {
      STELE_ASSIGN_OR_RETURN(const Table table, FindTable(backing_, request_.table_name(),
                                                          call.context.may_block, afresh));
      const Status planned = Plan(table, call.context.may_block);
      Result<bool> is_over = planned.ok() ? Step(call) : planned;
      // The table may have been made anew, or have gained a family.
      if (afresh || rows_ > 0 || is_over.status().code() != Code::kNotFound) return is_over;
    }
  }

  Result<bool> Step(Call& call) {
    const auto limit = static_cast<uint64_t>(request_.rows_limit());
    ChunkWriter out(call, micros_per_tick_, wraps_values_, bytes_);
    const auto progress = source_->Step(call, limit == 0 ? kNoRowLimit : limit - rows_, out);
    out.Flush();
    rows_ += out.rows();
    cells_ += out.cells();
    bytes_ += call.replies.size();
    if (!progress.ok()) {
      if (progress.status().code() == Code::kWouldBlock && rows_ > 0) return false;
      return progress.status();
    }
    if (progress->is_over || (limit != 0 && rows_ == limit)) {
      if (wants_stats()) ReplyWithStats(call);
      return true;
    }
    if (!progress->scanned.empty() && TakesLastScannedKey(call)) {
      pb::ReadRowsResponse response;
      response.set_last_scanned_row_key(std::string(progress->scanned));
      call.Reply(response);
    }
    return false;
  }

 private:
  bool wants_stats() const {
    return request_.request_stats_view() == pb::ReadRowsRequest::REQUEST_STATS_FULL;
  }

  Status Plan(const Table& table, bool may_block) {
    STELE_ASSIGN_OR_RETURN(FilteredRead read, PlanRead(table, request_.filter(), may_block));
    terms_.table = table.card->id;
    terms_.spec = std::move(read.spec);
    terms_.spec.reversed = request_.reversed();
    micros_per_tick_ = table.micros_per_tick();
    wraps_values_ = read.wraps_values;
    STELE_ASSIGN_OR_RETURN(source_, NewSource(terms_, request_.rows(), wants_stats()));
    return {};
  }

  void ReplyWithStats(Call& call) const {
    pb::ReadRowsResponse response;
    pb::FullReadStatsView& stats =
        *response.mutable_request_stats()->mutable_full_read_stats_view();
    pb::ReadIterationStats& counts = *stats.mutable_read_iteration_stats();
    counts.set_rows_seen_count(static_cast<int64_t>(rows_ + source_->dropped_rows()));
    counts.set_rows_returned_count(static_cast<int64_t>(rows_));
    counts.set_cells_seen_count(static_cast<int64_t>(cells_ + source_->dropped_cells()));
    counts.set_cells_returned_count(static_cast<int64_t>(cells_));
    const Duration spent = SystemClock().Now() - start_;
    auto& latency = *stats.mutable_request_latency_stats()->mutable_frontend_server_latency();
    latency.set_seconds(spent / std::chrono::seconds(1));
    latency.set_nanos(static_cast<int32_t>((spent % std::chrono::seconds(1)).count()));
    call.Reply(response);
  }

  const Backing backing_;
  pb::ReadRowsRequest request_;
  ReadTerms terms_;
  int64_t micros_per_tick_ = 1;
  bool wraps_values_ = false;
  std::unique_ptr<RowSource> source_;  // Refers to `request_` and `terms_`.
  Instant start_;
  uint64_t rows_ = 0;
  uint64_t cells_ = 0;
  size_t bytes_ = 0;
};

void ReadRows(const Backing& backing, Executor& timer, Call& call) {
  std::unique_ptr<Read> read(static_cast<Read*>(call.state.release()));
  const bool is_new = read == nullptr;
  if (is_new) read = std::make_unique<Read>(backing, timer);
  const Result<bool> is_over = is_new ? read->Begin(call) : read->Step(call);
  if (!is_over.ok() || *is_over) return call.Finish(is_over.status());
  call.state = std::move(read);
  call.Continue();
}

}  // namespace

void AddReads(const Backing& backing, grpcserver::Methods& methods) {
  using grpcserver::Pool;
  const auto timer = std::make_shared<ThreadPool>("stele-scans", 1);
  methods.push_back(
      {"/google.bigtable.v2.Bigtable/ReadRows", Pool::kReads, true,
       [&backing, timer](Call& call) { ReadRows(call.BackingOr(backing), *timer, call); }});
  methods.push_back(
      {"/google.bigtable.v2.Bigtable/SampleRowKeys", Pool::kReads, false,
       [&backing](Call& call) { call.Finish(SampleRowKeys(call.BackingOr(backing), call)); }});
  methods.push_back(
      {"/google.bigtable.v2.Bigtable/PingAndWarm", Pool::kReads, true, [](Call& call) {
         call.EndMessage(call.BeginMessage());
         call.Finish({});
       }});
}

}  // namespace stele::bigtable
