#include "importer/hbase_versions.h"

#include <algorithm>

#include "base/errors.h"

namespace stele::importer {
namespace {

using thriftapi::TCell;

// Requests that are unanswered must fit in the sockets' buffers, or both ends could wait to write.
constexpr size_t kWindowBytes = size_t{16} << 10;
constexpr size_t kRequestOverheadBytes = 64;
constexpr int64_t kGrowth = 8;

bool IsSame(const TCell& a, const TCell& b) {
  return a.timestamp == b.timestamp && a.value == b.value;
}

}  // namespace

Result<std::vector<VersionList>> GetVersions(Gateway& gateway, const std::string& table,
                                             std::span<const VersionRequest> requests) {
  const auto bytes_of = [&](size_t i) {
    return kRequestOverheadBytes + table.size() + requests[i].row.size() +
           requests[i].column.size();
  };
  std::vector<VersionList> answers;
  size_t held_bytes = 0;
  const auto has_room = [&held_bytes] { return held_bytes < 4 * kFetchBytes; };
  STELE_RETURN_IF_ERROR(gateway.Run([&](Gateway::Client& client) {
    size_t sent = answers.size();
    size_t unanswered_bytes = 0;
    for (size_t received = sent;; ++received) {
      while (sent < requests.size() && has_room() &&
             (sent == received || unanswered_bytes + bytes_of(sent) <= kWindowBytes)) {
        const VersionRequest& request = requests[sent];
        client.send_getVer(table, std::string(request.row), std::string(request.column),
                           request.count, {});
        unanswered_bytes += bytes_of(sent++);
      }
      if (received == sent) return;
      VersionList answer;
      client.recv_getVer(answer);
      unanswered_bytes -= bytes_of(received);
      if (!has_room()) continue;
      for (const TCell& cell : answer) held_bytes += sizeof cell + cell.value.size();
      answers.push_back(std::move(answer));
      gateway.Progressed();
    }
  }));
  return answers;
}

Status ReadVersions(Gateway& gateway, const std::string& table, const VersionRequest& request,
                    std::span<const TCell> first, int32_t limit, Timestamp since,
                    const std::function<Status(const TCell&)>& use) {
  VersionList later;
  int64_t asked = request.count;
  int64_t used = 0;
  Timestamp oldest = kMaxTimestamp;
  size_t largest = 0;
  for (std::span<const TCell> page = first;; page = later) {
    for (const TCell& cell : page) {
      largest = std::max(largest, cell.value.size());
      if (cell.timestamp >= oldest) continue;
      if (cell.timestamp < since) return {};
      STELE_RETURN_IF_ERROR(use(cell));
      oldest = cell.timestamp;
      if (++used == limit) return {};
    }
    if (std::ssize(page) < asked || oldest <= 0) return {};

    // A bound on time can show versions that the source otherwise hides, such as expired ones. So
    // it reads from the top again for as long as all fit in one reply.
    const auto fitting = static_cast<int64_t>(kFetchBytes / (sizeof(TCell) + largest)) + 1;
    asked = std::min({std::max(asked, used) * kGrowth, fitting, int64_t{limit}});
    const bool from_top = asked >= std::min<int64_t>(2 * used, limit) && asked > std::ssize(page);
    STELE_RETURN_IF_ERROR(gateway.Run([&](Gateway::Client& client) {
      const std::string row(request.row);
      const std::string column(request.column);
      if (from_top) {
        client.getVer(later, table, row, column, static_cast<int32_t>(asked), {});
      } else {
        client.getVerTs(later, table, row, column, oldest, static_cast<int32_t>(asked), {});
      }
    }));
  }
}

std::optional<std::vector<size_t>> FindColumns(std::span<const thriftapi::TColumn> newest,
                                               const VersionList& versions) {
  // Timestamps fall within a column, so one begins wherever they do not.
  std::vector<size_t> starts;
  for (size_t i = 0; i < versions.size(); ++i) {
    if (i == 0 || versions[i].timestamp >= versions[i - 1].timestamp) starts.push_back(i);
  }
  if (starts.size() < newest.size()) {
    // Others begin too. Where is certain if the earliest places that fit are also the latest.
    const std::vector<size_t> forced = std::exchange(starts, {});
    for (size_t i = 0; i < versions.size() && starts.size() < newest.size(); ++i) {
      if (IsSame(versions[i], newest[starts.size()].cell)) starts.push_back(i);
    }
    if (starts.size() < newest.size() || !std::ranges::includes(starts, forced))
      return std::nullopt;
    for (size_t i = versions.size(), column = newest.size(); column > 1;) {
      if (!IsSame(versions[--i], newest[column - 1].cell)) continue;
      if (starts[--column] != i) return std::nullopt;
    }
  }
  const auto begins_with = [&](size_t start, const thriftapi::TColumn& column) {
    return IsSame(versions[start], column.cell);
  };
  if (!std::ranges::equal(starts, newest, begins_with)) return std::nullopt;
  starts.push_back(versions.size());
  return starts;
}

}  // namespace stele::importer
