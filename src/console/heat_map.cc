#include "console/heat_map.h"

#include <algorithm>
#include <map>
#include <span>

#include "console/even_cuts.h"

namespace stele::console {
namespace {

// A tablet's sample is too small for more.
constexpr size_t kMaxParts = 32;

// A tablet, or a part of one.
struct Slice {
  std::string start;
  double height = 0;  // In tablets.
};

// The last that starts at or before `row`.
template <typename Range, typename Start>
size_t IndexOf(const Range& range, std::string_view row, Start start) {
  const auto after = std::ranges::upper_bound(range, row, {}, start);
  return std::max<size_t>(static_cast<size_t>(after - range.begin()), 1) - 1;
}

template <typename Visit>
void ForEachLoad(const Frame& frame, TableId table, const Visit& visit) {
  for (const TabletUse& load : frame.loads) {
    if (load.table == table) visit(load);
  }
}

std::vector<Slice> SlicesOf(const Survey::Table& table, const Frames& frames, size_t bands) {
  const size_t parts = std::min(bands / table.tablets.size(), kMaxParts);
  std::vector<std::vector<std::string_view>> samples(table.tablets.size());
  const auto start = [](const auto& tablet) { return std::string_view(tablet.rows.start); };
  for (const auto& frame : frames) {
    if (parts < 2) break;
    ForEachLoad(*frame, table.id, [&](const TabletUse& load) {
      for (const std::string& row : load.sample) {
        samples[IndexOf(table.tablets, row, start)].push_back(row);
      }
    });
  }

  std::vector<Slice> slices;
  for (size_t i = 0; i < table.tablets.size(); ++i) {
    const KeyRange& rows = table.tablets[i].rows;
    std::vector<std::string> cuts = EvenCuts(samples[i], parts);
    std::erase_if(cuts,
                  [&rows](const auto& cut) { return cut == rows.start || !rows.Contains(cut); });
    const double height = 1 / static_cast<double>(cuts.size() + 1);
    slices.push_back({rows.start, height});
    for (std::string& cut : cuts) slices.push_back({std::move(cut), height});
  }
  return slices;
}

// Where its sample says, or else evenly over its range.
void Spread(const TabletUse& load, const std::vector<Slice>& slices, std::vector<double>& rates) {
  const auto start = [](const Slice& slice) { return std::string_view(slice.start); };
  const size_t first = IndexOf(slices, load.rows.start, start);
  size_t end = slices.size();
  if (!load.rows.end.empty()) {
    const auto beyond = std::ranges::lower_bound(slices, load.rows.end, {}, &Slice::start);
    end = std::max(static_cast<size_t>(beyond - slices.begin()), first + 1);
  }
  for (const std::string& row : load.sample) {
    rates[IndexOf(slices, row, start)] += load.rate / static_cast<double>(load.sample.size());
  }
  if (!load.sample.empty()) return;
  double height = 0;
  for (size_t i = first; i < end; ++i) height += slices[i].height;
  for (size_t i = first; i < end; ++i) rates[i] += load.rate * slices[i].height / height;
}

std::vector<Band> BandsOf(const Survey::Table& table, const Frames& frames, size_t most) {
  const std::vector<Slice> slices = SlicesOf(table, frames, most);
  std::vector<Band> bands(std::min(slices.size(), most));
  const auto first_of = [&](size_t band) { return band * slices.size() / bands.size(); };
  for (size_t i = 0; i < bands.size(); ++i) {
    const size_t first = first_of(i);
    const size_t end = first_of(i + 1);
    bands[i].rows = {slices[first].start, end < slices.size() ? slices[end].start : ""};
    bands[i].tablets = end - first;
    for (size_t slice = first; slice < end; ++slice) {
      bands[i].height += slices[slice].height / static_cast<double>(table.tablets.size());
    }
  }

  std::vector<double> rates;
  for (const auto& frame : frames) {
    rates.assign(slices.size(), 0);
    ForEachLoad(*frame, table.id, [&](const TabletUse& load) { Spread(load, slices, rates); });
    for (size_t i = 0; i < bands.size(); ++i) {
      bands[i].rates.push_back(
          std::ranges::max(std::span(rates).subspan(first_of(i), bands[i].tablets)));
    }
  }
  return bands;
}

std::vector<const Survey::Table*> Choose(const Survey& survey, const Frames& frames,
                                         std::optional<TableId> only) {
  std::map<TableId, double> requests;
  for (const auto& frame : frames) {
    for (const TabletUse& load : frame->loads) requests[load.table] += load.rate;
  }
  std::vector<const Survey::Table*> tables;
  for (const Survey::Table& table : survey.tables) {
    const bool is_wanted = only ? table.id == *only : requests.contains(table.id);
    if (is_wanted && !table.tablets.empty()) tables.push_back(&table);
  }
  std::ranges::sort(tables, std::greater(), [&](const auto* table) { return requests[table->id]; });
  tables.resize(std::min(tables.size(), kMaxHeatTables));
  std::ranges::sort(tables, {}, &Survey::Table::path);
  return tables;
}

}  // namespace

std::vector<TableHeat> HeatMap(const Survey& survey, const Frames& frames,
                               std::optional<TableId> only) {
  const std::vector<const Survey::Table*> tables = Choose(survey, frames, only);
  std::vector<TableHeat> heat;
  heat.reserve(tables.size());
  for (const Survey::Table* table : tables) {
    heat.push_back({table, BandsOf(*table, frames, kMaxBands / tables.size())});
  }
  return heat;
}

}  // namespace stele::console
