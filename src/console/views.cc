#include "console/views.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <span>

#include "base/text.h"
#include "console/heat_map.h"
#include "hqltext/utf8.h"
#include "service/control_text.h"
#include "service/running_requests.h"

namespace stele::console {
namespace {

using Json = nlohmann::json;

constexpr size_t kTabletsPerPage = 100;
// A row can be far longer than anyone will read.
constexpr size_t kMaxShownBytes = 1024;

Json Bytes(std::string_view bytes) {
  if (hql::IsUtf8(bytes)) return bytes;
  return std::vector<unsigned char>(bytes.begin(), bytes.end());
}
Json Key(std::string_view row) { return Bytes(row.substr(0, kMaxShownBytes)); }

Json Rate(double rate) {
  return rate == 0 || rate >= 100 ? Json(std::llround(rate)) : Json(std::round(rate * 100) / 100);
}
Json Seconds(std::optional<Duration> time) {
  return time ? Json(std::chrono::duration<double>(*time).count()) : Json();
}
int64_t Millis(int64_t nanos) { return nanos / 1'000'000; }

// An array, of what `view` makes of each item.
template <typename Range, typename View>
Json Each(const Range& range, const View& view) {
  Json array = Json::array();
  for (const auto& item : range) array.push_back(view(item));
  return array;
}

Json TimesOf(const Frames& frames) {
  return Each(frames, [](const auto& frame) { return Millis(frame->ended_nanos); });
}

double RateOf(const TabletRates& rates, const Survey::Tablet& tablet) {
  const auto found = rates.find(tablet.id);
  return found == rates.end() ? 0 : found->second;
}

Json TableView(const Survey::Table& table, const TabletRates& rates) {
  uint64_t bytes = 0;
  double rate = 0;
  for (const Survey::Tablet& tablet : table.tablets) {
    bytes += tablet.bytes;
    rate += RateOf(rates, tablet);
  }
  return {{"id", table.id},
          {"path", Bytes(table.path)},
          {"tablets", table.tablets.size()},
          {"unserved", std::ranges::count(table.tablets, false, &Survey::Tablet::is_served)},
          {"bytes", bytes},
          {"rate", Rate(rate)}};
}

Json NodeView(const NodeInfo& node) {
  constexpr auto kStates = std::to_array({"serving", "draining", "silent"});
  return {{"id", node.id},
          {"address", Bytes(node.address)},
          {"version", Bytes(node.version)},
          {"state", kStates.at(static_cast<size_t>(node.state))},
          {"master", node.is_master},
          {"tablets", node.tablets},
          {"bytes", node.bytes},
          {"unflushed", node.unflushed_bytes},
          {"rate", node.requests_per_second},
          {"trouble", Bytes(node.trouble)}};
}

Json HotSpotView(const HotSpot& spot) {
  return {{"path", Bytes(spot.table)},
          {"tablet", spot.tablet},
          {"rate", spot.requests_per_second},
          {"one_row", spot.cause == HotSpot::Cause::kOneRow}};
}

Json ImportView(const Survey::Import& import) {
  return {{"id", import.id},
          {"description", Bytes(import.description)},
          {"committed", import.is_committed}};
}

Json JobView(const metrics::RunningJob& job, Instant now) {
  return {{"is_flush", job.work == metrics::Work::kFlush},
          {"table", job.table},
          {"tablet", job.tablet},
          {"seconds", Seconds(now - job.started)},
          {"input", job.input_bytes},
          {"written", job.written_bytes}};
}

Json SlowView(const metrics::SlowRequest& request) {
  return {{"time", Millis(request.ended_nanos)},
          {"seconds", Seconds(request.time)},
          {"operation", metrics::kOperationNames.at(static_cast<size_t>(request.operation))},
          {"table", request.table},
          {"row", Key(request.row)},
          {"rows", request.rows},
          {"outcome", CodeName(request.code)}};
}

Json PauseView(const PauseInfo& pause) { return Bytes(PauseText(pause)); }

Json RequestView(const RequestInfo& request) {
  return {{"id", RequestIdText(request.id)}, {"kind", request.kind},
          {"table", request.table_id},       {"principal", Bytes(request.principal)},
          {"seconds", Seconds(request.age)}, {"cancelled", request.is_cancelled}};
}

Json LimitView(const LimitInfo& limit) {
  return {{"name", limit.name}, {"value", limit.value}, {"source", SourceName(limit.source)}};
}

Json VitalsView(const Vitals& vitals) {
  return {{"memtables", vitals.memtable_bytes},
          {"memtable_limit", vitals.memtable_limit},
          {"cache", vitals.cache_bytes},
          {"cache_capacity", vitals.cache_capacity},
          {"log", vitals.log_bytes},
          {"debt", vitals.debt_bytes},
          {"clogged", vitals.clogged_tablets},
          {"holds_lease", vitals.holds_lease}};
}

Json BandView(const Band& band) {
  return {{"start", Key(band.rows.start)},
          {"end", Key(band.rows.end)},
          {"tablets", band.tablets},
          {"height", band.height},
          {"rates", Each(band.rates, Rate)}};
}

}  // namespace

std::string StateView(const Survey& survey, const Vitals& vitals, const TabletRates& rates,
                      metrics::Meters& meters) {
  const Instant now = meters.clock().Now();
  return Json{
      {"is_cluster", survey.is_cluster},
      {"self", survey.self},
      {"stale", Bytes(survey.currency.message())},
      {"nodes", Each(survey.cluster.nodes, NodeView)},
      {"tables", Each(survey.tables, [&](const auto& table) { return TableView(table, rates); })},
      {"hot_spots", Each(survey.cluster.hot_spots, HotSpotView)},
      {"imports", Each(survey.imports, ImportView)},
      {"pauses", Each(survey.cluster.pauses, PauseView)},
      {"requests", Each(survey.requests, RequestView)},
      {"limits", Each(survey.limits, LimitView)},
      {"vitals", VitalsView(vitals)},
      {"jobs", Each(meters.RunningJobs(), [now](const auto& job) { return JobView(job, now); })},
      {"slow_after", Seconds(meters.slow_after())},
      {"slow", Each(meters.SlowRequests(), SlowView)}}
      .dump();
}

std::string TrafficView(const Frames& frames) {
  Json operations = Json::array();
  for (size_t i = 0; i < metrics::kOperations; ++i) {
    const auto series = [&](auto view, auto field) {
      return Each(frames, [&](const auto& frame) { return view(frame->traffic[i].*field); });
    };
    operations.push_back({{"name", metrics::kOperationNames[i]},
                          {"requests", series(Rate, &Traffic::requests)},
                          {"errors", series(Rate, &Traffic::errors)},
                          {"rows", series(Rate, &Traffic::rows)},
                          {"bytes", series(Rate, &Traffic::bytes)},
                          {"p50", series(Seconds, &Traffic::p50)},
                          {"p95", series(Seconds, &Traffic::p95)},
                          {"p99", series(Seconds, &Traffic::p99)}});
  }
  return Json{{"times", TimesOf(frames)}, {"operations", std::move(operations)}}.dump();
}

std::string HeatView(const Survey& survey, const Frames& frames, std::optional<TableId> only) {
  const auto view = [](const TableHeat& heat) {
    return Json{{"path", Bytes(heat.table->path)}, {"bands", Each(heat.bands, BandView)}};
  };
  return Json{{"times", TimesOf(frames)}, {"tables", Each(HeatMap(survey, frames, only), view)}}
      .dump();
}

std::string TabletsView(const Survey::Table& table, const TabletRates& rates, SortBy order,
                        size_t page) {
  std::vector<std::pair<double, const Survey::Tablet*>> sorted;
  for (const Survey::Tablet& tablet : table.tablets) {
    const double rate = order == SortBy::kRate ? RateOf(rates, tablet) : 0;
    sorted.emplace_back(order == SortBy::kBytes ? static_cast<double>(tablet.bytes) : rate,
                        &tablet);
  }
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& entry) { return entry.first; });
  const size_t pages = std::max<size_t>((sorted.size() + kTabletsPerPage - 1) / kTabletsPerPage, 1);
  page = std::min(page, pages - 1);
  const auto rest = std::span(sorted).subspan(page * kTabletsPerPage);
  const auto view = [&rates](const auto& entry) {
    const Survey::Tablet& tablet = *entry.second;
    return Json{{"id", tablet.id},
                {"start", Key(tablet.rows.start)},
                {"end", Key(tablet.rows.end)},
                {"node", tablet.node},
                {"bytes", tablet.bytes},
                {"files", tablet.files},
                {"served", tablet.is_served},
                {"rate", Rate(RateOf(rates, tablet))}};
  };
  return Json{{"page", page},
              {"pages", pages},
              {"tablets", Each(rest.first(std::min(rest.size(), kTabletsPerPage)), view)}}
      .dump();
}

}  // namespace stele::console
