#include "index_postgis.h"

#include <fmt/core.h>

#include <stdexcept>
#include <string_view>

#include "stele/row.h"

namespace stele::bench {
namespace {

using namespace std::string_view_literals;

constexpr int kBinary = 1;
constexpr const char* kStatement = "query";
constexpr size_t kCopyBytes = size_t{1} << 20;

std::string_view FieldOf(const PGresult* result, int row, int column) {
  return {PQgetvalue(result, row, column), static_cast<size_t>(PQgetlength(result, row, column))};
}

uint64_t BigintIn(std::string_view field) {
  return static_cast<uint64_t>(DecodeInt64(field).value_or(-1));
}

// In COPY's binary format. REQUIRES: it is shorter than 128 bytes.
void AppendField(std::string_view field, std::string& out) {
  out.append(3, '\0').append(1, static_cast<char>(field.size())).append(field);
}

}  // namespace

Postgis::Postgis(const std::string& connection)
    : connection_(PQconnectdb(connection.c_str()), PQfinish) {
  if (PQstatus(connection_.get()) != CONNECTION_OK) Fail();
}

void Postgis::Fail() const { throw std::runtime_error(PQerrorMessage(connection_.get())); }

Postgis::Reply Postgis::Checked(PGresult* result) const {
  Reply reply(result, PQclear);
  const ExecStatusType status = PQresultStatus(result);
  if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK && status != PGRES_COPY_IN) Fail();
  return reply;
}

std::string Postgis::Execute(const std::string& sql) {
  const Reply reply = Checked(PQexec(connection_.get(), sql.c_str()));
  return std::string(PQntuples(reply.get()) == 0 ? "null" : FieldOf(reply.get(), 0, 0));
}

void Postgis::Load(uint32_t rows) {
  Execute("COPY roads FROM STDIN (FORMAT binary)");
  std::string data("PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0"sv);
  const auto send = [&] {
    if (PQputCopyData(connection_.get(), data.data(), static_cast<int>(data.size())) != 1) Fail();
    data.clear();
  };
  for (uint32_t row = 0; row < rows; ++row) {
    data += "\0\2"sv;
    AppendField(EncodeInt64(row), data);
    AppendField(WkbOf(SegmentOf(row, rows)), data);
    if (data.size() >= kCopyBytes) send();
  }
  data += "\xff\xff";
  send();
  if (PQputCopyEnd(connection_.get(), nullptr) != 1) Fail();
  while (PGresult* result = PQgetResult(connection_.get())) Checked(result);
}

void Postgis::Prepare(Query::Test test, bool counts) {
  counts_ = counts;
  const std::string sql =
      fmt::format("SELECT {} FROM roads {}", counts ? "count(*)" : "id, geom",
                  test == Query::Test::kNearest
                      ? fmt::format("ORDER BY geom <-> $1::geometry LIMIT {}", kNearestRows)
                      : "WHERE ST_Intersects(geom, $1::geometry)");
  Execute("DEALLOCATE ALL");
  Checked(PQprepare(connection_.get(), kStatement, sql.c_str(), 1, nullptr));
}

void Postgis::Ask(const Query& query, Answers& answers) {
  const char* const shape = query.shape.data();
  const auto length = static_cast<int>(query.shape.size());
  const Reply reply =
      Checked(PQexecPrepared(connection_.get(), kStatement, 1, &shape, &length, &kBinary, kBinary));
  if (counts_) return answers.AddCount(BigintIn(FieldOf(reply.get(), 0, 0)));
  for (int row = 0, rows = PQntuples(reply.get()); row < rows; ++row) {
    answers.Add(query, BigintIn(FieldOf(reply.get(), row, 0)), FieldOf(reply.get(), row, 1));
  }
}

}  // namespace stele::bench
