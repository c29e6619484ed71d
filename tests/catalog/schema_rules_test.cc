#include "model/schema_rules.h"

#include "stele/limits.h"
#include "support/assertions.h"

namespace stele {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

testing::AssertionResult Refused(const TableSchema& schema, std::string_view words) {
  return test::HasCode(ValidateSchema(schema), Code::kInvalidArgument, words);
}

TableSchema With(const Family& family) { return {.families = {family}}; }
TableSchema With(const AccessGroup& group) { return {.groups = {group}}; }
TableSchema With(const Retention& rule) { return With(Family{.name = "f", .retention = rule}); }

TEST(Path, HasOneSpelling) {
  EXPECT_EQ(Path::OfTable("shop/eu/orders")->text(), "/shop/eu/orders");
  EXPECT_TRUE(*Path::OfTable("/t") == *Path::OfTable("t"));
  EXPECT_TRUE(Path::OfNamespace("")->is_root());
  EXPECT_TRUE(Path::OfNamespace("/")->is_root());
  EXPECT_EQ(Path().Quoted(), "'/'");

  const Path path = *Path::OfTable("/a b/\xe6\x97\xa5");
  EXPECT_EQ(path.name(), "\xe6\x97\xa5");
  EXPECT_EQ(path.parent().text(), "/a b");
  EXPECT_TRUE(path.parent().parent().is_root());
}

TEST(Path, RefusesBadNames) {
  for (const char* text : {"//", "a//b", "a/"}) {
    EXPECT_ERROR(Path::OfNamespace(text), Code::kInvalidArgument, "cannot be empty");
  }
  EXPECT_ERROR(Path::OfNamespace("a/./b"), Code::kInvalidArgument, "'.' is not a name");
  EXPECT_ERROR(Path::OfNamespace(".."), Code::kInvalidArgument, "'..' is not a name");
  EXPECT_ERROR(Path::OfNamespace("a\0b"s), Code::kInvalidArgument, "control byte");
  EXPECT_ERROR(Path::OfNamespace("a\x7f"), Code::kInvalidArgument, "control byte");
  EXPECT_ERROR(Path::OfTable("/"), Code::kInvalidArgument, "cannot be empty");
  EXPECT_ERROR(Path::OfTable("a/^t"), Code::kInvalidArgument, "'^'");
}

TEST(Path, LimitsLengthAndDepth) {
  EXPECT_OK(Path::OfTable(std::string(kMaxNameBytes, 'x')));
  EXPECT_ERROR(Path::OfTable(std::string(kMaxNameBytes + 1, 'x')), Code::kInvalidArgument,
               "over the limit of 255");
  std::string deepest;
  for (size_t i = 0; i < kMaxNamespaceDepth; ++i) deepest += "/n";
  EXPECT_OK(Path::OfNamespace(deepest));
  EXPECT_OK(Path::OfTable(deepest + "/t"));
  EXPECT_ERROR(Path::OfNamespace(deepest + "/n"), Code::kInvalidArgument, "at most 32 deep");
  EXPECT_ERROR(Path::OfTable(deepest + "/n/t"), Code::kInvalidArgument, "at most 32 deep");
}

TEST(SchemaRules, NamesAreSoundAndDistinct) {
  EXPECT_OK(ValidateSchema({}));
  EXPECT_OK(ValidateSchema({.families = {{.name = "x", .group = "x"}}, .groups = {{.name = "x"}}}));
  EXPECT_TRUE(Refused(With(Family()), "cannot be empty"));
  EXPECT_TRUE(Refused(With(AccessGroup()), "cannot be empty"));
  EXPECT_TRUE(Refused(With(Family{.name = "a:b"}), "family 'a:b': its name cannot hold ':'"));
  EXPECT_TRUE(Refused(With(Family{.name = "f", .group = "g"}), "'g' is not declared"));
  EXPECT_TRUE(Refused({.families = {{.name = "f"}, {.name = "f"}}}, "'f' is declared twice"));
  EXPECT_TRUE(Refused({.groups = {{.name = "g"}, {.name = "g"}}}, "'g' is declared twice"));
}

TEST(SchemaRules, RetentionIsWellFormed) {
  using Kind = Retention::Kind;
  EXPECT_TRUE(Refused(With(Retention::MaxVersions(0)), "versions must be at least 1"));
  EXPECT_TRUE(Refused(With(Retention::Union({Retention::MaxAge(-1us)})), "not -1"));
  EXPECT_TRUE(Refused(With(Retention::Intersection({})), "cannot be empty"));
  EXPECT_TRUE(Refused(With(Retention{Kind::kMaxAge, 1, {Retention()}}), "can hold other rules"));
  EXPECT_TRUE(Refused(With(Retention{Kind::kKeepAll, 1, {}}), "takes a limit"));
  EXPECT_TRUE(Refused(With(Retention{.kind = Kind{9}}), "kind is unknown"));

  Retention wide = Retention::Union(std::vector<Retention>(kMaxRetentionNodes - 1));
  EXPECT_OK(ValidateSchema(With(wide)));
  wide.rules.emplace_back();
  EXPECT_TRUE(Refused(With(wide), "more than 256 parts"));
}

TEST(SchemaRules, SettingsAgreeWithEachOther) {
  const Retention versions = Retention::Union({Retention::MaxVersions(1)});
  const Retention age = Retention::Intersection({Retention::MaxAge(1s)});
  constexpr auto kOldestFirst = VersionOrder::kOldestFirst;
  EXPECT_OK(ValidateSchema({.families = {{"counter", age, FamilyKind::kCounter},
                                         {"sum", versions, FamilyKind::kSum},
                                         {"first", versions, FamilyKind::kPlain, kOldestFirst}}}));
  EXPECT_TRUE(Refused(With(Family{"f", versions, FamilyKind::kCounter}), "cannot limit versions"));
  EXPECT_TRUE(Refused(With(Family{"f", {}, FamilyKind::kSum, kOldestFirst}), "only a plain"));
  EXPECT_TRUE(Refused(With(Family{"f", age, FamilyKind::kPlain, kOldestFirst}), "intersection"));
  EXPECT_TRUE(Refused(With(Family{.name = "f", .kind = FamilyKind::kMin, .value_index = true}),
                      "cannot have an index"));
  EXPECT_TRUE(Refused({.families = {{"f", age}}, .unit = TimeUnit::kRaw}, "no age"));
}

TEST(SchemaRules, GroupSettingsAreInRange) {
  EXPECT_OK(ValidateSchema(
      {.groups = {{.name = "least", .block_bytes = kMinBlockBytes, .bloom_bits_per_key = 1},
                  {.name = "most", .block_bytes = kMaxBlockBytes, .bloom_bits_per_key = 64}}}));
  for (const uint32_t bytes : {kMinBlockBytes - 1, kMaxBlockBytes + 1}) {
    EXPECT_TRUE(Refused(With(AccessGroup{.name = "g", .block_bytes = bytes}), "block size"));
  }
  for (const uint32_t bits : {0, 65}) {
    EXPECT_TRUE(Refused(With(AccessGroup{.name = "g", .bloom_bits_per_key = bits}), "per key"));
  }
}

TEST(SchemaRules, EnumerationsAreKnown) {
  EXPECT_TRUE(Refused({.unit = TimeUnit{4}}, "unit is unknown"));
  EXPECT_TRUE(Refused(With(Family{.name = "f", .kind = FamilyKind{5}}), "kind is unknown"));
  EXPECT_TRUE(Refused(With(Family{.name = "f", .order = VersionOrder{2}}), "order is unknown"));
  EXPECT_TRUE(Refused(With(AccessGroup{.name = "g", .codec = Codec{4}}), "codec is unknown"));
  EXPECT_TRUE(Refused(With(AccessGroup{.name = "g", .bloom = BloomKind{3}}), "kind is unknown"));
}

TEST(SchemaRules, SizesAreLimited) {
  const Attributes largest = {{"k", std::string(kMaxAttributeBytes - 1, 'v')}};
  EXPECT_OK(ValidateSchema({.attributes = largest}));
  EXPECT_TRUE(Refused({.attributes = {{"kk", largest.at("k")}}}, "attributes of 65537 bytes"));
  EXPECT_TRUE(Refused({.attributes = {{"", "v"}}}, "key cannot be empty"));

  TableSchema schema;
  for (size_t i = 0; i < kMaxFamilies; ++i) schema.families.push_back({std::to_string(i)});
  EXPECT_OK(ValidateSchema(schema));
  for (size_t i = 0; i < 16; ++i) schema.families[i].attributes = largest;
  EXPECT_TRUE(Refused(schema, "a schema of"));
  schema.families.push_back({"one more"});
  EXPECT_TRUE(Refused(schema, "at most 1024 families"));
}

}  // namespace
}  // namespace stele
