#include "model/schema_codec.h"

#include <random>

#include "stele/limits.h"
#include "support/assertions.h"

namespace stele {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

// No field has its default.
TableSchema FullSchema() {
  const Retention rule =
      Retention::Union({Retention::Intersection({Retention::MaxVersions(3), Retention::MaxAge(1h)}),
                        Retention(), Retention::MaxVersions(kMaxTimestamp)});
  return {.families = {{.name = "f\xff",
                        .retention = rule,
                        .kind = FamilyKind::kMax,
                        .order = VersionOrder::kOldestFirst,
                        .group = "g",
                        .value_index = true,
                        .attributes = {{"k\0"s, "\xfe"}},
                        .id = 9},
                       {.name = "other", .qualifier_index = true, .id = 11}},
          .groups = {{.name = "g",
                      .block_bytes = 64,
                      .codec = Codec::kZlib,
                      .bloom = BloomKind::kRowColumn,
                      .bloom_bits_per_key = 7,
                      .in_memory = true,
                      .attributes = {{"a", ""}},
                      .id = 12}},
          .unit = TimeUnit::kRaw,
          .attributes = {{"x", "y"}, {"z", "w"}},
          .version = uint64_t{1} << 40};
}

Retention Nested(size_t nodes) {
  Retention rule;
  for (size_t i = 1; i < nodes; ++i) {
    Retention outer{.kind = Retention::Kind::kUnion};
    outer.rules.push_back(std::move(rule));
    rule = std::move(outer);
  }
  return rule;
}

TEST(SchemaCodec, KeepsEveryField) {
  EXPECT_TRUE(*DecodeSchema(EncodeSchema(FullSchema())) == FullSchema());
  EXPECT_TRUE(*DecodeSchema(EncodeSchema({})) == TableSchema());
}

TEST(SchemaCodec, StoredBytesDoNotChange) {
  EXPECT_EQ(EncodeRetention(Retention::Union({Retention::MaxVersions(2), Retention::MaxAge(5us)})),
            "\x0a\x04\x08\x03\x18\x02\x0a\x04\x08\x01\x10\x02\x0a\x04\x08\x02\x10\x05");
}

TEST(SchemaCodec, BoundsTheSizeOfARule) {
  const Retention largest = Nested(kMaxRetentionNodes);
  EXPECT_TRUE(*DecodeRetention(EncodeRetention(largest)) == largest);
  for (const size_t nodes : {kMaxRetentionNodes + 1, 4 * kMaxRetentionNodes}) {
    EXPECT_ERROR(DecodeRetention(EncodeRetention(Nested(nodes))), Code::kInvalidArgument,
                 "more than 256 parts");
  }
}

TEST(SchemaCodec, RefusesATreeWhoseCountsAreWrong) {
  const std::string leaf = EncodeRetention(Retention::MaxVersions(1));
  const std::string tree = EncodeRetention(Retention::Union({Retention::MaxVersions(1)}));
  EXPECT_ERROR(DecodeRetention(tree.substr(0, tree.size() - leaf.size())), Code::kInvalidArgument,
               "cut short");
  EXPECT_ERROR(DecodeRetention(tree + leaf), Code::kInvalidArgument, "left over");
}

TEST(SchemaCodec, RefusesUnknownMembersOfEnumerations) {
  const auto refuses = [](const TableSchema& schema, std::string_view words) {
    EXPECT_ERROR(DecodeSchema(EncodeSchema(schema)), Code::kNewerFormat, words);
  };
  refuses({.unit = TimeUnit{4}}, "time unit 4");
  refuses({.families = {{.retention = {.kind = Retention::Kind{5}}}}}, "retention kind 5");
  refuses({.families = {{.kind = FamilyKind{5}}}}, "family kind 5");
  refuses({.families = {{.order = VersionOrder{2}}}}, "version order 2");
  refuses({.groups = {{.codec = Codec{4}}}}, "codec 4");
  refuses({.groups = {{.bloom = BloomKind{3}}}}, "filter kind 3");
}

TEST(SchemaCodec, RefusesMalformedAndOversizedBytes) {
  EXPECT_ERROR(DecodeSchema("\xff"), Code::kInvalidArgument, "malformed");
  EXPECT_ERROR(DecodeSchema(std::string(kMaxSchemaBytes + 1, 'x')), Code::kInvalidArgument,
               "over the limit");
  EXPECT_ERROR(DecodeSchema(EncodeSchema({.families = std::vector<Family>(kMaxFamilies + 1)})),
               Code::kInvalidArgument, "at most 1024");
}

TEST(SchemaCodec, DamagedBytesAreRefusedOrGiveASchemaThatRoundTrips) {
  const std::string sound = EncodeSchema(FullSchema());
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string bytes = sound;
    bytes[random() % bytes.size()] = static_cast<char>(random());
    const Result<TableSchema> schema = DecodeSchema(bytes);
    if (schema.ok()) {
      EXPECT_TRUE(*DecodeSchema(EncodeSchema(*schema)) == *schema);
    } else {
      const Code code = schema.status().code();
      EXPECT_TRUE(code == Code::kInvalidArgument || code == Code::kNewerFormat);
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
}

}  // namespace
}  // namespace stele
