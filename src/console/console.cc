#include "console/console.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "console/exposition.h"
#include "console/views.h"
#include "console/web_files.h"
#include "http/json_reply.h"

namespace stele::console {
namespace {

// Nothing inline, nothing from elsewhere, and no string can become markup or a script.
constexpr const char* kPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";
// A survey is reused for this many times as long as it took, however many are watching.
constexpr int kSurveyRest = 20;
constexpr Duration kLongestSurveyRest = std::chrono::seconds(5);

const char* TypeOf(std::string_view name) {
  if (name.ends_with(".html")) return "text/html; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  return name.ends_with(".js") ? "text/javascript; charset=utf-8" : "image/svg+xml";
}

Result<std::optional<uint64_t>> NumberIn(const http::Query& query, const std::string& name) {
  const auto found = query.find(name);
  if (found == query.end()) return std::optional<uint64_t>();
  const std::optional<int64_t> number = ParseInteger(found->second);
  if (!number || *number < 0) return Invalid("{} is {}, not a number", name, Quoted(found->second));
  return std::optional(static_cast<uint64_t>(*number));
}

Result<SortBy> OrderIn(const http::Query& query) {
  const auto found = query.find("order");
  if (found == query.end() || found->second == "rows") return SortBy::kRows;
  if (found->second == "rate") return SortBy::kRate;
  if (found->second == "bytes") return SortBy::kBytes;
  return Invalid("order is {}, not rows, rate or bytes", Quoted(found->second));
}

http::Reply AsJson(Result<std::string> view) {
  if (!view.ok()) return http::ErrorReply(view.status());
  return {.content_type = "application/json", .body = std::move(*view)};
}

}  // namespace

Console::Console(metrics::Meters& meters, Observatory& observatory)
    : meters_(meters), observatory_(observatory) {}

std::map<std::string, http::Page> Console::Pages() {
  using http::Query;
  std::map<std::string, http::Page> pages = {
      {"/metrics", [this](const Query& /*query*/) { return Metrics(); }},
      {"/console/state", [this](const Query& /*query*/) { return AsJson(State()); }},
      {"/console/traffic",
       [this](const Query& /*query*/) { return AsJson(TrafficView(history_.frames())); }},
      {"/console/heat", [this](const Query& query) { return AsJson(Heat(query)); }},
      {"/console/tablets", [this](const Query& query) { return AsJson(Tablets(query)); }}};
  for (const WebFile& file : WebFiles()) {
    const std::string path = file.name == "index.html" ? "/" : "/console/" + std::string(file.name);
    pages[path] = [&file](const Query& /*query*/) {
      return http::Reply{.content_type = TypeOf(file.name),
                         .body = std::string(file.text),
                         .headers = {{"Content-Security-Policy", kPolicy}}};
    };
  }
  return pages;
}

Result<std::shared_ptr<const Survey>> Console::RecentSurvey() {
  const std::lock_guard lock(survey_mutex_);
  const Instant started = meters_.clock().Now();
  if (started < survey_good_until_) return survey_;
  STELE_ASSIGN_OR_RETURN(Survey survey, observatory_.TakeSurvey());
  const Instant now = meters_.clock().Now();
  survey_good_until_ = now + std::min((now - started) * kSurveyRest, kLongestSurveyRest);
  return survey_ = std::make_shared<const Survey>(std::move(survey));
}

http::Reply Console::Metrics() {
  const Result<std::shared_ptr<const Survey>> survey = RecentSurvey();
  return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
          .body = Exposition(meters_, observatory_.ReadVitals(),
                             survey.ok() ? survey->get() : nullptr, started_nanos_)};
}

Result<std::string> Console::State() {
  STELE_ASSIGN_OR_RETURN(const auto survey, RecentSurvey());
  return StateView(*survey, observatory_.ReadVitals(), *history_.rates(), meters_);
}

Result<std::string> Console::Heat(const http::Query& query) {
  STELE_ASSIGN_OR_RETURN(const auto table, NumberIn(query, "table"));
  STELE_ASSIGN_OR_RETURN(const auto survey, RecentSurvey());
  return HeatView(*survey, history_.frames(), table);
}

Result<std::string> Console::Tablets(const http::Query& query) {
  STELE_ASSIGN_OR_RETURN(const auto id, NumberIn(query, "table"));
  STELE_ASSIGN_OR_RETURN(const auto page, NumberIn(query, "page"));
  STELE_ASSIGN_OR_RETURN(const SortBy order, OrderIn(query));
  if (!id) return Invalid("no table is given");
  STELE_ASSIGN_OR_RETURN(const auto survey, RecentSurvey());
  const auto table = std::ranges::find(survey->tables, *id, &Survey::Table::id);
  if (table == survey->tables.end()) return Fail(Code::kNotFound, "no table has the id {}", *id);
  return TabletsView(*table, *history_.rates(), order, page.value_or(0));
}

}  // namespace stele::console
