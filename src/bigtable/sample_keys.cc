#include "bigtable/sample_keys.h"

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "base/errors.h"
#include "bigtable/read_request.h"
#include "bigtable/table.h"
#include "bigtableapi/tables.h"

namespace stele::bigtable {
namespace {

struct Sample {
  std::string_view key;
  uint64_t bytes_before = 0;
};

// The start of each tablet, and each of `splits`. Those that lie within a tablet are taken to
// divide it evenly. The last has no key, and stands for the end.
std::vector<Sample> SamplesOf(std::span<const TabletInfo> tablets,
                              std::span<const std::string> splits) {
  std::vector<Sample> samples;
  uint64_t bytes = 0;
  for (const TabletInfo& tablet : tablets) {
    samples.push_back({tablet.rows.start, bytes});
    const auto first = std::ranges::upper_bound(splits, tablet.rows.start);
    const std::span<const std::string> inside(
        first,
        tablet.rows.end.empty() ? splits.end() : std::ranges::lower_bound(splits, tablet.rows.end));
    for (size_t i = 0; i < inside.size(); ++i) {
      samples.push_back({inside[i], bytes + tablet.bytes * (i + 1) / (inside.size() + 1)});
    }
    bytes += tablet.bytes;
  }
  samples.push_back({{}, bytes});
  return samples;
}

}  // namespace

Status SampleRowKeys(const Backing& backing, grpcserver::Call& call) {
  pb::SampleRowKeysRequest request;
  STELE_RETURN_IF_ERROR(call.Parse(request));
  STELE_RETURN_IF_ERROR(
      RefuseViews(request.authorized_view_name(), request.materialized_view_name()));
  STELE_ASSIGN_OR_RETURN(const KeyRange range, ToKeyRange(request.row_range()));
  STELE_ASSIGN_OR_RETURN(const Table table, FindTable(backing, request.table_name(), true, true));
  STELE_ASSIGN_OR_RETURN(const auto tablets, backing.admin.ListTablets(table.card->id));
  const std::vector<std::string> splits = InitialSplits(table.card->schema);
  const std::vector<Sample> samples = SamplesOf(tablets, splits);

  // Sizes count from the last sample that is not past the range's start. The first has no key, so
  // there is one.
  auto next = std::ranges::upper_bound(samples.begin(), samples.end() - 1,
                                       std::string_view(range.start), {}, &Sample::key);
  const uint64_t bytes_skipped = (next - 1)->bytes_before;
  const auto reply = [&](std::string_view key, uint64_t bytes_before) {
    pb::SampleRowKeysResponse response;
    response.set_row_key(std::string(key));
    response.set_offset_bytes(static_cast<int64_t>(bytes_before - bytes_skipped));
    call.Reply(response);
  };
  const std::string& end = EndKey(request.row_range());
  for (; !next->key.empty() && (end.empty() || next->key < end); ++next) {
    reply(next->key, next->bytes_before);
  }
  reply(end, next->bytes_before);
  return {};
}

}  // namespace stele::bigtable
