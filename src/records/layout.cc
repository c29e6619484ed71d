#include "records/layout.h"

#include <algorithm>

#include "base/coding.h"
#include "base/errors.h"
#include "stele/limits.h"

namespace stele::records {
namespace {

constexpr size_t kMaxNamesBytes = size_t{4} << 20;
constexpr unsigned kRankShift = 32;

uint32_t FieldOf(uint64_t place) { return static_cast<uint32_t>(place); }

Result<uint32_t> IndexOf(const FieldName& name, std::span<const Field> fields,
                         std::string_view use) {
  const auto found = std::ranges::find_if(fields, [&name](const Field& field) {
    return field.qualifier == name.qualifier && field.family == name.family;
  });
  if (found != fields.end()) return static_cast<uint32_t>(found - fields.begin());
  return Invalid("the {} field {} is missing or empty", use, Quoted(Spelled(name)));
}

}  // namespace

const Layout& LayoutFinder::Find(std::span<const Field> fields) {
  if (IsLikeLast(fields)) return layout_;
  Recognize(fields);
  Sort();
  layout_.fault = FindKeyAndTimestamp(fields);
  if (layout_.fault.ok()) layout_.fault = PlaceCells();
  return layout_;
}

bool LayoutFinder::IsLikeLast(std::span<const Field> fields) const {
  return !fields.empty() && fields.front().nanos.has_value() == is_dated_ &&
         std::ranges::equal(record_, fields,
                            [](const Name* name, const Field& field) { return name->Is(field); });
}

void LayoutFinder::Recognize(std::span<const Field> fields) {
  if (names_bytes_ > kMaxNamesBytes) {
    names_.clear();
    families_.clear();
    names_bytes_ = sorted_by_text_ = 0;
  }
  record_.clear();
  is_dated_ = !fields.empty() && fields.front().nanos;
  Name* none = nullptr;
  Name** expected = &none;
  for (const Field& field : fields) {
    if (*expected == nullptr || !(*expected)->Is(field)) *expected = &NameOf(field);
    record_.push_back(*expected);
    expected = &(*expected)->follower;
  }
}

LayoutFinder::Name& LayoutFinder::NameOf(const Field& field) {
  spelling_.clear();
  PutString(spelling_, field.family);
  spelling_ += field.qualifier;
  const auto [place, is_new] = names_.try_emplace(spelling_);
  Name& name = place->second;
  if (!is_new) return name;
  name.field = {std::string(field.family), std::string(field.qualifier)};
  if (std::optional<FieldName> column = mapping_.ColumnOf(name.field)) {
    name.family = &FamilyNamed(column->family);
    name.qualifier = std::move(column->qualifier);
  }
  names_bytes_ += sizeof *place + 3 * spelling_.size();
  return name;
}

const Layout::Family& LayoutFinder::FamilyNamed(const std::string& name) {
  const auto [place, is_new] = families_.try_emplace(name);
  if (is_new) {
    const Family* settings = mapping_.schema.FindFamily(name);
    place->second = {place->first, settings != nullptr && settings->kind != FamilyKind::kPlain,
                     settings != nullptr && settings->spatial_index ? settings->dimensions : 0};
  }
  return place->second;
}

void LayoutFinder::Sort() {
  // Ranking sorts all the names, so it waits until it has been paid for.
  if (sorted_by_text_ > names_.size() / 2) Rank();
  order_.clear();
  bool is_ranked = true;
  for (uint32_t index = 0; index < record_.size(); ++index) {
    const Name& name = *record_[index];
    if (name.family == nullptr) continue;
    order_.push_back(uint64_t{name.rank} << kRankShift | index);
    is_ranked = is_ranked && name.rank != 0;
  }
  if (is_ranked) {
    std::ranges::sort(order_);
    return;
  }
  std::ranges::stable_sort(order_, {},
                           [this](uint64_t place) { return record_[FieldOf(place)]->column(); });
  sorted_by_text_ += order_.size();
}

void LayoutFinder::Rank() {
  std::vector<Name*> sorted;
  for (auto& [spelling, name] : names_) {
    if (name.family != nullptr) sorted.push_back(&name);
  }
  std::ranges::sort(sorted, {}, &Name::column);
  uint32_t rank = 0;
  for (size_t i = 0; i < sorted.size(); ++i) {
    if (i == 0 || sorted[i]->column() != sorted[i - 1]->column()) ++rank;
    sorted[i]->rank = rank;
  }
  sorted_by_text_ = 0;
}

Status LayoutFinder::FindKeyAndTimestamp(std::span<const Field> fields) {
  layout_.key.clear();
  for (const KeyPart& part : mapping_.key) {
    STELE_ASSIGN_OR_RETURN(layout_.key.emplace_back(), IndexOf(part.field, fields, "key"));
  }
  if (mapping_.timestamp) {
    STELE_ASSIGN_OR_RETURN(layout_.timestamp, IndexOf(*mapping_.timestamp, fields, "timestamp"));
  }
  return {};
}

Status LayoutFinder::PlaceCells() {
  std::vector<Layout::Cell>& cells = layout_.cells;
  cells.clear();
  size_t first_of_family = 0;
  for (const uint64_t place : order_) {
    const Name& name = *record_[FieldOf(place)];
    if (name.family->name.size() > kMaxNameBytes || name.qualifier.size() > kMaxQualifierBytes) {
      return Invalid("the name {} is too long: a family has up to {} bytes, and a qualifier {}",
                     Quoted(Spelled(name.field)), kMaxNameBytes, kMaxQualifierBytes);
    }
    if (cells.empty() || cells.back().family != name.family) {
      first_of_family = cells.size();
    } else if (!is_dated_ && cells.back().qualifier == name.qualifier) {
      return Invalid("fields {} and {} would share a column: move one with --column",
                     Quoted(Spelled(record_[cells.back().field]->field)),
                     Quoted(Spelled(name.field)));
    }
    cells.push_back({name.family, name.qualifier, FieldOf(place)});
    ++cells[first_of_family].family_cells;
  }
  return {};
}

}  // namespace stele::records
