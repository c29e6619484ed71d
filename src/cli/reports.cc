// `stele tablets` and `stele check`.
#include <filesystem>
#include <vector>

#include "base/errors.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/report_text.h"
#include "engine/directory.h"

namespace stele::cli {
namespace {

void PrintTablets(const std::vector<TabletInfo>& tablets) {
  std::vector<std::vector<std::string>> lines = {{"ID", "BYTES", "FILES", "NODE", "START", "END"}};
  for (const TabletInfo& tablet : tablets) {
    lines.push_back({std::to_string(tablet.id), std::to_string(tablet.bytes),
                     std::to_string(tablet.files), tablet.node.empty() ? "-" : tablet.node,
                     Bound(tablet.rows.start), Bound(tablet.rows.end)});
  }
  PrintColumns(">>><<<", std::move(lines));
}

bool HoldsAnything(const std::string& directory) {
  std::error_code error;
  return std::filesystem::directory_iterator(directory, error) !=
         std::filesystem::directory_iterator();
}

}  // namespace

void ListTablets(const Target& target, const std::string& table, bool json) {
  const std::vector<TabletInfo> tablets = target.Reach()->OpenTable(table)->Tablets().value();
  if (!json) {
    PrintTablets(tablets);
    return;
  }
  Json list = Json::array();
  for (const TabletInfo& tablet : tablets) {
    list.push_back({{"id", tablet.id},
                    {"start", Escaped(tablet.rows.start)},
                    {"end", Escaped(tablet.rows.end)},
                    {"bytes", tablet.bytes},
                    {"files", tablet.files},
                    {"node", tablet.node}});
  }
  PrintJson(list);
}

int Check(const Target& target, bool json) {
  Result<CheckReport> checked =
      target.directory ? Directory::Check(*target.directory) : target.Reach()->Check();
  // Damage that stops the check is a finding too, and so are files without their catalog.
  const Code code = checked.status().code();
  if (code == Code::kCorruption ||
      (code == Code::kNotFound && target.directory && HoldsAnything(*target.directory))) {
    checked = CheckReport{.problems = {std::string(checked.status().message())}};
  }
  const CheckReport& report = checked.value();
  const bool sound = report.problems.empty();
  if (json) {
    PrintJson({{"sound", sound},
               {"tables", report.tables},
               {"tablets", report.tablets},
               {"files", report.files},
               {"bytes", report.bytes},
               {"problems", report.problems},
               {"notes", report.notes}});
  } else {
    for (const std::string& problem : report.problems) PrintLine(problem);
    for (const std::string& note : report.notes) PrintLine("Note: " + note);
    fmt::print("{} in {}, {}, {} and {}\n",
               sound ? "No problems" : Counted(report.problems.size(), "problem"),
               Counted(report.tables, "table"), Counted(report.tablets, "tablet"),
               Counted(report.files, "file"), Counted(report.bytes, "byte"));
  }
  return sound ? 0 : kExitUnsound;
}

}  // namespace stele::cli
