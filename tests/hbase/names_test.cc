#include "hbasemodel/names.h"

#include <gtest/gtest.h>

namespace stele::hbase {
namespace {

using namespace std::string_literals;

std::string PathOf(std::string_view text) {
  const std::optional<TableName> name = TableName::Parse(text);
  return name ? name->Path() : "refused";
}

std::string TextOf(std::string_view path) {
  const std::optional<TableName> name = TableName::OfPath(path);
  return name ? name->Text() : "hidden";
}

TEST(TableName, IsAPath) {
  EXPECT_EQ(PathOf("t"), "/t");
  EXPECT_EQ(PathOf("default:t"), "/t");
  EXPECT_EQ(PathOf("ns_1:_a-b.c"), "/ns_1/_a-b.c");
  EXPECT_EQ(PathOf("größe:表"), "/größe/表");
  EXPECT_EQ(TextOf("/t"), "t");
  EXPECT_EQ(TextOf("/default"), "default");
  EXPECT_EQ(TextOf("/ns/t"), "ns:t");
}

TEST(TableName, RefusesWhatTheClientWould) {
  for (const char* text : {"", ":t", "n:", "a:b:c", "-t", ".t", "n-s:t", "n.s:t", "a b", "a,b",
                           "a/b", "zookeeper", "zookeeper:t", "a€", "a\xc3", "a\xff", "a𐐀"}) {
    EXPECT_EQ(PathOf(text), "refused") << text;
  }
  for (const char* path : {"/", "/a/b/c", "/a:b", "/a b", "/default/t", "/hbase/meta"}) {
    EXPECT_EQ(TextOf(path), "hidden") << path;
  }
}

TEST(RegionName, EndsInTheHashOfTheRest) {
  const RegionName name{"ns:t", "a,b", 17};
  EXPECT_EQ(name.Encoded(), "0a9ed47efe0467d0411a3c605899bd8e");
  EXPECT_EQ(name.Text(), "ns:t,a,b,17.0a9ed47efe0467d0411a3c605899bd8e.");
}

TEST(RegionName, IsParsedWhateverItsStartKeyHolds) {
  for (const std::string& start : {""s, ","s, ",1,"s, "\0\xff"s, RegionName{"t", "", 1}.Text()}) {
    const std::string text = RegionName{"t.1", start, 42}.Text();
    const RegionName parsed = RegionName::Parse(text).value_or(RegionName());
    EXPECT_EQ(parsed.table, "t.1");
    EXPECT_EQ(parsed.start, start);
    EXPECT_EQ(parsed.id, 42);
  }
  EXPECT_EQ(RegionName::Parse(kMetaRegion).value_or(RegionName()).table, kMetaTable);
  for (const char* text :
       {"", "t", "t,1", ",,1", "t,,", "t,,x", "t,,-1", "t,,1_0001", "t,,99999999999999999999"}) {
    EXPECT_FALSE(RegionName::Parse(text).has_value()) << text;
  }
}

}  // namespace
}  // namespace stele::hbase
