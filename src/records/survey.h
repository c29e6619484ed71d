// A look at records on their way past, to show what an import would store.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "records/record.h"
#include "records/source.h"

namespace stele::records {

struct Survey {
  static constexpr size_t kMaxQualifiers = 1000;  // Of each family.

  struct FamilyTally {
    uint64_t cells = 0;
    uint64_t value_bytes = 0;
    std::map<std::string, uint64_t, std::less<>>
        qualifiers;  // The first by name, with their cells.
  };
  struct Example {
    std::string row;
    std::string cells;
  };

  std::map<std::string, FamilyTally, std::less<>> families;
  std::map<uint64_t, Example> first_records;  // By their order.
};

// `feed` outlives it.
class SurveyedFeed final : public Feed {
 public:
  SurveyedFeed(Feed& feed, size_t examples) : feed_(feed), examples_(examples) {}

  Status Run(std::span<RecordSink* const> sinks) override;
  std::set<std::string> families() const override { return feed_.families(); }
  // After Run.
  const Survey& survey() const { return survey_; }

 private:
  Feed& feed_;
  const size_t examples_;
  Survey survey_;
};

}  // namespace stele::records
