// Creates a table in a new directory, writes two rows and reads them back.
#include <stele/stele.h>

#include <iostream>

int main(int argc, char** argv) try {
  const stele::Database db = stele::Open(argc > 1 ? argv[1] : "data").value();
  const stele::TableSchema schema{
      .families = {{.name = "info"}, {.name = "stats", .kind = stele::FamilyKind::kCounter}}};
  const stele::Table users = db.CreateTable("users", schema).value();

  users.Put("grace", "info", "city", "New York").OrThrow();
  stele::Mutation ada("ada");
  ada.Put("info", "city", "London").Put("info", "born", "1815");
  users.Apply(ada).status().OrThrow();
  std::cout << "visits: " << users.Increment("ada", "stats", "visits", 1).value() << '\n';

  for (const auto& row : users.Scan({.columns = {stele::Columns::Of("info")}})) {
    for (const stele::Cell& cell : *row) {
      std::cout << row->key() << ' ' << cell.qualifier << ' ' << cell.value << '\n';
    }
  }
} catch (const stele::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
