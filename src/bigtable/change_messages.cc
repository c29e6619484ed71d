#include "bigtable/change_messages.h"

#include <algorithm>

#include "base/clock.h"
#include "base/errors.h"
#include "bigtable/read_request.h"
#include "bigtableapi/names.h"
#include "model/time_scale.h"
#include "stele/row.h"

namespace stele::bigtable {
namespace {

using Kind = CellChange::Kind;
using DataChange = pb::ReadChangeStreamResponse::DataChange;

// Well under what a client takes in one message by default.
constexpr size_t kMessageBytes = size_t{1} << 20;
constexpr size_t kBytesPerChunk = 32;

// The first of a tick's microseconds, as reads show it.
int64_t MicrosOf(Timestamp timestamp, TimeUnit unit) {
  if (unit == TimeUnit::kNanoseconds) return FloorDivide(timestamp, 1000);
  return unit == TimeUnit::kMilliseconds ? Saturate(WideNanos{timestamp} * 1000) : timestamp;
}

// Bigtable deletes a row or a family at all timestamps. HBase and HQL stop at the time of the
// write, which differs only for cells that are dated ahead.
bool DeletesAllSoFar(TimeRange deleted, int64_t commit_nanos, TimeUnit unit) {
  // A transaction's delete takes its time some seconds before it is applied.
  constexpr int64_t kSlackNanos = 60 * kNanosPerSecond;
  if (deleted.min > 0) return false;
  if (unit == TimeUnit::kRaw) return deleted.max == kMaxTimestamp;
  return deleted.max >= FloorDivide(commit_nanos - kSlackNanos, NanosPerTick(unit));
}

// Leaves out a put's value. Returns false if a client could not tell that it had happened.
bool Spell(const CellChange& cell, TimeUnit unit, pb::Mutation& mutation) {
  switch (cell.kind) {
    case Kind::kPut: {
      pb::Mutation::SetCell& set = *mutation.mutable_set_cell();
      set.set_family_name(cell.family);
      set.set_column_qualifier(cell.qualifier);
      set.set_timestamp_micros(MicrosOf(cell.timestamp, unit));
      return true;
    }
    case Kind::kAdd: {
      pb::Mutation::AddToCell& add = *mutation.mutable_add_to_cell();
      add.set_family_name(cell.family);
      add.mutable_column_qualifier()->set_raw_value(cell.qualifier);
      add.mutable_timestamp()->set_raw_timestamp_micros(MicrosOf(cell.timestamp, unit));
      add.mutable_input()->set_int_value(DecodeInt64(cell.value).value_or(0));
      return true;
    }
    case Kind::kDeleteColumn: {
      pb::Mutation::DeleteFromColumn& deletion = *mutation.mutable_delete_from_column();
      deletion.set_family_name(cell.family);
      deletion.set_column_qualifier(cell.qualifier);
      pb::TimestampRange& range = *deletion.mutable_time_range();
      range.set_start_timestamp_micros(std::max<int64_t>(MicrosOf(cell.deleted.min, unit), 0));
      const WideNanos end = WideNanos{MicrosOf(cell.deleted.max, unit)} +
                            (unit == TimeUnit::kMilliseconds ? 1000 : 1);
      if (cell.deleted.max != kMaxTimestamp && end < kMaxTimestamp) {
        range.set_end_timestamp_micros(Saturate(end));
      }
      return end > 0;
    }
    case Kind::kDeleteFamily:
      mutation.mutable_delete_from_family()->set_family_name(cell.family);
      return true;
    case Kind::kDeleteRow:
      mutation.set_delete_from_row("");
      return true;
  }
  return false;
}

// One change, in as many messages as it needs.
class ChangeWriter {
 public:
  ChangeWriter(const ChangeEvent& change, grpcserver::Call& call) : call_(call) {
    message().set_type(DataChange::USER);
    message().set_source_cluster_id(std::string(kClusterId));
    message().set_row_key(change.row);
    SetTime(change.commit_nanos, *message().mutable_commit_timestamp());
  }

  void Add(const CellChange& cell, TimeUnit unit) {
    pb::Mutation mutation;
    if (!Spell(cell, unit, mutation)) return;
    const std::string_view value = cell.kind == Kind::kPut ? cell.value : std::string_view();
    size_t offset = 0;
    do {
      const std::string_view part = value.substr(offset, kMessageBytes);
      auto& chunk = NewChunk(cell.family.size() + cell.qualifier.size() + part.size());
      if (offset == 0) chunk.mutable_mutation()->Swap(&mutation);
      if (!part.empty()) chunk.mutable_mutation()->mutable_set_cell()->set_value(std::string(part));
      if (part.size() < value.size()) {
        auto& info = *chunk.mutable_chunk_info();
        info.set_chunked_value_size(static_cast<int32_t>(value.size()));
        info.set_chunked_value_offset(static_cast<int32_t>(offset));
        info.set_last_chunk(offset + part.size() == value.size());
      }
      offset += part.size();
    } while (offset < value.size());
  }

