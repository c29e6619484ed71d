#include "hbasemodel/descriptor_checks.h"

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "hbasemodel/settings.h"
#include "hbasemodel/versions.h"

namespace stele::hbase {
namespace {

constexpr size_t kMaxFamilyNameBytes = 127;  // A cell gives its length in a signed byte.
constexpr int64_t kKiB = 1024;
constexpr int64_t kMiB = kKiB * kKiB;
constexpr int64_t kAnySize = std::numeric_limits<int64_t>::max();

Status CheckNumber(const Attributes& values, const std::string& key, int64_t least, int64_t most) {
  const std::optional<int64_t> number = NumberOf(values, key, least);
  if (number && *number >= least && *number <= most) return {};
  const std::string given = Quoted(values.at(key));
  if (most == kAnySize) return Invalid("{} must be at least {}, not {}", key, least, given);
  return Invalid("{} must be from {} to {}, not {}", key, least, most, given);
}

Status CheckWord(const Attributes& values, const std::string& key,
                 std::initializer_list<std::string_view> known) {
  const std::string word = WordOf(values, key);
  if (word.empty() || std::ranges::find(known, word) != known.end()) return {};
  return Invalid("{} cannot be {}", key, Quoted(values.at(key)));
}

// Unless `is_strict`, it checks only the settings that Stele acts on.
Status CheckFamily(const Attributes& values, bool is_strict) {
  STELE_RETURN_IF_ERROR(CheckNumber(values, "VERSIONS", 1, kNoLimit));
  STELE_RETURN_IF_ERROR(
      CheckNumber(values, "MIN_VERSIONS", 0, NumberOf(values, "VERSIONS", 1).value_or(1)));
  // To HBase -1 is for ever, once it gets past the checks.
  if (is_strict || NumberOf(values, "TTL", 0) != -1) {
    STELE_RETURN_IF_ERROR(CheckNumber(values, "TTL", 1, kNoLimit));
  }
  STELE_RETURN_IF_ERROR(
      CheckWord(values, "COMPRESSION",
                {"NONE", "LZ4", "LZO", "SNAPPY", "GZ", "ZSTD", "BZIP2", "LZMA", "BROTLI"}));
  STELE_RETURN_IF_ERROR(
      CheckWord(values, "BLOOMFILTER", {"NONE", "ROW", "ROWCOL", "ROWPREFIX_FIXED_LENGTH"}));
  if (!is_strict) return {};
  STELE_RETURN_IF_ERROR(CheckNumber(values, "BLOCKSIZE", kKiB, 16 * kMiB));
  STELE_RETURN_IF_ERROR(CheckNumber(values, "REPLICATION_SCOPE", 0, 2));
  return CheckNumber(values, "DFS_REPLICATION", 0, std::numeric_limits<int16_t>::max());
}

Status CheckTable(const Attributes& settings, bool is_strict) {
  STELE_RETURN_IF_ERROR(CheckNumber(settings, "REGION_REPLICATION", 1, kAnySize));
  STELE_RETURN_IF_ERROR(CheckWord(
      settings, "DURABILITY", {"USE_DEFAULT", "SKIP_WAL", "ASYNC_WAL", "SYNC_WAL", "FSYNC_WAL"}));
  if (!is_strict) return {};
  STELE_RETURN_IF_ERROR(CheckNumber(settings, "MAX_FILESIZE", 2 * kMiB, kAnySize));
  return CheckNumber(settings, "MEMSTORE_FLUSHSIZE", kMiB, kAnySize);
}

Outcome RefuseFeatures(const FamilyDescriptor& family) {
  const auto refuse = [&family](std::string_view feature) {
    return Unsupported(fmt::format("{}, which family {} asks for", feature, Quoted(family.name)));
  };
  const std::string keeps = WordOf(family.values, "KEEP_DELETED_CELLS");
  if (!keeps.empty() && keeps != "FALSE") return refuse("KEEP_DELETED_CELLS");
  for (const char* key : {"ENCRYPTION", "ENCRYPTION_KEY"}) {
    if (!WordOf(family.values, key).empty()) return refuse(key);
  }
  return {};
}

Outcome RefuseFeatures(const Attributes& settings) {
  for (const auto& [key, value] : settings) {
    const bool names_code = UpperCase(key).starts_with("COPROCESSOR$") ||
                            (key.starts_with("hbase.coprocessor.") && key.ends_with(".classes"));
    if (names_code && !value.empty()) {
      return Unsupported(fmt::format("coprocessors, and the table names {}", Quoted(value)));
    }
  }
  if (NumberOf(settings, "REGION_REPLICATION", 1) != 1) {
    return Unsupported("region replicas: REGION_REPLICATION must be 1");
  }
  return {};
}

}  // namespace

bool IsFamilyName(std::string_view name) {
  const auto is_illegal = [](char c) { return IsControl(c) || c == ':' || c == '/' || c == '\\'; };
  return !name.empty() && name.size() <= kMaxFamilyNameBytes && name[0] != '.' &&
         name != "recovered.edits" && std::ranges::none_of(name, is_illegal);
}

Outcome CheckDescriptor(const TableDescriptor& descriptor, const Attributes& settings) {
  const bool is_strict = FlagOf(settings, "hbase.table.sanity.checks", true);
  STELE_RETURN_IF_ERROR(CheckTable(settings, is_strict));
  STELE_RETURN_IF_THROWN(RefuseFeatures(settings));
  if (descriptor.families.empty()) return Invalid("a table needs at least one column family");
  std::set<std::string_view> names;
  for (const FamilyDescriptor& family : descriptor.families) {
    const std::string label = "family " + Quoted(family.name);
    if (!IsFamilyName(family.name)) {
      return Invalid(
          "{} is misnamed: a name has 1 to {} bytes, no ':', '/', '\\' or control byte, and no '.' "
          "in front",
          label, kMaxFamilyNameBytes);
    }
    if (!names.insert(family.name).second) return Invalid("{} is declared twice", label);
    STELE_RETURN_IF_ERROR(CheckFamily(family.values, is_strict).WithContext(label));
    STELE_RETURN_IF_THROWN(RefuseFeatures(family));
  }
  return {};
}

}  // namespace stele::hbase
