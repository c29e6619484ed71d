// `stele tablets` and `stele check`.
#include <algorithm>
#include <array>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <vector>

#include "base/errors.h"
#include "cli/commands.h"
#include "engine/directory.h"

namespace stele::cli {
namespace {

using Json = nlohmann::ordered_json;

void PrintJson(const Json& value) {
  // A file's name or a message need not be valid UTF-8.
  fmt::print("{}\n", value.dump(2, ' ', false, Json::error_handler_t::replace));
}

// Keys are bytes, and a tablet can start in the middle of a character.
std::string Escaped(std::string_view key) {
  std::string text;
  for (const char c : key) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = byte >= 0x20 && byte < 0x7f && c != '\\';
    text += plain ? std::string(1, c) : fmt::format("\\x{:02x}", byte);
  }
  return text;
}

void PrintTablets(const std::vector<TabletInfo>& tablets) {
  using Line = std::array<std::string, 6>;
  const auto bound = [](std::string_view key) {
    return key.empty() ? "-" : "'" + Escaped(key) + "'";
  };
  std::vector<Line> lines = {{"ID", "BYTES", "FILES", "NODE", "START", "END"}};
  for (const TabletInfo& tablet : tablets) {
    lines.push_back({std::to_string(tablet.id), std::to_string(tablet.bytes),
                     std::to_string(tablet.files), tablet.node, bound(tablet.rows.start),
                     bound(tablet.rows.end)});
  }
  const auto width = [&](size_t column) {
    size_t widest = 0;
    for (const Line& line : lines) widest = std::max(widest, line[column].size());
    return widest;
  };
  const std::string layout = fmt::format("{{:>{}}}  {{:>{}}}  {{:>{}}}  {{:{}}}  {{:{}}}  {{}}\n",
                                         width(0), width(1), width(2), width(3), width(4));
  for (const auto& [id, bytes, files, node, start, end] : lines) {
    fmt::print(fmt::runtime(layout), id, bytes, files, node, start, end);
  }
}

std::string Counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

bool HoldsAnything(const std::string& directory) {
  std::error_code error;
  return std::filesystem::directory_iterator(directory, error) !=
         std::filesystem::directory_iterator();
}

}  // namespace

int ListTablets(Target target, const std::string& table, bool json) {
  target.options.create_if_missing = false;
  const std::vector<TabletInfo> tablets = target.Reach()->OpenTable(table)->Tablets().value();
  if (!json) {
    PrintTablets(tablets);
    return 0;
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
  return 0;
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
               {"problems", report.problems}});
  } else {
    for (const std::string& problem : report.problems) fmt::print("{}\n", problem);
    fmt::print("{} in {}, {}, {} and {}\n",
               sound ? "No problems" : Counted(report.problems.size(), "problem"),
               Counted(report.tables, "table"), Counted(report.tablets, "tablet"),
               Counted(report.files, "file"), Counted(report.bytes, "byte"));
  }
  return sound ? 0 : kExitUnsound;
}

}  // namespace stele::cli
