#include "hbasemodel/descriptor.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "hbasemodel/versions.h"
#include "model/schema_rules.h"
#include "support/assertions.h"

namespace stele::hbase {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

constexpr unsigned kSeeds = 500;

TableSchema Applied(const TableDescriptor& descriptor, TableSchema schema = NewSchema()) {
  const Outcome outcome = ApplyDescriptor(descriptor, schema);
  EXPECT_TRUE(outcome.ok()) << outcome.message();
  EXPECT_OK(ValidateSchema(schema));
  return schema;
}

TableDescriptor OneFamily(Attributes family, Attributes table = {}) {
  return {.families = {{"f", std::move(family)}}, .values = std::move(table)};
}

TableSchema ForeignSchema(Family family) {
  return {.families = {std::move(family)}, .groups = {{.name = std::string(kDefaultGroup)}}};
}

bool Discards(const Retention& rule, int64_t rank, int64_t age_micros) {
  const auto part = [&](const Retention& own) { return Discards(own, rank, age_micros); };
  switch (rule.kind) {
    case Retention::Kind::kMaxVersions:
      return rank >= rule.limit;
    case Retention::Kind::kMaxAge:
      return age_micros > rule.limit;
    case Retention::Kind::kIntersection:
      return std::ranges::all_of(rule.rules, part);
    default:
      return std::ranges::any_of(rule.rules, part);
  }
}

class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  TableDescriptor Descriptor() {
    TableDescriptor table{.values = Junk(), .configuration = Junk()};
    Maybe(table.values, "DURABILITY", {"USE_DEFAULT", "SKIP_WAL", "FSYNC_WAL"});
    Maybe(table.values, "READONLY", {"true", "false"});
    Maybe(table.values, "SPLIT_ENABLED", {"true", "false"});
    for (const char* name : {"A", "a", "b", "\xc3\xa9"}) {
      if (!table.families.empty() && Below(2) == 0) continue;
      FamilyDescriptor family{Below(4) == 0 ? name + std::string("2") : name, Junk(), Junk()};
      Maybe(family.values, "VERSIONS", {"1", "3", "+5", "2147483647"});
      Maybe(family.values, "MIN_VERSIONS", {"0", "1"});
      Maybe(family.values, "TTL", {"1", "86400", "2147483647"});
      Maybe(family.values, "COMPRESSION", {"NONE", "snappy", "GZ"});
      Maybe(family.values, "BLOOMFILTER", {"NONE", "ROW", "ROWCOL"});
      Maybe(family.values, "IN_MEMORY", {"true", "false"});
      table.families.push_back(std::move(family));
    }
    return table;
  }

  Retention Rule(int depth) {
    switch (Below(depth == 0 ? 2 : 5)) {
      case 0:
        return Retention::MaxVersions(1 + Below(4));
      case 1:
        return Retention::MaxAge(500ms * (1 + Below(6)));
      case 2:
        return Retention::Union({Rule(depth - 1), Rule(depth - 1)});
      case 3:
        return Retention::Intersection({Rule(depth - 1), Rule(depth - 1)});
      default:
        return {};
    }
  }

  int Below(size_t limit) { return static_cast<int>(random_() % limit); }

 private:
  void Maybe(Attributes& values, const char* key, const std::vector<std::string>& words) {
    if (Below(3) != 0) values[key] = words[Below(words.size())];
  }

  std::string Bytes() {
    std::string bytes(Below(4), '\0');
    for (char& byte : bytes) byte = static_cast<char>(Below(256));
    return bytes;
  }

  Attributes Junk() {
    Attributes junk;
    for (int count = Below(3); count > 0; --count) junk[Bytes()] = Bytes();
    return junk;
  }

  std::mt19937 random_;
};

TEST(Descriptor, ComesBackAsGivenAndLeavesNoTraceOfTheOneBefore) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    TableSchema schema = NewSchema();
    for (int change = 0; change < 3; ++change) {
      const TableDescriptor given = dice.Descriptor();
      schema = Applied(given, schema);
      ASSERT_TRUE(DescriptorOf(schema) == given);
      TableSchema sorted = schema;
      std::ranges::sort(sorted.families, {}, &Family::name);
      ASSERT_TRUE(sorted == Applied(given));
    }
  }
}

