#include "tablet/layout.h"

#include <algorithm>

#include "base/errors.h"
#include "stele/limits.h"

namespace stele {

TableLayout::TableLayout(TableSchema schema) : schema_(std::move(schema)) {
  FamilyNames::Names names;
  for (const Family& family : schema_.families) {
    families_.push_back({family.id, schema_.FindGroup(family.group)->id, family.kind,
                         family.order == VersionOrder::kOldestFirst,
                         RetentionRule(family.retention, schema_.unit), family.name,
                         family.spatial_index ? family.dimensions : 0});
    limits_age_ |= families_.back().rule.limits_age();
    names.emplace_back(family.id, family.name);
  }
  names_ = std::make_shared<FamilyNames>(schema_.version, std::move(names));
  for (const FamilyLayout& family : families_) by_name_.push_back(&family);
  std::ranges::sort(by_name_, {}, &FamilyLayout::name);

  receipts_ = {.id = kReceiptFamily,
               .group = kReceiptGroup,
               .rule = RetentionRule(Retention::MaxAge(kRetryWindow), TimeUnit::kNanoseconds)};
  groups_.push_back({.id = kReceiptGroup});
  groups_.insert(groups_.end(), schema_.groups.begin(), schema_.groups.end());
  for (const AccessGroup& group : schema_.groups) {
    std::ranges::copy(index::NamesIn(schema_, group), std::back_inserter(indexes_));
  }
  std::ranges::sort(indexes_);
  piece_bytes_ = std::ranges::min(groups_, {}, &AccessGroup::block_bytes).block_bytes;
}

const FamilyLayout* TableLayout::FindFamily(FamilyId id) const {
  if (id == kReceiptFamily) return &receipts_;
  const auto found = std::ranges::lower_bound(families_, id, {}, &FamilyLayout::id);
  return found != families_.end() && found->id == id ? &*found : nullptr;
}

const AccessGroup* TableLayout::FindGroup(GroupId id) const {
  // It is not in groups_, since its files are replaced whole and never compacted.
  static const AccessGroup kIntents{.id = kIntentGroup};
  if (id == kIntentGroup) return &kIntents;
  const auto found = std::ranges::find(groups_, id, &AccessGroup::id);
  return found == groups_.end() ? nullptr : &*found;
}

Result<const FamilyLayout*> TableLayout::FamilyNamed(std::string_view name) const {
  const auto found = std::ranges::lower_bound(by_name_, name, {}, &FamilyLayout::name);
  if (found != by_name_.end() && (*found)->name == name) return *found;
  return Fail(Code::kNotFound, "the table has no column family {}", Quoted(name));
}

Timestamp TableLayout::OldestKeptByAll(int64_t now_nanos) const {
  Timestamp oldest = kMinTimestamp;
  if (!limits_age_) return oldest;
  for (const FamilyLayout& family : families_) {
    oldest = std::max(oldest, family.rule.OldestKept(now_nanos));
  }
  return oldest;
}

}  // namespace stele
