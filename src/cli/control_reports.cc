#include "cli/control_reports.h"

#include <fmt/format.h>

#include "base/errors.h"
#include "base/text.h"
#include "cli/report_text.h"
#include "engine/directory.h"
#include "service/control_text.h"
#include "service/running_requests.h"

namespace stele::cli {
namespace {

std::string OrDash(const std::string& text) { return text.empty() ? "-" : text; }

Json AsJson(const SetAsideReport& report, bool is_done) {
  Json affected = Json::array();
  for (const AffectedRows& part : report.affected) {
    affected.push_back({{"table", part.table},
                        {"snapshot", part.snapshot},
                        {"tablet", part.tablet},
                        {"start", Escaped(part.rows.start)},
                        {"end", Escaped(part.rows.end)},
                        {"families", part.families}});
  }
  return {{"file", report.file},  {"bytes", report.bytes}, {"damage", report.damage},
          {"set_aside", is_done}, {"affected", affected},  {"consequences", report.consequences}};
}

}  // namespace

void PrintLimits(const std::vector<LimitInfo>& limits, bool json) {
  Json list = Json::array();
  std::vector<std::vector<std::string>> lines = {{"LIMIT", "VALUE", "SOURCE", "IF RESET"}};
  for (const LimitInfo& limit : limits) {
    const std::string source(SourceName(limit.source));
    list.push_back({{"name", limit.name},
                    {"value", limit.value},
                    {"source", source},
                    {"own_value", limit.own_value}});
    const bool is_stored = limit.source == LimitInfo::Source::kStored;
    lines.push_back({limit.name, limit.value, source, OrDash(is_stored ? limit.own_value : "")});
  }
  json ? PrintJson(list) : PrintColumns("<<<<", std::move(lines));
}

void PrintRequests(const RequestListing& running, bool json) {
  Json list = Json::array();
  std::vector<std::vector<std::string>> lines = {
      {"ID", "SECONDS", "KIND", "TABLE", "PRINCIPAL", "NODES"}};
  for (const RequestInfo& request : running.requests) {
    const std::string id = RequestIdText(request.id);
    const double seconds = std::chrono::duration<double>(request.age).count();
    list.push_back({{"id", id},
                    {"seconds", seconds},
                    {"kind", request.kind},
                    {"table", request.table},
                    {"principal", request.principal},
                    {"nodes", request.nodes},
                    {"cancelled", request.is_cancelled}});
    lines.push_back({id, fmt::format("{:.1f}", seconds),
                     request.kind + (request.is_cancelled ? " (cancelled)" : ""),
                     OrDash(request.table), OrDash(request.principal),
                     fmt::format("{}", fmt::join(request.nodes, ","))});
  }
  if (json) return PrintJson({{"requests", list}, {"unheard", running.unheard}});
  PrintColumns("<><<<<", std::move(lines));
  for (const std::string& node : running.unheard) {
    PrintLine(fmt::format("{} did not answer, so its requests are missing", node));
  }
}

void PrintAsideFiles(const std::vector<AsideFile>& files, bool json) {
  Json list = Json::array();
  for (const AsideFile& file : files) {
    list.push_back({{"file", file.file}, {"report", file.report}});
    if (json) continue;
    PrintLine(file.file);
    for (const std::string_view line : SplitWords(file.report, "\n"))
      PrintLine(fmt::format("  {}", line));
  }
  if (json) PrintJson(list);
}

void SetAside(const Target& target, const std::string& file, const SetAsideOptions& options,
              bool json) {
  const SetAsideReport report =
      (target.directory ? Directory::SetAside(*target.directory, file, options)
                        : Controls(target.Reach().value()).SetAside(file, options))
          .value();
  if (json) return PrintJson(AsJson(report, !options.dry_run));
  for (const std::string& line : ReportLines(report)) PrintLine(line);
  PrintLine(options.dry_run ? "Nothing was changed."
                            : "It is set aside, and stays in the store until it is released.");
}

}  // namespace stele::cli