TEST(Descriptor, OfAForeignRuleKeepsNoLessAndChangesNothingWhenGivenBack) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    TableSchema schema = ForeignSchema({.name = "f", .retention = dice.Rule(3)});
    schema.groups[0].codec = static_cast<Codec>(dice.Below(4));
    schema.groups[0].bloom = static_cast<BloomKind>(dice.Below(3));
    schema.groups[0].in_memory = dice.Below(2) == 0;
    schema.fixed_tablets = dice.Below(2) == 0;

    const TableDescriptor described = DescriptorOf(schema);
    const Retention said = RetentionOf(described.families[0].values);
    for (int64_t rank = 0; rank < 6; ++rank) {
      for (int64_t age = 1; age < 5'000'000; age += 250'000) {
        ASSERT_LE(Discards(said, rank, age), Discards(schema.families[0].retention, rank, age));
      }
    }
    const TableSchema again = Applied(described, schema);
    ASSERT_TRUE(again.families[0].retention == schema.families[0].retention);
    ASSERT_TRUE(again.groups == schema.groups);
    ASSERT_EQ(again.fixed_tablets, schema.fixed_tablets);
    ASSERT_TRUE(DescriptorOf(again) == described);
  }
}

TEST(Descriptor, LeavesTheAttributesOfOtherInterfaces) {
  TableSchema schema = ForeignSchema({.name = "f", .attributes = {{"bigtable.gc_rule", "r"}}});
  schema.attributes = {{"bigtable.row_key_schema", "k"}, {"stele.deletion_protection", "true"}};
  const TableSchema changed = Applied(OneFamily({{"TTL", "10"}}, {{"OWNER", "x"}}), schema);
  EXPECT_THAT(changed.attributes, ::testing::IsSupersetOf(schema.attributes));
  EXPECT_THAT(changed.families[0].attributes,
              ::testing::IsSupersetOf(schema.families[0].attributes));
}

TEST(Descriptor, LeavesIndexesAsTheyAre) {
  TableSchema schema = ForeignSchema({.name = "f",
                                      .value_index = true,
                                      .qualifier_index = true,
                                      .spatial_index = true,
                                      .dimensions = 3});
  schema.groups[0].index_node_bytes = 512;
  schema = Applied(OneFamily({{"VERSIONS", "7"}, {"COMPRESSION", "GZ"}}), schema);
  const Family& family = schema.families.at(0);
  EXPECT_EQ(family.retention, Retention::MaxVersions(7));
  EXPECT_TRUE(family.value_index && family.qualifier_index && family.spatial_index);
  EXPECT_EQ(family.dimensions, 3U);
  EXPECT_EQ(schema.groups.at(0).codec, Codec::kZstd);
  EXPECT_EQ(schema.groups.at(0).index_node_bytes, 512U);
}

TEST(Descriptor, KeepsTheVersionsThatHBaseWould) {
  const Attributes values = {{"VERSIONS", "4"}, {"MIN_VERSIONS", "2"}, {"TTL", "10"}};
  const Retention rule = Applied(OneFamily(values)).families[0].retention;
  for (int64_t rank = 0; rank < 6; ++rank) {
    EXPECT_EQ(Discards(rule, rank, 9'000'000), rank >= 4);
    EXPECT_EQ(Discards(rule, rank, 11'000'000), rank >= 2);
  }
}

TEST(Descriptor, OfDefaultsGetsSortedFamiliesInOneDefaultGroup) {
  const Attributes defaults = {{"VERSIONS", "1"},       {"TTL", "2147483647"},
                               {"COMPRESSION", "NONE"}, {"BLOOMFILTER", "NONE"},
                               {"BLOCKSIZE", "65536"},  {"KEEP_DELETED_CELLS", "FALSE"}};
  const TableSchema schema = Applied({.families = {{"b", defaults}, {"a", defaults}}});
  EXPECT_EQ(schema.families[0].name, "a");
  EXPECT_TRUE(schema.families[0].retention == Retention::MaxVersions(1));
  EXPECT_TRUE(schema.groups == ForeignSchema({}).groups);
  EXPECT_EQ(DefaultDurability(schema), Durability::kSync);
  EXPECT_TRUE(CheckWritable(schema).ok());
  EXPECT_FALSE(schema.fixed_tablets);
}

TEST(Descriptor, IsActedOn) {
  const TableSchema schema = Applied(
      OneFamily({{"COMPRESSION", "gz"}, {"BLOOMFILTER", "ROWCOL"}, {"IN_MEMORY", "true"}},
                {{"DURABILITY", "ASYNC_WAL"}, {"READONLY", "TRUE"}, {"SPLIT_ENABLED", "false"}}));
  EXPECT_EQ(schema.groups[0].codec, Codec::kZstd);
  EXPECT_EQ(schema.groups[0].bloom, BloomKind::kRowColumn);
  EXPECT_TRUE(schema.groups[0].in_memory);
  EXPECT_EQ(DefaultDurability(schema), Durability::kAsync);
  EXPECT_THAT(CheckWritable(schema).message(), HasSubstr("READONLY"));
  EXPECT_TRUE(schema.fixed_tablets);
}

