#include "hbasemodel/versions.h"

#include <algorithm>

#include "hbasemodel/settings.h"

namespace stele::hbase {
namespace {

using Kind = Retention::Kind;

constexpr int64_t kNever = std::numeric_limits<int64_t>::max();
constexpr int64_t kMicrosPerSecond = 1'000'000;

// A version goes if `versions` others are newer, or if `min_versions` are and it is too old.
struct Limits {
  int64_t versions = kNever;
  int64_t min_versions = 0;
  int64_t age_micros = kNever;

  bool operator==(const Limits&) const = default;
};

Limits LimitsOf(const Attributes& values) {
  const int64_t versions = NumberOf(values, "VERSIONS", 1).value_or(1);
  const int64_t seconds = NumberOf(values, "TTL", kNoLimit).value_or(kNoLimit);
  return {versions >= kNoLimit ? kNever : versions, NumberOf(values, "MIN_VERSIONS", 0).value_or(0),
          seconds < 0 || seconds >= kNoLimit ? kNever : seconds * kMicrosPerSecond};
}

Retention RuleOf(const Limits& limits) {
  Retention by_count =
      limits.versions == kNever ? Retention() : Retention::MaxVersions(limits.versions);
  if (limits.age_micros == kNever || limits.min_versions >= limits.versions) return by_count;
  Retention by_age = Retention::MaxAge(std::chrono::microseconds(limits.age_micros));
  if (limits.min_versions > 0) {
    by_age = Retention::Intersection({Retention::MaxVersions(limits.min_versions), by_age});
  }
  return limits.versions == kNever ? by_age : Retention::Union({by_count, by_age});
}

// From what point on `rule` discards, given that point for each of its leaves.
template <typename OfLeaf>
int64_t Threshold(const Retention& rule, const OfLeaf& of_leaf) {
  if (rule.kind == Kind::kMaxVersions || rule.kind == Kind::kMaxAge) return of_leaf(rule);
  const bool needs_all = rule.kind == Kind::kIntersection;
  int64_t threshold = needs_all ? 0 : kNever;
  for (const Retention& part : rule.rules) {
    const int64_t own = Threshold(part, of_leaf);
    threshold = needs_all ? std::max(threshold, own) : std::min(threshold, own);
  }
  return threshold;
}

Limits NearestLimits(const Retention& rule) {
  const auto first_rank_discarded = [&rule](bool when_old) {
    return Threshold(rule, [when_old](const Retention& leaf) -> int64_t {
      if (leaf.kind == Kind::kMaxVersions) return leaf.limit;
      return when_old ? 0 : kNever;
    });
  };
  const int64_t versions = first_rank_discarded(false);
  const int64_t min_versions = first_rank_discarded(true);
  if (min_versions == versions) return {.versions = versions};
  return {versions, min_versions, Threshold(rule, [min_versions](const Retention& leaf) -> int64_t {
            if (leaf.kind == Kind::kMaxAge) return leaf.limit;
            return leaf.limit <= min_versions ? 0 : kNever;
          })};
}

}  // namespace

Retention RetentionOf(const Attributes& values) { return RuleOf(LimitsOf(values)); }

void DescribeRetention(const Family& family, Attributes& values) {
  if (RetentionOf(values) == family.retention) return;
  const Limits limits = NearestLimits(family.retention);
  const auto put = [&values](const char* key, int64_t number) {
    values[key] = std::to_string(std::min(number, kNoLimit));
  };
  put("VERSIONS", family.kind == FamilyKind::kCounter ? 1 : limits.versions);
  put("MIN_VERSIONS", limits.min_versions);
  put("TTL", (limits.age_micros - 1) / kMicrosPerSecond + 1);
}

Retention ChangedRetention(const Family& family, const Attributes& before,
                           const Attributes& after) {
  const Limits said = LimitsOf(before);
  Limits wanted = LimitsOf(after);
  if (wanted == said) return family.retention;
  if (RuleOf(said) != family.retention) {
    const Limits exact = NearestLimits(family.retention);
    if (wanted.versions == said.versions) wanted.versions = exact.versions;
    if (wanted.age_micros == said.age_micros) wanted.age_micros = exact.age_micros;
  }
  return RuleOf(wanted);
}

}  // namespace stele::hbase
