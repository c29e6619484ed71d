// Runs the files of cases/. A paragraph is a comment, rows to put, or a read and its answer:
//
//   scan [reversed] [versions=N] [limit=N] [offset=N] [only=F:Q] [time=F:FROM:TO] [| FILTER]
//   ----
//   row f:q@1=value
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "hbasefilter/filters.h"
#include "hbasefilter/rig.h"

namespace stele::hbasefilter {
namespace {

std::vector<std::string> Split(const std::string& text, std::string_view separators) {
  std::vector<std::string> parts(1);
  for (const char c : text) {
    if (separators.find(c) == std::string_view::npos) {
      parts.back() += c;
    } else {
      parts.emplace_back();
    }
  }
  return parts;
}

void Put(const Table& table, const std::string& line) {
  const std::vector<std::string> words = Split(line, " ");
  for (size_t i = 2; i < words.size(); ++i) {
    const std::vector<std::string> parts = Split(words[i], ":@=");
    Write(table, {{words[1], parts.at(0), parts.at(1), std::stoll(parts.at(2)), parts.at(3)}});
  }
}

std::string Answer(const Table& table, const std::string& line) try {
  const size_t bar = line.find(" | ");
  const std::string filter = bar == std::string::npos ? "" : Text(line.substr(bar + 3));
  const std::vector<std::string> words = Split(line.substr(0, bar), " ");
  hbase::Query query{.filter = filter};
  for (const std::string& word : words) {
    const std::vector<std::string> parts = Split(word, "=:");
    if (parts[0] == "reversed") query.reversed = true;
    if (parts[0] == "versions") query.max_versions = std::stoul(parts.at(1));
    if (parts[0] == "limit") query.store_limit = std::stoul(parts.at(1));
    if (parts[0] == "offset") query.store_offset = std::stoul(parts.at(1));
    if (parts[0] == "only") query.columns.push_back(Columns::Only(parts.at(1), parts.at(2)));
    if (parts[0] == "time") {
      query.family_times.emplace_back(
          parts.at(1), hbase::HalfOpen(std::stoll(parts.at(2)), std::stoll(parts.at(3))));
    }
  }
  Cells cells;
  if (words[0] == "get") {
    AppendRow(table.Get(words.at(1), SpecOf(query)).value(), cells);
  } else {
    cells = ScanAll(table, SpecOf(query));
  }
  return cells.empty() ? "nothing" : Print(cells);
} catch (const Error& error) {
  return fmt::format("error: {}", error.status().message());
}

void RunFile(const std::string& name) {
  Rig rig;
  const Table table = rig.NewTable();
  std::ifstream file(std::filesystem::path(CASES_FOLDER) / name);
  int reads = 0;
  for (std::string line; std::getline(file, line);) {
    if (line.empty() || line.starts_with('#')) continue;
    if (line.starts_with("put ")) {
      Put(table, line);
      continue;
    }
    std::string expected;
    for (std::string more; std::getline(file, more) && !more.empty();) {
      if (more != "----") expected += (expected.empty() ? "" : "\n") + more;
    }
    EXPECT_EQ(Answer(table, line), expected) << line;
    ++reads;
  }
  EXPECT_GT(reads, 0);
}

TEST(Cases, Rows) { RunFile("rows.txt"); }
TEST(Cases, Cells) { RunFile("cells.txt"); }
TEST(Cases, Language) { RunFile("language.txt"); }

}  // namespace
}  // namespace stele::hbasefilter
