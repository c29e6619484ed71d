// Stores a day of readings from three sensors on a server, and queries them. It shows the buffered
// writer, a reverse scan, a filter, pipelined reads and a unique claim.
//
//   stele serve --data DIR &
//   readings 127.0.0.1:7400
#include <stele/stele.h>

#include <future>
#include <iostream>
#include <string>
#include <vector>

namespace {

constexpr const char* kSensors[] = {"attic", "cellar", "porch"};
constexpr int kMinutes = 24 * 60;

// Rows sort as bytes, so the minute has a fixed width.
std::string RowKey(const std::string& sensor, int minute) {
  return sensor + '/' + std::to_string(10000 + minute).substr(1);
}

stele::Table OpenOrCreate(const stele::Database& db) {
  const stele::TableSchema schema{
      .families = {{.name = "data", .retention = stele::Retention::MaxVersions(1)}}};
  stele::Result<stele::Table> created = db.CreateTable("readings", schema);
  const bool exists = created.status().code() == stele::Code::kAlreadyExists;
  return exists ? db.OpenTable("readings").value() : created.value();
}

void Load(const stele::Table& table) {
  stele::BufferedWriter writer = table.NewWriter();
  for (const char* sensor : kSensors) {
    for (int minute = 0; minute < kMinutes; ++minute) {
      stele::Mutation reading(RowKey(sensor, minute));
      reading.Put("data", "celsius", std::to_string(minute / 60 - 5));
      writer.Add(reading).OrThrow();
    }
  }
  writer.Flush().OrThrow();  // Only now is all of it known to be durable.
}

void Query(const stele::Table& table) {
  const stele::KeyRange porch = stele::KeyRange::Prefix("porch/");
  for (const auto& row : table.Scan({.ranges = {porch}, .reversed = true, .row_limit = 2})) {
    std::cout << "latest: " << row->key() << " = " << row->begin()->value << '\n';
  }

  const stele::ScanSpec frost{.ranges = {porch}, .filter = stele::Filter::ValueMatches("^-")};
  std::cout << "minutes of frost: " << table.Count(frost)->rows << '\n';

  std::vector<std::future<stele::Result<stele::Row>>> at_noon;
  for (const char* sensor : kSensors) at_noon.push_back(table.GetAsync(RowKey(sensor, 12 * 60)));
  for (auto& answer : at_noon) {
    const stele::Row row = answer.get().value();
    if (const auto cell = row.Find("data", "celsius")) {
      std::cout << "at noon: " << row.key() << " = " << cell->value << '\n';
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const stele::Database db = stele::Connect(argc > 1 ? argv[1] : "127.0.0.1").value();
  const stele::Table table = OpenOrCreate(db);
  Load(table);
  Query(table);
  for (const char* person : {"ada", "grace"}) {
    const bool won = table.ClaimUnique("duty", "data", "holder", person).value();
    std::cout << person << (won ? " is on duty\n" : " came too late\n");
  }
} catch (const stele::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
