#include "importer/target.h"

#include <algorithm>

#include "base/errors.h"
#include "stele/limits.h"

namespace stele::importer {
namespace {

// A longer row is written in several mutations.
constexpr size_t kMutationBytes = size_t{256} << 10;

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

Status CheckFits(const Description& source, const TableSchema& schema) {
  for (const Family& wanted : source.schema.families) {
    const auto refuse = [&wanted](std::string_view problem) {
      return Fail(Code::kFailedPrecondition, "its family {} {}", Quoted(wanted.name), problem);
    };
    const Family* family = schema.FindFamily(wanted.name);
    if (family == nullptr) return refuse("is missing");
    if (family->kind != wanted.kind) return refuse("holds another kind of value");
    if (family->order != wanted.order) return refuse("has its versions in another order");
    const auto strictest = source.strictest.find(wanted.name);
    if (DiscardsMore(family->retention,
                     strictest == source.strictest.end() ? wanted.retention : strictest->second)) {
      return refuse("keeps fewer versions than the source's, or for less time");
    }
  }
  return {};
}

std::vector<std::string> InitialSplits(const std::vector<std::string>& splits) {
  const size_t step = splits.size() / (kMaxInitialSplits + 1) + 1;
  std::vector<std::string> chosen;
  for (size_t i = step - 1; i < splits.size(); i += step) chosen.push_back(splits[i]);
  return chosen;
}

}  // namespace

Result<Target> Target::Open(const Database& db, const Transfer& transfer) {
  const Description& source = transfer.source->description();
  STELE_ASSIGN_OR_RETURN(Table table, db.OpenTable(transfer.path));
  STELE_ASSIGN_OR_RETURN(TableSchema schema, table.Schema());
  STELE_RETURN_IF_ERROR(CheckFits(source, schema)
                            .WithContext(fmt::format("table {} exists, and cannot hold {}",
                                                     Quoted(transfer.path), source.name)));
  return Target{std::move(table), std::move(schema), source.schema.unit};
}

Result<Target> Target::Create(const Database& db, const Transfer& transfer,
                              const Attributes& attributes) {
  const std::string& path = transfer.path;
  for (size_t end = path.find('/', 1); end != std::string::npos; end = path.find('/', end + 1)) {
    Status made = db.CreateNamespace(path.substr(0, end));
    if (!made.ok() && made.code() != Code::kAlreadyExists) return made;
  }
  const Description& source = transfer.source->description();
  TableSchema schema = source.schema;
  schema.attributes.insert(attributes.begin(), attributes.end());
  STELE_RETURN_IF_ERROR(db.CreateTable(path, schema, InitialSplits(source.splits)).status());
  return Open(db, transfer);
}

CellWriter::CellWriter(const Target& target, Tally& tally)
    : target_(target),
      tally_(tally),
      writer_(target.table.NewWriter()),
      mutation_("", target.unit()) {}

Status CellWriter::Add(std::string_view row, const Cell& cell) {
  if (row != mutation_.row()) {
    STELE_RETURN_IF_ERROR(Send());
    mutation_.Reset(row);
    ++tally_.rows;
    family_ = nullptr;
  }
  STELE_RETURN_IF_ERROR(CheckKept(cell));
  mutation_.Put(cell.family, cell.qualifier, cell.value, cell.timestamp);
  last_timestamp_ = cell.timestamp;
  ++unsent_cells_;
  return mutation_.bytes() < kMutationBytes ? Status() : Send();
}

Status CellWriter::Flush() {
  STELE_RETURN_IF_ERROR(Send());
  return writer_.Flush();
}

Status CellWriter::Send() {
  if (mutation_.empty()) return {};
  STELE_RETURN_IF_ERROR(writer_.Add(mutation_));
  tally_.cells += std::exchange(unsent_cells_, 0);
  tally_.bytes += mutation_.bytes();
  mutation_.Reset(std::string(mutation_.row()));
  return {};
}

Status CellWriter::CheckKept(const Cell& cell) {
  const bool same_family = family_ != nullptr && family_->name == cell.family;
  if (same_family && cell.qualifier == qualifier_) {
    ++rank_;
  } else {
    if (!same_family) family_ = target_.schema.FindFamily(cell.family);
    qualifier_ = cell.qualifier;
    rank_ = 0;
  }
  if (family_ == nullptr) {
    return Fail(Code::kFailedPrecondition, "the target has no family {}", Quoted(cell.family));
  }
  // The cell was at least this old when the source showed it.
  const std::chrono::milliseconds dated(cell.timestamp /
                                        InUnit(std::chrono::milliseconds(1), target_.source_unit));
  const std::chrono::milliseconds shown = began_ - kClockMargin;
  const std::chrono::microseconds age = shown - std::clamp(dated, {}, shown);
  if (!Discards(family_->retention, rank_, age.count())) return {};
  return Fail(Code::kFailedPrecondition,
              "the source shows version {} of column {} in row {}, dated {}, which the target "
              "would discard: raise MIN_VERSIONS or TTL in the target's family {}",
              rank_ + 1, Quoted(cell.qualifier), Quoted(mutation_.row()), cell.timestamp,
              Quoted(cell.family));
}

}  // namespace stele::importer
