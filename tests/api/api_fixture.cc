#include "api/api_fixture.h"

#include <algorithm>

namespace stele::test {
namespace {

std::string CellsOf(const Result<Row>& row, bool stamped) {
  if (!row.ok()) return row.status().ToString();
  std::string text;
  for (const Cell& cell : *row) {
    text += fmt::format("{}{}:{}", text.empty() ? "" : " ", cell.family, cell.qualifier);
    if (stamped) text += fmt::format("@{}", cell.timestamp);
    const std::optional<int64_t> number = DecodeInt64(cell.value);
    const bool is_number = number && (cell.value[0] == '\0' || cell.value[0] == '\xff');
    text += is_number ? fmt::format("={}", *number) : fmt::format("={}", cell.value);
  }
  return text;
}

}  // namespace

std::string Text(const Result<Row>& row) { return CellsOf(row, false); }
std::string Stamped(const Result<Row>& row) { return CellsOf(row, true); }

std::string Text(Scanner scan) {
  std::string text;
  for (const Result<Row>& row : scan) {
    if (!text.empty()) text += "; ";
    text += row.ok() ? fmt::format("{}: {}", row->key(), Text(row)) : Text(row);
  }
  return text;
}

std::string Keys(Scanner scan) {
  std::string text;
  for (const Result<Row>& row : scan) {
    if (!text.empty()) text += ' ';
    text += row.ok() ? std::string(row->key()) : Text(row);
  }
  return text;
}

Api::Api()
    : db_(std::make_unique<Database>(Reach())),
      table_(std::make_unique<Table>(*db().CreateTable("t", UsualSchema()))) {}

TableSchema Api::UsualSchema() {
  return {.families = {{.name = "f"}, {.name = "e"}, {.name = "n", .kind = FamilyKind::kCounter}}};
}

void Api::DropHandles() {
  table_.reset();
  db_.reset();
}

void Api::Reopen() {
  DropHandles();
  db_ = std::make_unique<Database>(Reach());
  table_ = std::make_unique<Table>(*db().OpenTable("t"));
}

void Api::RestartServer() { StartServer(server_->port()); }

void Api::LoseReply(int nth) {
  served_->failures().Arm(fmt::format("reply-send:error:{}", nth)).OrThrow();
}

void Api::Fill(int rows, size_t value_bytes) const {
  BufferedWriter writer = table().NewWriter();
  for (int i = 0; i < rows; ++i) {
    std::string value = Key(i);
    value.resize(std::max(value.size(), value_bytes), '.');
    writer.Add(Mutation(Key(i)).Put("f", "q", value)).OrThrow();
  }
  writer.Flush().OrThrow();
}

void Api::StartServer(uint16_t port) {
  server_.reset();
  served_.reset();
  served_ = *Directory::Open(directory_.path(), options_,
                             [](std::string_view warning) { ADD_FAILURE() << warning; });
  Engine& engine = served_->engine();
  server_ = *rpc::Server::Start(engine.data(), engine, served_->failures(),
                                {.port = port, .network_threads = 2});
}

Database Api::Reach() {
  if (GetParam() == Access::kOpen) return *Open(directory_.path(), options_);
  StartServer(0);
  return *Connect(server_->address());
}

INSTANTIATE_TEST_SUITE_P(, Api, testing::Values(Access::kOpen, Access::kConnect),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, Connected, testing::Values(Access::kConnect),
                         testing::PrintToStringParamName());

}  // namespace stele::test
