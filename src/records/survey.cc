#include "records/survey.h"

#include <deque>
#include <vector>

#include "base/errors.h"

namespace stele::records {
namespace {

template <typename Map>
void KeepFirst(Map& map, size_t count) {
  while (map.size() > count) map.erase(std::prev(map.end()));
}

template <typename Map>
auto& At(Map& map, std::string_view key) {
  const auto found = map.find(key);
  return found != map.end() ? found->second : map[std::string(key)];
}

class Surveyor final : public RecordSink {
 public:
  Surveyor(RecordSink& next, size_t examples) : next_(next), examples_(examples) {}

  Status Add(const Record& record) override {
    // One thread's records come in order.
    if (survey_.first_records.size() < examples_) {
      survey_.first_records[record.order] = {std::string(record.row), std::string(record.cells)};
    }
    CellReader reader(record.cells);
    for (RecordCell cell; reader.Next(cell);) {
      Survey::FamilyTally& family = At(survey_.families, cell.family);
      ++family.cells;
      family.value_bytes += cell.value.size();
      ++At(family.qualifiers, cell.qualifier);
      KeepFirst(family.qualifiers, Survey::kMaxQualifiers);
    }
    return next_.Add(record);
  }

  void MoveInto(Survey& whole) {
    whole.first_records.merge(survey_.first_records);
    KeepFirst(whole.first_records, examples_);
    for (const auto& [name, family] : survey_.families) {
      Survey::FamilyTally& total = whole.families[name];
      total.cells += family.cells;
      total.value_bytes += family.value_bytes;
      for (const auto& [qualifier, cells] : family.qualifiers) total.qualifiers[qualifier] += cells;
      KeepFirst(total.qualifiers, Survey::kMaxQualifiers);
    }
  }

 private:
  RecordSink& next_;
  const size_t examples_;
  Survey survey_;
};

}  // namespace

Status SurveyedFeed::Run(std::span<RecordSink* const> sinks) {
  std::deque<Surveyor> surveyors;
  std::vector<RecordSink*> fronts;
  for (RecordSink* sink : sinks) fronts.push_back(&surveyors.emplace_back(*sink, examples_));
  STELE_RETURN_IF_ERROR(feed_.Run(fronts));
  for (Surveyor& surveyor : surveyors) surveyor.MoveInto(survey_);
  return {};
}

}  // namespace stele::records
