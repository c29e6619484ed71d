// Finds towns by value and by place, in a new directory.
#include <stele/stele.h>

#include <cmath>
#include <iostream>

using stele::Columns;
using stele::Filter;

int main(int argc, char** argv) try {
  const stele::Database db = stele::Open(argc > 1 ? argv[1] : "data").value();
  const stele::TableSchema schema{
      .families = {{.name = "land", .value_index = true}, {.name = "at", .spatial_index = true}}};
  const stele::Table towns = db.CreateTable("towns", schema).value();
  const auto add = [&towns](const char* town, const char* land, const char* point) {
    stele::Mutation mutation(town);
    towns.Apply(mutation.Put("land", "", land).Put("at", "", point)).status().OrThrow();
  };
  add("bergen", "NO", "POINT(5.32 60.39)");
  add("malmo", "SE", "POINT(13 55.6)");
  add("oslo", "NO", "POINT(10.75 59.91)");

  const stele::ScanSpec eastern{
      .row_conditions = {Filter::InFamily("land", Filter::ValueIs("NO")),
                         Filter::InFamily("at", Filter::Intersects("BOX(10 50, 20 70)"))}};
  for (const auto& row : towns.Scan(eastern)) std::cout << row->key() << '\n';
  std::cout << towns.Explain(eastern)->tablets[0].plan << '\n';

  const stele::Nearest nearest{Columns::Of("at"), "POINT(12.57 55.68)", 2, /*in_metres=*/true};
  stele::Scanner scanner = towns.Scan({.nearest = nearest});
  for (const auto& row : scanner) {
    std::cout << row->key() << ' ' << std::lround(scanner.distance() / 1000) << " km\n";
  }
} catch (const stele::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
