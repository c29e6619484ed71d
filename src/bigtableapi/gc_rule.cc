// A rule that its Retention does not spell exactly is also kept as it came, among the family's
// attributes. Other interfaces change a retention without it, so it counts only while they agree.
#include "bigtableapi/gc_rule.h"

#include <algorithm>
#include <limits>

#include "base/errors.h"

namespace stele::bigtable {
namespace {

using Kind = Retention::Kind;
using Rules = google::protobuf::RepeatedPtrField<pb::GcRule>;

constexpr const char* kAttribute = "bigtable.gc_rule";
constexpr size_t kMaxRuleBytes = 500;
constexpr int64_t kMicrosPerSecond = 1'000'000;
constexpr int64_t kMaxSeconds = 315'576'000'000;  // Of a protobuf Duration.

Result<Retention> RetentionOf(const pb::GcRule& rule);

Result<Retention> AgeOf(const pb::GcRule::Duration& age) {
  if (age.seconds() >= 0 && age.seconds() <= kMaxSeconds && age.nanos() >= 0 &&
      age.nanos() < 1000 * kMicrosPerSecond) {
    const std::chrono::microseconds micros(age.seconds() * kMicrosPerSecond + age.nanos() / 1000);
    if (micros >= std::chrono::milliseconds(1)) return Retention::MaxAge(micros);
  }
  return Invalid("max_age must be from 1 ms to 10,000 years, not {} s and {} ns", age.seconds(),
                 age.nanos());
}

// An empty intersection discards nothing. By logic alone it would discard everything.
Result<Retention> Combine(Kind kind, const Rules& rules) {
  Retention combined{.kind = kind};
  bool one_keeps_all = false;
  for (const pb::GcRule& rule : rules) {
    STELE_ASSIGN_OR_RETURN(Retention part, RetentionOf(rule));
    if (part.kind == Kind::kKeepAll) {
      one_keeps_all = true;
    } else {
      combined.rules.push_back(std::move(part));
    }
  }
  if (combined.rules.empty() || (one_keeps_all && kind == Kind::kIntersection)) return Retention();
  if (combined.rules.size() == 1) return std::move(combined.rules[0]);
  return combined;
}

Result<Retention> RetentionOf(const pb::GcRule& rule) {
  if (rule.has_max_age()) return AgeOf(rule.max_age());
  if (rule.has_union_()) return Combine(Kind::kUnion, rule.union_().rules());
  if (rule.has_intersection()) return Combine(Kind::kIntersection, rule.intersection().rules());
  if (!rule.has_max_num_versions()) return Retention();
  if (rule.max_num_versions() > 0) return Retention::MaxVersions(rule.max_num_versions());
  return Invalid("max_num_versions must be positive, not {}", rule.max_num_versions());
}

void Spell(const Retention& retention, pb::GcRule& rule) {
  if (retention.kind == Kind::kMaxVersions) {
    rule.set_max_num_versions(static_cast<int32_t>(
        std::min<int64_t>(retention.limit, std::numeric_limits<int32_t>::max())));
  } else if (retention.kind == Kind::kMaxAge) {
    pb::GcRule::Duration& age = *rule.mutable_max_age();
    age.set_seconds(std::min(retention.limit / kMicrosPerSecond, kMaxSeconds));
    age.set_nanos(static_cast<int32_t>(retention.limit % kMicrosPerSecond * 1000));
  }
  for (const Retention& part : retention.rules) {
    Spell(part, retention.kind == Kind::kUnion ? *rule.mutable_union_()->add_rules()
                                               : *rule.mutable_intersection()->add_rules());
  }
}

bool IsDescribedBy(const pb::ColumnFamily& given, const Family& family) {
  pb::ColumnFamily described;
  DescribeGcRule(family, described);
  return described.has_gc_rule() == given.has_gc_rule() &&
         described.gc_rule().SerializeAsString() == given.gc_rule().SerializeAsString();
}

}  // namespace

Status SetGcRule(const pb::ColumnFamily& given, Family& family) {
  // What another interface set may be beyond the limits here, and can still be sent back.
  if (IsDescribedBy(given, family)) return {};
  if (const size_t bytes = given.gc_rule().ByteSizeLong(); bytes > kMaxRuleBytes) {
    return Invalid("a GC rule of {} bytes is over the limit of {}", bytes, kMaxRuleBytes);
  }
  STELE_ASSIGN_OR_RETURN(Retention retention, RetentionOf(given.gc_rule()));
  if (family.order == VersionOrder::kOldestFirst && retention.Uses(Kind::kMaxVersions)) {
    return Invalid("it is oldest first, so max_num_versions would discard its newest versions");
  }
  family.retention = std::move(retention);
  family.attributes.erase(kAttribute);
  if (!IsDescribedBy(given, family)) {
    family.attributes[kAttribute] = given.gc_rule().SerializeAsString();
  }
  return {};
}

void DescribeGcRule(const Family& family, pb::ColumnFamily& described) {
  const auto kept = family.attributes.find(kAttribute);
  if (pb::GcRule rule; kept != family.attributes.end() && rule.ParseFromString(kept->second)) {
    const Result<Retention> meant = RetentionOf(rule);
    if (meant.ok() && *meant == family.retention) {
      *described.mutable_gc_rule() = std::move(rule);
      return;
    }
  }
  if (family.retention.kind != Kind::kKeepAll) {
    Spell(family.retention, *described.mutable_gc_rule());
  }
}

}  // namespace stele::bigtable
