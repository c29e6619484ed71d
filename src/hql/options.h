// The options of a table, an access group or a family, as a statement gives them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "stele/schema.h"
#include "stele/status.h"

namespace stele::hql {

inline constexpr int64_t kMicrosPerSecond = 1'000'000;
// In the order of TimeUnit.
inline constexpr std::array<std::string_view, 4> kTimeUnitNames = {"ns", "us", "ms", "raw"};

// A family has the last four, a group also the six before them, and a table all.
struct SchemaOptions {
  std::optional<int64_t> group_commit_interval;

  std::optional<int64_t> replication;
  std::optional<int64_t> block_size;
  std::optional<int64_t> index_node_size;
  std::optional<std::string> compressor;
  std::optional<std::string> bloom_filter;
  std::optional<bool> in_memory;

  std::optional<int64_t> max_versions;
  std::optional<int64_t> ttl_micros;
  std::optional<bool> oldest_first;
  std::optional<bool> counter;

  bool operator==(const SchemaOptions&) const = default;
};

enum class OptionScope : uint8_t { kFamily, kGroup, kTable };

// `own`, with its gaps filled from `defaults`. A counter takes no default that it cannot have.
SchemaOptions Inherit(SchemaOptions own, const SchemaOptions& defaults, OptionScope scope);
// Refuses what cannot go with COUNTER.
Status CheckCounterOptions(const SchemaOptions& options);
// " MAX_VERSIONS 2 TTL 60", in the order of SHOW CREATE TABLE.
std::string FormatOptions(const SchemaOptions& options);

// Each sets everything that its kind of option governs, to the default where the option is unset.
void ApplyFamilyOptions(const SchemaOptions& options, Family& family);
Status ApplyGroupOptions(const SchemaOptions& options, AccessGroup& group);

// The schema's attributes remember which options were given where, and how they were spelled.
void RememberOptions(const SchemaOptions& own, Attributes& attributes);

// The options that give a table, group or family its present settings, without the inherited
// ones. The settings win over the attributes, which the C++ API neither sets nor updates.
SchemaOptions OwnOptions(const TableSchema& table);
SchemaOptions OwnOptions(const AccessGroup& group, const SchemaOptions& table);
// `group` includes what the group inherits.
SchemaOptions OwnOptions(const Family& family, const SchemaOptions& group);

// A group's own options and those that it inherits.
inline SchemaOptions EffectiveOptions(const AccessGroup& group, const SchemaOptions& table) {
  return Inherit(OwnOptions(group, table), table, OptionScope::kGroup);
}

// Whether MAX_VERSIONS and TTL can say exactly this.
bool IsExpressible(const Retention& retention);

}  // namespace stele::hql