  void Finish(std::string token, int64_t watermark_nanos) {
    if (message().chunks().empty()) return;
    message().set_done(true);
    message().set_token(std::move(token));
    SetTime(watermark_nanos, *message().mutable_estimated_low_watermark());
    call_.Reply(response_);
  }

 private:
  DataChange& message() { return *response_.mutable_data_change(); }

  pb::ReadChangeStreamResponse::MutationChunk& NewChunk(size_t bytes) {
    if (bytes_ > 0 && bytes_ + bytes > kMessageBytes) {
      call_.Reply(response_);
      response_.Clear();
      message().set_type(DataChange::CONTINUATION);
      bytes_ = 0;
    }
    bytes_ += bytes + kBytesPerChunk;
    return *message().add_chunks();
  }

  grpcserver::Call& call_;
  pb::ReadChangeStreamResponse response_;
  size_t bytes_ = 0;
};

}  // namespace

Result<int64_t> NanosOf(const ProtoTime& time, std::string_view field) {
  if (time.nanos() < 0 || time.nanos() >= kNanosPerSecond) {
    return Invalid("{} has {} nanoseconds", field, time.nanos());
  }
  return Saturate(WideNanos{time.seconds()} * kNanosPerSecond + time.nanos());
}

void SetTime(int64_t nanos, ProtoTime& time) {
  nanos = std::max<int64_t>(nanos, 0);
  time.set_seconds(nanos / kNanosPerSecond);
  time.set_nanos(static_cast<int32_t>(nanos % kNanosPerSecond));
}

void SetPartition(const KeyRange& rows, pb::StreamPartition& partition) {
  partition.mutable_row_range()->set_start_key_closed(rows.start);
  partition.mutable_row_range()->set_end_key_open(rows.end);
}

void SetContinuation(const ChangePosition& position, pb::StreamContinuationToken& token) {
  SetPartition({position.spans.front().rows.start, position.spans.back().rows.end},
               *token.mutable_partition());
  token.set_token(position.Token());
}

Result<ChangePosition> PositionOf(const pb::StreamContinuationTokens& tokens,
                                  const KeyRange& rows) {
  ChangePosition joined;
  for (const pb::StreamContinuationToken& token : tokens.tokens()) {
    STELE_ASSIGN_OR_RETURN(const KeyRange own, ToKeyRange(token.partition().row_range()));
    STELE_ASSIGN_OR_RETURN(const ChangePosition position, ChangePosition::OfToken(token.token()));
    if (std::exchange(joined.stream, position.stream) != position.stream && !joined.spans.empty()) {
      return Invalid("the continuation tokens are of different change streams");
    }
    std::ranges::move(position.Within(own).spans, std::back_inserter(joined.spans));
  }
  std::ranges::sort(joined.spans, {},
                    [](const ChangeSpan& span) { return std::string_view(span.rows.start); });
  const auto are_apart = [](const ChangeSpan& span, const ChangeSpan& next) {
    return span.rows.end.empty() || span.rows.end != next.rows.start;
  };
  if (joined.spans.empty() || joined.spans.front().rows.start != rows.start ||
      joined.spans.back().rows.end != rows.end ||
      std::ranges::adjacent_find(joined.spans, are_apart) != joined.spans.end()) {
    return Invalid("the continuation tokens must cover the partition exactly, and once");
  }
  return joined;
}

std::string Inexpressible(const ChangeEvent& change, TimeUnit unit) {
  const auto rows = [&change] {
    return fmt::format("the rows from {} to {}", Quoted(change.rows.start),
                       change.rows.end.empty() ? "the end" : Quoted(change.rows.end));
  };
  if (change.kind == ChangeKind::kDeleteRows) return rows() + " were dropped";
  if (change.kind == ChangeKind::kImport) return rows() + " took an import";
  if (change.kind == ChangeKind::kLoss) return rows() + " lost a file that was set aside";
  const auto is_partial = [&](const CellChange& cell) {
    return cell.kind >= Kind::kDeleteFamily &&
           !DeletesAllSoFar(cell.deleted, change.commit_nanos, unit);
  };
  if (std::ranges::none_of(change.cells, is_partial)) return {};
  return fmt::format("row {} had a range of time deleted in all columns", Quoted(change.row));
}

void ReplyWithChange(const ChangeEvent& change, TimeUnit unit, std::string token,
                     int64_t watermark_nanos, grpcserver::Call& call) {
  ChangeWriter writer(change, call);
  for (const CellChange& cell : change.cells) writer.Add(cell, unit);
  writer.Finish(std::move(token), watermark_nanos);
}

}  // namespace stele::bigtable
