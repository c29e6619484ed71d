#include "importer/garbage.h"

#include <algorithm>
#include <vector>

#include "importer/transfer.h"

namespace stele::importer {
namespace {

// `rank` is how many versions of the column are newer.
bool Discards(const Retention& rule, int64_t rank, int64_t age_micros) {
  const auto discards = [&](const Retention& part) { return Discards(part, rank, age_micros); };
  switch (rule.kind) {
    case Retention::Kind::kKeepAll:
      return false;
    case Retention::Kind::kMaxVersions:
      return rank >= rule.limit;
    case Retention::Kind::kMaxAge:
      return age_micros > rule.limit;
    case Retention::Kind::kUnion:
      return std::ranges::any_of(rule.rules, discards);
    case Retention::Kind::kIntersection:
      return std::ranges::all_of(rule.rules, discards);
  }
  return false;
}

void AddThresholds(const Retention& rule, std::vector<int64_t>& ranks, std::vector<int64_t>& ages) {
  if (rule.kind == Retention::Kind::kMaxVersions) ranks.push_back(rule.limit);
  if (rule.kind == Retention::Kind::kMaxAge && rule.limit < INT64_MAX) {
    ages.push_back(rule.limit + 1);
  }
  for (const Retention& part : rule.rules) AddThresholds(part, ranks, ages);
}

}  // namespace

// A rule that discards a version discards any older one too, so it is enough to look at the points
// where `rule` begins to.
bool DiscardsMore(const Retention& rule, const Retention& other) {
  std::vector<int64_t> ranks = {0};
  std::vector<int64_t> ages = {0};
  AddThresholds(rule, ranks, ages);
  for (const int64_t rank : ranks) {
    for (const int64_t age : ages) {
      if (Discards(rule, rank, age) && !Discards(other, rank, age)) return true;
    }
  }
  return false;
}

GarbageJudge::GarbageJudge(const TableSchema& schema, TimeUnit unit, std::chrono::milliseconds time)
    : schema_(schema), ticks_per_milli_(InUnit(std::chrono::milliseconds(1), unit)), time_(time) {}

bool GarbageJudge::Discards(std::string_view row, const Cell& cell) {
  const bool same_family = family_ != nullptr && family_->name == cell.family;
  if (!same_family) family_ = schema_.FindFamily(cell.family);
  if (family_ == nullptr || family_->retention.kind == Retention::Kind::kKeepAll) return false;
  if (same_family && cell.qualifier == qualifier_ && row == row_) {
    ++rank_;
  } else {
    row_ = row;
    qualifier_ = cell.qualifier;
    rank_ = 0;
  }
  const std::chrono::milliseconds dated(cell.timestamp / ticks_per_milli_);
  const std::chrono::microseconds age = time_ - std::clamp(dated, {}, time_);
  return importer::Discards(family_->retention, rank_, age.count());
}

}  // namespace stele::importer
