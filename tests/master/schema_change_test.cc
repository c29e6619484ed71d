#include "master/schema_change.h"

#include "base/errors.h"
#include "support/assertions.h"

namespace stele {
namespace {

// "family#id/group ... | group#id ..."
std::string Outline(const TableRecord& table) {
  std::string text;
  for (const Family& family : table.schema.families) {
    text += fmt::format("{}#{}/{} ", family.name, family.id, family.group);
  }
  text += "|";
  for (const AccessGroup& group : table.schema.groups) {
    text += fmt::format(" {}#{}", group.name, group.id);
  }
  return text;
}

class SchemaChangeTest : public testing::Test {
 protected:
  Result<TableRecord> Edited(const std::function<void(TableSchema&)>& edit) {
    TableSchema schema = table_.schema;
    edit(schema);
    return NextSchema(table_, schema);
  }

  TableRecord table_ = *FirstSchema(
      0, {.families = {{.name = "z", .id = 77}, {.name = "a", .group = "g"}}, .groups = {{"g"}}});
};

TEST_F(SchemaChangeTest, NumbersANewTableInTheOrderGiven) {
  EXPECT_EQ(Outline(table_), "z#8/default a#9/g | g#8 default#9");
  EXPECT_EQ(table_.schema.version, 1);
  EXPECT_EQ(Outline(*FirstSchema(0, {})), "|");
}

TEST_F(SchemaChangeTest, MatchesFamiliesByIdAndNeverReusesOne) {
  table_ = *Edited([](TableSchema& s) { s.families = {{"z"}, {.name = "y", .id = 8}}; });
  EXPECT_EQ(Outline(table_), "y#8/default z#10/default | g#8 default#9");
  table_ = *Edited([](TableSchema& s) { s.families[1].id = 0; });
  EXPECT_EQ(Outline(table_), "y#8/default z#11/default | g#8 default#9");
  EXPECT_EQ(table_.schema.version, 3);
}

TEST_F(SchemaChangeTest, AGroupCanBeRenamedWithItsFamilies) {
  table_ = *Edited([](TableSchema& s) { s.groups[1].name = s.families[0].group = "main"; });
  table_ = *Edited([](TableSchema& s) { s.families.push_back({"new"}); });
  EXPECT_EQ(Outline(table_), "z#8/main a#9/g new#10/default | g#8 main#9 default#10");
}

TEST_F(SchemaChangeTest, TheDefaultGroupNeedNotBeRepeated) {
  EXPECT_EQ(Outline(*Edited([](TableSchema& s) { s.groups.pop_back(); })), Outline(table_));
}

TEST_F(SchemaChangeTest, RefusesWhatStoredCellsDependOn) {
  const auto refuses = [&](const std::function<void(TableSchema&)>& edit, std::string_view words) {
    EXPECT_ERROR(Edited(edit), Code::kInvalidArgument, words);
  };
  refuses([](TableSchema& s) { s.unit = TimeUnit::kRaw; }, "time unit");
  refuses([](TableSchema& s) { s.families[0].kind = FamilyKind::kSum; }, "its kind");
  refuses([](TableSchema& s) { s.families[0].order = VersionOrder::kOldestFirst; }, "order");
  refuses([](TableSchema& s) { s.families[0].group = "g"; }, "its access group");
  refuses([](TableSchema& s) { s.groups[0].id = 0; }, "its access group");
  refuses([](TableSchema& s) { s.groups.erase(s.groups.begin()); }, "'g' is not declared");
  refuses([](TableSchema& s) { s.families[0].id = 50; }, "unknown or used twice");
  refuses([](TableSchema& s) { s.families.push_back({.name = "b", .id = 8}); }, "used twice");
}

}  // namespace
}  // namespace stele