TEST(Descriptor, FollowsAChangeMadeElsewhere) {
  TableSchema schema = Applied(OneFamily({{"VERSIONS", "3"}, {"MIN_VERSIONS", "2"}, {"TTL", "60"}},
                                         {{"SPLIT_ENABLED", "false"}}));
  schema.families[0].retention = Retention::MaxVersions(1);
  schema.fixed_tablets = false;
  EXPECT_TRUE(DescriptorOf(schema) ==
              OneFamily({{"VERSIONS", "1"}, {"MIN_VERSIONS", "0"}, {"TTL", "2147483647"}}));
}

TEST(Descriptor, ChangesOnlyTheLimitThatItTouches) {
  const TableSchema brief = ForeignSchema({.name = "f", .retention = Retention::MaxAge(1500ms)});
  TableDescriptor edited = DescriptorOf(brief);
  EXPECT_EQ(edited.families[0].values["TTL"], "2");
  edited.families[0].values["VERSIONS"] = "2";
  EXPECT_TRUE(Applied(edited, brief).families[0].retention ==
              Retention::Union({Retention::MaxVersions(2), Retention::MaxAge(1500ms)}));

  const TableSchema counter = ForeignSchema({.name = "f", .kind = FamilyKind::kCounter});
  edited = DescriptorOf(counter);
  edited.families[0].values["TTL"] = "5";
  EXPECT_TRUE(Applied(edited, counter).families[0].retention == Retention::MaxAge(5s));
}

TEST(Descriptor, NeitherShowsNorDropsAFamilyThatHBaseCannotName) {
  const TableSchema schema = ForeignSchema({.name = "a/b"});
  EXPECT_TRUE(DescriptorOf(schema).families.empty());
  EXPECT_NE(Applied(OneFamily({}), schema).FindFamily("a/b"), nullptr);
}

TEST(Descriptor, IsRefusedByName) {
  const std::vector<std::pair<TableDescriptor, std::string>> cases = {
      {{}, "at least one column family"},
      {{.families = {{"f"}, {"f"}}}, "twice"},
      {{.families = {{".f"}}}, "misnamed"},
      {{.families = {{std::string(128, 'f')}}}, "misnamed"},
      {OneFamily({{"VERSIONS", "0"}}), "VERSIONS"},
      {OneFamily({{"VERSIONS", "many"}}), "VERSIONS"},
      {OneFamily({{"MIN_VERSIONS", "2"}}), "MIN_VERSIONS"},
      {OneFamily({{"TTL", "-1"}}), "TTL"},
      {OneFamily({{"TTL", "99999999999999999"}}), "TTL"},
      {OneFamily({{"BLOCKSIZE", "10"}}), "BLOCKSIZE"},
      {OneFamily({{"COMPRESSION", "RAR"}}), "COMPRESSION"},
      {OneFamily({{"REPLICATION_SCOPE", "3"}}), "REPLICATION_SCOPE"},
      {OneFamily({{"KEEP_DELETED_CELLS", "TTL"}}), "KEEP_DELETED_CELLS"},
      {OneFamily({{"ENCRYPTION", "AES"}}), "ENCRYPTION"},
      {OneFamily({}, {{"Coprocessor$1", "|Hook|1|"}}), "coprocessors"},
      {{.families = {{"f"}}, .configuration = {{"REGION_REPLICATION", "2"}}}, "region replicas"},
      {OneFamily({}, {{"MAX_FILESIZE", "1000"}}), "MAX_FILESIZE"},
      {OneFamily({}, {{"DURABILITY", "ETERNAL"}}), "DURABILITY"}};
  for (const auto& [descriptor, cause] : cases) {
    TableSchema schema = NewSchema();
    const Outcome outcome = ApplyDescriptor(descriptor, schema);
    EXPECT_EQ(outcome.exception(), Exception::kDoNotRetry) << cause;
    EXPECT_THAT(outcome.message(), HasSubstr(cause));
  }
}

TEST(Descriptor, CanTurnTheSanityChecksOff) {
  const TableSchema schema = Applied(
      OneFamily({{"BLOCKSIZE", "10"}, {"TTL", "-1"}}, {{"hbase.table.sanity.checks", "false"}}));
  EXPECT_TRUE(schema.families[0].retention == Retention::MaxVersions(1));
}

}  // namespace
}  // namespace stele::hbase
