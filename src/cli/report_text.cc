#include "cli/report_text.h"

#include <cctz/time_zone.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace stele::cli {

void PrintJson(const Json& value) {
  // A file's name or a message need not be valid UTF-8.
  fmt::print("{}\n", value.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace));
}

void PrintLine(std::string_view text) { fmt::print("{}\n", Printable(text)); }

void PrintColumns(std::string_view alignments, std::vector<std::vector<std::string>> lines) {
  std::vector<size_t> widths(alignments.size());
  for (std::vector<std::string>& line : lines) {
    for (size_t i = 0; i < widths.size(); ++i) {
      line[i] = Printable(line[i]);
      widths[i] = std::max(widths[i], DisplayWidth(line[i]));
    }
  }
  for (const std::vector<std::string>& line : lines) {
    std::string text;
    for (size_t i = 0; i < widths.size(); ++i) {
      const std::string padding(widths[i] - DisplayWidth(line[i]), ' ');
      text += alignments[i] == '>' ? padding + line[i] : line[i] + padding;
      text += "  ";
    }
    text.erase(text.find_last_not_of(' ') + 1);
    PrintLine(text);
  }
}

std::string Escaped(std::string_view key) {
  std::string text;
  for (const char c : key) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = byte >= 0x20 && byte < 0x7f && c != '\\';
    text += plain ? std::string(1, c) : fmt::format("\\x{:02x}", byte);
  }
  return text;
}

std::string Bound(std::string_view key) { return key.empty() ? "-" : "'" + Escaped(key) + "'"; }

std::string IsoTime(std::chrono::milliseconds time) {
  return cctz::format("%Y-%m-%dT%H:%M:%E3SZ", cctz::time_point<std::chrono::milliseconds>(time),
                      cctz::utc_time_zone());
}

}  // namespace stele::cli
